"""Finds the kernels in a file that TorchInductor wrote, without running it."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from tritonpipe.model.errors import InputError
from tritonpipe.model.files import read_text
from tritonpipe.model.location import Location

# A line that only Inductor writes. It may follow any line ending, or a BOM, whose last byte is BF.
_MARK = re.compile(
    rb"(?<![^\r\n\xbf])"
    rb"(async_compile = AsyncCompile\(\)|\w+ = async_compile\.triton\("
    rb"|@(npu_)?triton_heuristics\.\w+\()"
)
# Imports that replace the file's own. Inductor takes the first two from torch, which only passes
# Triton's on. The third is in another place in older releases of torch.
_IMPORTS = {
    "libdevice": "from triton.language.extra import libdevice",
    "tl_math": "from triton.language import math as tl_math",
    "triton_helpers": "from torch._inductor.runtime import triton_helpers",
}
_NPU_IMPORTS = {"libdevice": "from triton.language.extra.cann import libdevice"}


class Generated(Struct, frozen=True):
    """One kernel. Every line number is the file's."""

    name: str
    """What the file calls it. Its function may be `triton_`, like every other in the file."""
    function: ast.FunctionDef
    heuristic: str
    """The decorator that chooses its configs, such as `persistent_reduction`."""
    decorator_args: dict[str, Any]
    lines: dict[int, str]
    """The lines that define the function and what it refers to, less that decorator."""
    meanings: dict[str, str]
    """How those lines define each global name."""
    launch: list[Any]
    """The arguments of its first launch, if the file has one."""

    @property
    def parameters(self) -> list[str]:
        return [argument.arg for argument in self.function.args.args]

    @property
    def npu_axes(self) -> tuple[str, ...]:
        """Such as `x0` and `r1`, if torch_npu's back end generated it."""
        return tuple(self.decorator_args.get("inductor_meta", {}).get("axis_names", ()))

    @property
    def needs_torch(self) -> bool:
        return any(
            meaning.startswith(("from torch", "import torch")) for meaning in self.meanings.values()
        )


def is_inductors(path: Path) -> bool:
    return path.suffix == ".py" and _MARK.search(path.read_bytes()) is not None


def read_kernels(path: Path) -> list[Generated]:
    """Those of an `output_code.py`, or the one in a file of Inductor's cache."""
    text = read_text(path)
    tree = _parse(text, path)
    kernels = list(_kernels_in(text, tree, None, []))
    launches = _launches(tree)
    for name, string in _kernel_strings(tree):
        # Blank lines in front give the string's lines their numbers in the file.
        source = "\n" * (string.lineno - 1) + str(string.value)
        kernels += _kernels_in(source, _parse(source, path), name, launches.get(name, []))
    return kernels


def _parse(text: str, path: Path) -> ast.Module:
    try:
        return ast.parse(text, path)
    except SyntaxError as error:
        place = Location(str(path), error.lineno or 0, error.offset or 0)
        raise InputError(f"this is not valid Python: {error.msg}", place) from None
    except ValueError as error:  # Before Python 3.11.4, this is what a NUL raises.
        raise InputError(f"this is not valid Python: {error}", Location(str(path))) from None


def _kernel_strings(tree: ast.Module) -> Iterator[tuple[str, ast.Constant]]:
    """From each `name = async_compile.triton(..., "source")`."""
    for statement in tree.body:
        match statement:
            case ast.Assign(
                [ast.Name(name)],
                ast.Call(ast.Attribute(attr="triton"), [*_, ast.Constant(str()) as string]),
            ):
                yield name, string


def _launches(tree: ast.Module) -> dict[str, list[Any]]:
    """The arguments of the first `name.run(...)`, by name."""
    launches: dict[str, list[Any]] = {}
    for node in ast.walk(tree):
        match node:
            case ast.Call(ast.Attribute(ast.Name(name), "run"), arguments):
                launches.setdefault(name, list(map(plain, arguments)))
    return launches


def _kernels_in(
    source: str, tree: ast.Module, name: str | None, launch: list[Any]
) -> Iterator[Generated]:
    for statement in tree.body:
        match statement:
            case ast.FunctionDef(decorator_list=[ast.Call(heuristic) as decorator, _, *_]):
                decorator_args = plain(decorator)
                if decorator_args.keys() & {"triton_meta", "meta"}:
                    del statement.decorator_list[0]
                    kind = ast.unparse(heuristic).rpartition(".")[2]
                    lines, meanings = _closure(statement.name, tree, source.split("\n"))
                    yield Generated(
                        name=name or statement.name,
                        function=statement,
                        heuristic=kind,
                        decorator_args=decorator_args,
                        lines=lines,
                        meanings=meanings,
                        launch=launch,
                    )


def _closure(
    function: str, tree: ast.Module, source: list[str]
) -> tuple[dict[int, str], dict[str, str]]:
    """The `lines` and `meanings` of the statements that the function reaches by name.

    Nothing else of the file may run, since it would ask for a device.
    """
    definitions = {name: statement for statement in tree.body for name in _bound_names(statement)}
    lines: dict[int, str] = {}
    meanings: dict[str, str] = {}
    pending = [function]
    while pending:
        name = pending.pop()
        if name in meanings or (statement := definitions.get(name)) is None:
            continue
        if isinstance(statement, ast.Import | ast.ImportFrom):
            vendors = _NPU_IMPORTS if "torch_npu" in ast.unparse(statement) else {}
            meanings[name] = (_IMPORTS | vendors).get(name) or _import_of(name, statement)
            lines[statement.lineno] = lines.get(statement.lineno, "") + meanings[name] + ";"
        else:
            first = [*getattr(statement, "decorator_list", ()), statement][0].lineno
            own = source[first - 1 : statement.end_lineno]
            meanings[name] = "\n".join(own)
            lines.update(enumerate(own, first))
            pending += (node.id for node in ast.walk(statement) if isinstance(node, ast.Name))
    return lines, meanings


def _bound_names(statement: ast.stmt) -> list[str]:
    match statement:
        case ast.Import(aliases) | ast.ImportFrom(names=aliases):
            return list(map(_bound_name, aliases))
        case ast.FunctionDef(name, decorator_list=[_, *_]):
            return [name]
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            return [name]
    return []


def _bound_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _import_of(name: str, statement: ast.Import | ast.ImportFrom) -> str:
    alias = next(alias for alias in statement.names if _bound_name(alias) == name)
    origin = f"from {statement.module} " if isinstance(statement, ast.ImportFrom) else ""
    return f"{origin}import {ast.unparse(alias)}"


def plain(node: ast.expr) -> Any:
    """An expression as data. A call is its keywords, and a name such as an enum's is its text."""
    match node:
        case ast.Call(args=[ast.Dict() as only], keywords=[]):
            return plain(only)
        case ast.Call(keywords=keywords):
            return {keyword.arg: plain(keyword.value) for keyword in keywords}
        case ast.Dict(keys, values):
            return {
                plain(key): plain(value) for key, value in zip(keys, values, strict=True) if key
            }
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            return tuple(map(plain, items))
    try:
        return ast.literal_eval(node)
    except ValueError:
        return ast.unparse(node).replace("triton.language.", "tl.")
