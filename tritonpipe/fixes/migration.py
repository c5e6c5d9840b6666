"""Ports host code from CUDA to Ascend, as Ascend's migration guide asks."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from tritonpipe.fixes.functions import imports, qualified
from tritonpipe.fixes.source import Edit, Node, Source, last_line
from tritonpipe.model.finding import Related

_DEVICE = re.compile(r"cuda(:\d*)?")
_DEVICE_WORD = re.compile(r"(^|[^a-z])dev(ice)?s?($|[^a-z])|map_location", re.IGNORECASE)
_TAKE_A_DEVICE = {"device", "to", "set_default_device", "autocast", "Generator", "GradScaler"}
_TENSOR_MEMBERS = {"cuda": "npu", "is_cuda": "is_npu"}
_SHARED_WITH_NPU = frozenset(
    """Event Stream amp current_device current_stream default_stream device device_count
    empty_cache get_device_name get_device_properties get_rng_state init is_available
    is_bf16_supported is_initialized manual_seed manual_seed_all max_memory_allocated
    max_memory_reserved mem_get_info memory_allocated memory_reserved reset_peak_memory_stats
    set_device set_rng_state set_stream stream synchronize""".split()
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
    result.unported.sort(key=lambda each: each.location)
    return result


def _ported(source: Source, node: Node) -> Edit | str | None:
    """The edit for a node, or why it is left to the user, or None if it is fine as it is."""
    match node:
        case ast.Constant(str(text)) if _DEVICE.fullmatch(text):
            parent = source.parents[node]
            whole = parent if isinstance(parent, ast.JoinedStr) else node
            if not _is_device(source, whole):
                return f"'{text}' is not plainly a device here"
            start = source.text.index("cuda", source.start(node))
            return Edit(source.path, start, start + len("cuda"), "npu")
        case ast.Constant("nccl"):
            return "Ascend's collective back end is 'hccl'"
        case ast.Attribute(owner, name) if not (full := qualified(source, node)):
            if name in _TENSOR_MEMBERS and (name != "cuda" or _is_called(source, node)):
                return _renamed(source, node, _TENSOR_MEMBERS[name])
        case ast.Attribute(owner, name) if full in _GPU_ONLY:
            member = getattr(source.parents[node], "attr", "")
            if full == "torch.cuda" and member in _SHARED_WITH_NPU:
                return _renamed(source, node, "npu")
            return f"{ast.unparse(owner)}.{name}.{member}".rstrip(".") + " has no plain counterpart"
        case ast.Import() | ast.ImportFrom() if re.search(r"torch\b.*\bcuda", ast.unparse(node)):
            return "this imports from torch.cuda"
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
        case ast.keyword(name):
            return _says_device(name or "")
        case ast.Call(function, [first, *_]):
            name = ast.unparse(function).rpartition(".")[2]
            if name in ("add_argument", "parametrize", "getenv", "get"):
                return _says_device(ast.unparse(first))
            return name in _TAKE_A_DEVICE or (
                name == "startswith" and _says_device(ast.unparse(function))
            )
        case ast.Compare(left, _, others):
            return any(_says_device(ast.unparse(each)) for each in (left, *others))
        case ast.Assign([target]) | ast.AnnAssign(target) | ast.For(target):
            name = ast.unparse(target)
            uses = [] if followed else _reads(source, name)
            return _says_device(name) or (
                bool(uses) and all(_is_device(source, x, True) for x in uses)
            )
        case ast.arguments(args=names, defaults=defaults, kwonlyargs=others, kw_defaults=further):
            pairs = zip([*names, *others][::-1], [*defaults, *further][::-1], strict=False)
            return any(value is node and _says_device(name.arg) for name, value in pairs)
        case ast.Dict(keys, values):
            pairs_ = zip(keys, values, strict=True)
            return any(x is node and key and _says_device(ast.unparse(key)) for key, x in pairs_)
    return False


def _says_device(words: str) -> bool:
    return _DEVICE_WORD.search(words) is not None


def _reads(source: Source, name: str) -> list[ast.Name]:
    names = (node for node in ast.walk(source.tree) if isinstance(node, ast.Name))
    return [node for node in names if node.id == name and isinstance(node.ctx, ast.Load)]


def _import_torch_npu(source: Source) -> Iterator[Edit]:
    modules = {full.partition(".")[0] for full in imports(source).values()}
    if "torch_npu" in modules or "torch" not in modules:
        return
    found = (x for x in ast.walk(source.tree) if isinstance(x, ast.Import | ast.ImportFrom))
    torch = next(x for x in found if re.match(r"from torch\b|import .*\btorch\b", ast.unparse(x)))
    line = "import torch_npu  # noqa: F401"
    yield source.insert_lines(last_line(torch) + 1, source.indent(torch), line)


def _drop_device_lookup(source: Source) -> Iterator[Edit]:
    """The look-up goes with the asserts on it. If other code uses its result, that is the NPU."""
    for call in ast.walk(source.tree):
        if isinstance(call, ast.Call) and ast.unparse(call).endswith(".get_active_torch_device()"):
            statement = source.parents[call]
            is_named = isinstance(statement, ast.Assign) and len(statement.targets) == 1
            uses = _reads(source, ast.unparse(statement.targets[0])) if is_named else []
            checks = {check for use in uses if (check := _check_of(source, use))}
            yield from _drop_checks(source, checks)
            if uses and all(_check_of(source, use) for use in uses):
                yield _removal(source, statement)
            else:
                has_torch = "torch" in imports(source)
                yield source.replace(call, 'torch.device("npu")' if has_torch else '"npu"')


def _check_of(source: Source, node: ast.AST) -> ast.expr | None:
    """The condition around a node that an assert requires, alone or with `and`."""
    while isinstance(node, ast.expr):
        parent = source.parents[node]
        owner = source.parents[parent] if _is_conjunction(parent) else parent
        if isinstance(owner, ast.Assert) and owner.test in (node, parent):
            return node
        node = parent
    return None


def _is_conjunction(node: ast.AST) -> bool:
    return isinstance(node, ast.BoolOp) and isinstance(node.op, ast.And)


def _drop_checks(source: Source, checks: set[ast.expr]) -> Iterator[Edit]:
    for node in ast.walk(source.tree):
        if isinstance(node, ast.Assert):
            parts = getattr(node.test, "values") if _is_conjunction(node.test) else [node.test]
            kept = [each for each in parts if each not in checks]
            if not kept:
                yield _removal(source, node)
            elif kept != parts:
                yield source.replace(node.test, ast.unparse(ast.BoolOp(ast.And(), kept)))


def _removal(source: Source, statement: ast.stmt) -> Edit:
    """Takes out a statement's lines, and a blank one above if more follow. No block is emptied."""
    parent = source.parents[statement]
    block = next(x for _, x in ast.iter_fields(parent) if isinstance(x, list) and statement in x)
    only_asserts = all(isinstance(each, ast.Assert) or each is statement for each in block)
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
