"""Ports host code from CUDA to Ascend, as Ascend's migration guide asks."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from tritonpipe.fixes.analysis.language import names
from tritonpipe.fixes.analysis.scopes import follow
from tritonpipe.fixes.edits.functions import Function, function_around
from tritonpipe.fixes.edits.imports import imports, qualified
from tritonpipe.fixes.edits.source import Edit, Node, Source, last_line
from tritonpipe.fixes.edits.syntax import reads_of
from tritonpipe.model.finding import Related

DEVICE = "npu"
"""torch's name for the device that this ports to."""

_DEVICE = re.compile(r"cuda(:(\d*|%[ds]|\{\w*\}))?")
_DEVICE_WORD = re.compile(r"(^|[^a-z])dev(ice)?s?($|[^a-z])|map_location", re.IGNORECASE)
_TAKE_A_DEVICE = {"device", "to", "set_default_device", "autocast", "Generator", "GradScaler"}
_SHARED_WITH_NPU = names(
    """Event Stream amp current_device current_stream default_stream device device_count
    empty_cache get_device_name get_device_properties get_rng_state init is_available
    is_bf16_supported is_initialized manual_seed manual_seed_all max_memory_allocated
    max_memory_reserved mem_get_info memory_allocated memory_reserved reset_peak_memory_stats
    set_device set_rng_state set_stream stream synchronize"""
)
_GPU_ONLY = ("torch.backends.cuda", "torch.backends.cudnn", "torch.version.cuda", "torch.cuda")


@dataclass
class Port:
    edits: list[Edit] = field(default_factory=list)
    unported: list[Related] = field(default_factory=list)


def port(source: Source) -> Port:
    result = Port(list(_drop_device_lookup(source)))
    replaced = [range(edit.start, edit.end) for edit in result.edits]
    for node in ast.walk(source.tree):
        if isinstance(node, Node) and not any(source.start(node) in span for span in replaced):
            match _ported(source, node):
                case Edit() as edit:
                    result.edits.append(edit)
                case str(reason):
                    result.unported.append(Related(source.place(node), reason))
    result.edits[:0] = _import_torch_npu(source)
    result.unported.sort(key=lambda related: related.location)
    return result


def _ported(source: Source, node: Node) -> Edit | str | None:
    """The edit for a node, or why it is left to the user, or None if it is fine as it is."""
    match node:
        case ast.Constant(str(text)) if _DEVICE.fullmatch(text):
            parent = source.parents[node]
            whole = parent if isinstance(parent, ast.JoinedStr) else node
            if not _is_device(source, whole):
                return f"'{text}' may not name a device here"
            start = source.text.index("cuda", source.start(node))
            return Edit(source.path, start, start + len("cuda"), DEVICE)
        case ast.Constant("nccl"):
            return "Ascend's collective back end is 'hccl'"
        case ast.Constant("CUDA_VISIBLE_DEVICES"):
            return "Ascend's equivalent of this is ASCEND_RT_VISIBLE_DEVICES"
        case ast.Constant(str(text)) if re.fullmatch(r"torch\.cuda\.\w+", text):
            return f"{text} has no direct equivalent on Ascend"
        case ast.Attribute():
            return _ported_attribute(source, node)
        case ast.Import() | ast.ImportFrom() if re.search(r"torch\b.*\bcuda", ast.unparse(node)):
            return "this imports from torch.cuda"
    return None


def _ported_attribute(source: Source, node: ast.Attribute) -> Edit | str | None:
    full_name, member = qualified(source, node), getattr(source.parents[node], "attr", "")
    if node.attr == "is_cuda" or (node.attr == "cuda" and _is_called(source, node)):
        return _renamed(source, node, node.attr.replace("cuda", DEVICE))
    if full_name == "torch.cuda" and member in _SHARED_WITH_NPU:
        return _renamed(source, node, "npu")
    if full_name in _GPU_ONLY or full_name.endswith(".ProfilerActivity.CUDA"):
        return f"{full_name}.{member}".rstrip(".") + " has no direct equivalent on Ascend"
    return None


def _renamed(source: Source, node: ast.Attribute, name: str) -> Edit:
    return Edit(source.path, source.end(node) - len(node.attr), source.end(node), name)


def _is_called(source: Source, node: ast.expr) -> bool:
    return getattr(source.parents[node], "func", None) is node


