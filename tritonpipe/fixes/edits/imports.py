"""What the imported names in a file stand for, such as `tl.load` or an alias of it."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from tritonpipe.fixes.edits.source import Source, Unfixable
from tritonpipe.fixes.edits.workspace import Workspace

MAX_REEXPORTS = 4


def qualified(source: Source, node: ast.expr) -> str:
    """`triton.language.load` for `tl.load`. Empty unless the name leads to an import."""
    match node:
        case ast.Name(name):
            return _through_aliases(source, imports(source).get(name, ""))
        case ast.Attribute(owner, name) if prefix := qualified(source, owner):
            return _through_aliases(source, f"{prefix}.{name}")
    return ""


@lru_cache(maxsize=1024)
def _through_aliases(source: Source, member: str, hops: int = 0) -> str:
    """Triton's own name for a member of the user's module, such as its `widen = tl.cast`."""
    if not member or member.startswith("triton.") or hops == MAX_REEXPORTS:
        return member
    for path in module_files(source, member):
        with suppress(Unfixable):
            module = Workspace().source(str(path))
            alias = imports(module).get(member.rpartition(".")[2], "")
            found = _through_aliases(module, alias, hops + 1)
            return found if found.startswith("triton.") else member
    return member


def builtin(source: Source, node: ast.expr) -> str:
    """`load` for `tl.load`, however it was imported. Empty for what is not Triton's."""
    name = qualified(source, node)
    return name.rpartition(".")[2] if name.startswith("triton.") else ""


@lru_cache(maxsize=64)
def imports(source: Source) -> dict[str, str]:
    """Each imported name's full name, and that of aliases such as `exp = tl.exp`."""
    names: dict[str, str] = {}
    for node in ast.walk(source.tree):
        match node:
            case ast.Import(aliases):
                for alias in aliases:
                    top = alias.name.partition(".")[0]
                    names[alias.asname or top] = alias.name if alias.asname else top
            case ast.ImportFrom(module, aliases, level):
                prefix = "." * level + (f"{module}." if module else "")
                names |= {alias.asname or alias.name: prefix + alias.name for alias in aliases}
    for node in source.tree.body:
        match node:
            case ast.Assign([ast.Name(name)], ast.Attribute() | ast.Name() as value):
                head, dot, rest = ast.unparse(value).partition(".")
                if head in names and "(" not in rest:
                    names[name] = names[head] + dot + rest
    return names


def module_files(importer: Source, member: str) -> Iterator[Path]:
    """The files that may define an imported name, the nearest first."""
    return filter(Path.is_file, _candidates(Path(importer.path), member))


def _candidates(importer: Path, member: str) -> Iterator[Path]:
    level = len(member) - len(member.lstrip("."))
    *module, _ = member.lstrip(".").split(".")
    for root in importer.parents[level - 1 : level] if level else importer.parents:
        yield root.joinpath(*module, "__init__.py")
        if module:
            yield root.joinpath(*module).with_suffix(".py")


def called_name(source: Source, node: ast.AST) -> str:
    """`sum` for both `tl.sum(x)` and `x.sum()`. Empty for any other node."""
    if not isinstance(node, ast.Call):
        return ""
    return builtin(source, node.func) or getattr(node.func, "attr", "")
