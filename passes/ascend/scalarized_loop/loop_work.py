"""Names the tensor operation that a loop over elements stands for, from the loop's body."""

from collections.abc import Iterator
from typing import NamedTuple

from tritonpipe.ir import Module, Operation, Value, element_type, nested, producer
from tritonpipe.ir.ascend import Nest, effects, memref, provenance

# The first match names the loop. A division also has a comparison, and umulhi also has a shift.
_NAMES = {
    "umulhi": ("mulsi_extended", "mului_extended"),
    "remainder": ("remsi", "remui", "remf"),
    "division": ("divsi", "divui", "divf", "floordivsi", "ceildivsi"),
    "shift": ("shli", "shrsi", "shrui"),
    "multiplication": ("muli", "mulf"),
    "addition": ("addi", "addf"),
    "subtraction": ("subi", "subf"),
    "maximum": ("maxsi", "maxui", "maximumf", "maxnumf"),
    "minimum": ("minsi", "minui", "minimumf", "minnumf"),
    "absolute value": ("absi", "absf"),
    "comparison": ("cmpi", "cmpf"),
    "cast": ("extsi", "extui", "trunci", "sitofp", "uitofp", "fptosi", "fptoui", "extf", "truncf"),
}
_SCANS = {"addition": "cumsum", "multiplication": "cumprod"}
_REDUCTIONS = {"addition": "sum", "multiplication": "product", "maximum": "max", "minimum": "min"}
_INDEX_REDUCTIONS = {"maximum": "argmax", "minimum": "argmin"}
_ADDS_A_SELECT = ("memref.load", *(f"hivm.hir.{op}" for op in ("load", "store", "vdiv", "vmod")))
"""The compiler selects to apply a mask or to guard a divisor, where the user wrote no `where`."""


class Work(NamedTuple):
    name: str
    """Such as `remainder`, `cumsum` or `argmax`."""
    dtype: str
    ops: list[str]
    """The scalar arithmetic on elements, without that on indices."""
    inputs: list[Value]
    """The buffers that it reads, and the operands of that arithmetic."""


def loop_work(nest: Nest) -> Work:
    body = list(nested(nest.loops[0]))
    loads = [op for op in body if op.name == "memref.load"]
    stores = [op for op in body if op.name == "memref.store"]
    arithmetic = [op for op in body if _is_arithmetic(op)]
    name, principal = _principal(arithmetic)
    read = [op.operands[0] for op in loads]
    indirect = [op for op in loads if any(map(_is_cast_element, list(op.operands)[1:]))]
    # A histogram is known by the cast that turns an element into the index of its bin.
    if any(op.name == "arith.index_castui" for op in body):
        name = "histogram"
    elif indirect:
        name, principal = "gather", indirect[0]
    elif _accumulates(nest, loads, stores):
        name = _accumulation(name, arithmetic, nest, stores)
    typed = principal or nest.access
    return Work(
        name,
        str(element_type(typed.operands[0])),
        list(dict.fromkeys(op.name for op in arithmetic)),
        read + [operand for op in arithmetic for operand in op.operands],
    )


def library_loops(module: Module) -> Iterator[tuple[Operation, Work]]:
    """The vector operations whose routine in the compiler's library is a loop over elements."""
    for op in module.walk("hivm.hir.vflip"):
        yield op, Work("flip", memref(op.operands[0]).element, [], effects(op)[0])
    compilers_own = set(map(provenance, module.walk(*_ADDS_A_SELECT)))
    for op in module.walk("hivm.hir.vsel"):
        read, written = effects(op)
        # With a condition of bytes the routine is vector code.
        types = [memref(buffer).element for buffer in (read[0], *written)]
        if types == ["i1", "i64"] and provenance(op) not in compilers_own:
            yield op, Work("where", "i64", [], read)


def _is_arithmetic(op: Operation) -> bool:
    if not op.name.startswith(("arith.", "math.")) or not len(op.operands):
        return False
    return all(str(value.type) != "index" for value in (*op.operands, *op.results))


def _principal(arithmetic: list[Operation]) -> tuple[str, Operation | None]:
    """The name of the work, and the first of the operations that it is named for."""
    first_by_name = {op.name.partition(".")[2]: op for op in reversed(arithmetic)}
    for work, names in _NAMES.items():
        for name in names:
            if name in first_by_name:
                return work, first_by_name[name]
    return ("operation", arithmetic[0]) if arithmetic else ("copy", None)


def _is_cast_element(index: Value) -> bool:
    """Whether an index was data. The loops' counters need no cast."""
    op = producer(index)
    return op is not None and op.name == "arith.index_cast"


def _accumulates(nest: Nest, loads: list[Operation], stores: list[Operation]) -> bool:
    """Whether a trip reads what an earlier one wrote. Updating each element in place does not."""
    places = [list(store.operands)[1:] for store in stores]
    own = [place for place in places if set(nest.counters) <= set(place)]
    written = {buffer for buffer, *_ in places}
    return any(load.operands[0] in written and list(load.operands) not in own for load in loads)


def _accumulation(
    name: str, arithmetic: list[Operation], nest: Nest, stores: list[Operation]
) -> str:
    """A loop that reads what it wrote is a scan if it writes every element, else a reduction."""
    counters = set(nest.counters)
    if any(counters <= set(store.operands) for store in stores):
        return _SCANS.get(name, "scan") if len(arithmetic) == 1 else "scan"
    if len({store.operands[1] for store in stores}) > 1:
        return _INDEX_REDUCTIONS.get(name, "argmax")
    return _REDUCTIONS.get(name, "reduction")