def _is_device(source: Source, node: ast.AST, followed: bool = False) -> bool:
    """Whether what surrounds a value shows it to name a device."""
    match parent := source.parents[node]:
        case ast.IfExp() | ast.BoolOp() | ast.List() | ast.Tuple() | ast.BinOp():
            return _is_device(source, parent, followed)
        case ast.keyword("default" | "choices"):
            return _is_device(source, parent)
        case ast.Attribute(attr="format"):
            return _is_device(source, source.parents[parent], followed)
        case ast.Return():
            return _mentions_device(function_around(source, parent.lineno).node.name)
        case ast.keyword(name):
            return _mentions_device(name or "")
        case ast.Call(args=[_, *_]):
            return _takes_device(source, parent, node)
        case ast.Compare(left, _, others):
            return any(_mentions_device(ast.unparse(side)) for side in (left, *others))
        case ast.Assign([target]) | ast.AnnAssign(target) | ast.For(target):
            name = ast.unparse(target)
            uses = [] if followed else reads_of(source.tree, name)
            return _mentions_device(name) or (
                bool(uses) and all(_is_device(source, use, True) for use in uses)
            )
        case ast.arguments():
            taken = [*parent.posonlyargs, *parent.args, *parent.kwonlyargs]
            defaults = zip(taken[::-1], [*parent.defaults, *parent.kw_defaults][::-1], strict=False)
            return any(value is node and _mentions_device(name.arg) for name, value in defaults)
        case ast.Dict(keys, values):
            pairs = zip(keys, values, strict=True)
            return any(
                value is node and key and _mentions_device(ast.unparse(key)) for key, value in pairs
            )
    return False


def _takes_device(source: Source, call: ast.Call, argument: ast.AST) -> bool:
    name = ast.unparse(call.func).rpartition(".")[2]
    if name in ("add_argument", "parametrize", "getenv", "get"):
        return _mentions_device(ast.unparse(call.args[0]))
    if name == "startswith":
        return _mentions_device(ast.unparse(call.func))
    if isinstance(own := follow(source, call.func)[0], ast.FunctionDef):
        passed = Function(source, own).arguments_of(call).items()
        return any(
            passed_value is argument and _mentions_device(parameter)
            for parameter, passed_value in passed
        )
    return name in _TAKE_A_DEVICE


def _mentions_device(text: str) -> bool:
    return _DEVICE_WORD.search(text) is not None


def _import_torch_npu(source: Source) -> Iterator[Edit]:
    modules = {full.partition(".")[0] for full in imports(source).values()}
    if "torch_npu" in modules or "torch" not in modules:
        return
    found = (
        node for node in ast.walk(source.tree) if isinstance(node, ast.Import | ast.ImportFrom)
    )
    torch = next(
        node for node in found if re.match(r"from torch\b|import .*\btorch\b", ast.unparse(node))
    )
    line = "import torch_npu  # noqa: F401"
    yield source.insert_lines(last_line(torch) + 1, source.indent(torch), line)


def _drop_device_lookup(source: Source) -> Iterator[Edit]:
    """Removes the device look-up and the asserts on it. Other uses get the NPU device instead."""
    for call in ast.walk(source.tree):
        if isinstance(call, ast.Call) and ast.unparse(call).endswith(".get_active_torch_device()"):
            yield from _without_lookup(source, call)


def _without_lookup(source: Source, call: ast.Call) -> Iterator[Edit]:
    match source.parents[call]:
        case ast.Assign([target]) | ast.AnnAssign(target) as statement:
            checks = [_check_of(source, use) for use in reads_of(source.tree, ast.unparse(target))]
            yield from _drop_checks(source, set(filter(None, checks)))
            if checks and all(checks):
                yield _removal(source, statement)
                return
    yield source.replace(call, 'torch.device("npu")' if "torch" in imports(source) else '"npu"')


def _check_of(source: Source, node: ast.AST) -> ast.expr | None:
    """The condition of an assert that only compares devices, such as `x.device == DEVICE`."""
    statement = node
    while isinstance(statement, ast.expr):
        statement = source.parents[statement]
    conditions = _conditions(statement) if isinstance(statement, ast.Assert) else []
    own = (condition for condition in conditions if node in ast.walk(condition))
    return next(filter(_compares_devices, own), None)


def _compares_devices(condition: ast.expr) -> bool:
    is_plain = not any(isinstance(part, ast.Call | ast.NamedExpr) for part in ast.walk(condition))
    return isinstance(condition, ast.Compare) and is_plain


def _conditions(statement: ast.Assert) -> list[ast.expr]:
    test = statement.test
    return test.values if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And) else [test]


def _drop_checks(source: Source, checks: set[ast.expr]) -> Iterator[Edit]:
    for node in ast.walk(source.tree):
        if isinstance(node, ast.Assert):
            parts = _conditions(node)
            kept = [part for part in parts if part not in checks]
            if not kept:
                yield _removal(source, node)
            elif kept != parts:
                yield source.replace(node.test, ast.unparse(ast.BoolOp(ast.And(), kept)))


def _removal(source: Source, statement: ast.stmt) -> Edit:
    """Removes a statement, leaving no doubled blank line. An emptied block gets `pass`."""
    block = source.block_of(statement)
    only_asserts = all(isinstance(other, ast.Assert) or other is statement for other in block)
    if not source.stands_alone(statement) or (only_asserts and statement is block[-1]):
        return source.replace(statement, "pass")
    first, last = statement.lineno, last_line(statement)
    if comment := source.text[source.end(statement) : source.line_start(last + 1)].strip():
        return Edit(
            source.path,
            source.start(statement),
            source.text.index(comment, source.end(statement)),
            "",
        )
    neighbours = source.lines[first - 2 : first - 1] + source.lines[last : last + 1]
    spaced = len(neighbours) == 2 and not "".join(neighbours).strip()
    return source.remove_lines(first - spaced, last)
