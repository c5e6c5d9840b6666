"""Each load, store and atomic of a kernel: where it goes, and when."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from tritonpipe.analysis.launches.forms import ZERO, Form, Variable, conditions, unpredictable
from tritonpipe.analysis.launches.symbols import Index, Number, Pointer, Scope
from tritonpipe.analysis.launches.values import Values
from tritonpipe.ir import LOOPS, Module, Node, Operation, ancestors, attribute

Kind = Literal["load", "store", "atomic"]


class _Operands(NamedTuple):
    kind: Kind
    value: int | None = None
    mask: int | None = None


_OPERANDS = {
    "tt.load": _Operands("load", mask=1),
    "tt.store": _Operands("store", value=1, mask=2),
    "tt.atomic_rmw": _Operands("atomic", value=1, mask=2),
    "tt.atomic_cas": _Operands("atomic", value=2),
    "tt.atomic_load": _Operands("load", mask=1),
    "tt.atomic_store": _Operands("atomic", value=1, mask=2),
    "tt.descriptor_load": _Operands("load"),
    "tt.descriptor_store": _Operands("store", value=1),
    "tt.descriptor_reduce": _Operands("atomic", value=1),
}
_WITHOUT_A_FORM: dict[str, Kind] = {
    "tt.descriptor_gather": "load",
    "tt.descriptor_scatter": "store",
    "tt.index_select_simd": "load",
    "tt.embedding_gather": "load",
    "tt.gather_out_to_ub": "load",
    "tt.index_put": "store",
}


class Axis(NamedTuple):
    """One axis of a block pointer or a descriptor."""

    position: Form
    size: Form
    is_checked: bool


@dataclass(frozen=True, eq=False)
class Access:
    """An operation that reaches memory. In a called function, there is one for each call."""

    op: Operation
    kind: Kind
    argument: str = ""
    """The tensor that it reaches, or nothing if that is not known."""
    offset: Form = ZERO
    """From the tensor's first element, in elements of the access."""
    itemsize: int = 1
    block: tuple[int, ...] = ()
    lanes: Index = ()
    reached: tuple[Form, ...] = ()
    """The conditions of the loops and branches around it."""
    unmasked: tuple[Form, ...] = ()
    """The conditions of its mask or boundary checks."""
    mask: Number | None = None
    axes: tuple[Axis, ...] = ()
    value: Node | None = None
    """What it loads or writes."""
    scope: Scope = ()
    looping: tuple[Form, ...] = ()
    """Those of `reached` that keep the loops around it going."""

    @property
    def caret(self) -> str:
        """For `Finding.caret`."""
        return "" if self.kind == "atomic" else self.kind

    @property
    def happens(self) -> tuple[Form, ...]:
        return self.reached + self.unmasked

    @property
    def mask_parts(self) -> list[Number]:
        """What its mask joins with `&`, as written, and whether or not it ever fails."""
        parts = [self.mask] if self.mask else []
        while any(part.kind == "andi" for part in parts):
            parts = [n for part in parts for n in (part.inputs if part.kind == "andi" else [part])]
        return parts

    @cached_property
    def unpredictable(self) -> list[Variable]:
        return unpredictable([self.offset, *self.happens])

    @property
    def depends_on_data(self) -> bool:
        """Whether its address, or whether it happens, depends on more than the launch tells."""
        return not self.argument or bool(self.unpredictable)


class Accesses:
    def __init__(self, module: Module, values: Values) -> None:
        self._module, self._values = module, values
        self._blocks: dict[tuple[object, Scope], Form] = {}

    def __iter__(self) -> Iterator[Access]:
        for op in self._module.walk(*_OPERANDS, *_WITHOUT_A_FORM):
            if op.name in _WITHOUT_A_FORM:
                yield Access(op, _WITHOUT_A_FORM[op.name])
                continue
            try:
                made = [self._access(op, at, tuple(known)) for at, known in self._paths_to(op)]
            except RecursionError:
                # A long unrolled loop can chain hundreds of operations.
                made = [Access(op, _OPERANDS[op.name].kind)]
            yield from made

    def _access(self, op: Operation, scope: Scope, reached: tuple[Form, ...]) -> Access:
        values, (kind, value_at, mask_at) = self._values, _OPERANDS[op.name]
        operands = values.operands(op)
        value = values.flow[op.results[0]] if value_at is None else operands[value_at]
        block = value.type.shape if value.type.is_tensor else ()
        itemsize = 8 if value.type.is_pointer else value.type.bytes
        lanes = tuple(map(values.algebra.lane, range(len(block)), block))
        pointer = values.pointer(operands[0], lanes, scope)
        offset, misalignment = values.algebra.floor_divide(pointer.bytes, itemsize)
        if not pointer.argument or (not misalignment.terms and misalignment.constant):
            return Access(op, kind, value=value)
        axes = self._axes(op, pointer, operands[1 + (value_at or 0) :], lanes, scope)
        unmasked, mask = [], None
        for axis, stride in zip(axes, pointer.strides, strict=True):
            offset += values.algebra.multiply(axis.position, stride)
            unmasked += [axis.position, axis.size - 1 - axis.position] if axis.is_checked else []
        if mask_at and mask_at < len(operands):
            mask = values.number(operands[mask_at], lanes, scope)
            unmasked += conditions(mask.form)
        where = pointer.argument, offset, itemsize, block, lanes
        loops = (outer for outer in ancestors(op) if outer.name in LOOPS)
        running = (known for loop in loops for known in values.loops.running(loop, scope))
        looping = tuple(known for known in running if known in reached)
        return Access(op, kind, *where, reached, tuple(unmasked), mask, axes, value, scope, looping)

    def _axes(
        self, op: Operation, pointer: Pointer, indices: list[Node], lanes: Index, scope: Scope
    ) -> tuple[Axis, ...]:
        starts, checked = pointer.offsets, list(attribute(op, "boundaryCheck") or ())
        if op.name.startswith("tt.descriptor"):
            starts = tuple(self._values.signed(index, (), scope) for index in indices)
            checked = list(range(len(starts)))
        lanes = (Form(),) * (len(starts) - len(lanes)) + lanes
        return tuple(
            Axis(start + lanes[axis], pointer.shape[axis], axis in checked)
            for axis, start in enumerate(starts)
        )

    def _paths_to(self, op: Operation) -> Iterator[tuple[Scope, list[Form]]]:
        """The calls that lead to an operation, with the conditions on the way."""
        parent, values = op.parent, self._values
        if parent.name == "tt.func":
            name = parent.attributes["sym_name"].value
            calls = [
                c for c in self._module.walk("tt.call") if c.attributes["callee"].value == name
            ]
            paths = [((*at, call), known) for call in calls for at, known in self._paths_to(call)]
            for scope, known in paths or [((), [])]:
                yield scope, known + conditions(self._entered(op.block, scope))
            return
        is_first_region = op.block == parent.regions[0].blocks[0]
        for scope, known in self._paths_to(parent):
            if parent.name == "scf.if":
                truth = values.number(values.operands(parent)[0], (), scope).form
                known = known + conditions(truth if is_first_region else 1 - truth)
            elif parent.name == "scf.for" or (parent.name == "scf.while" and not is_first_region):
                known = known + values.loops.running(parent, scope)
            yield scope, known

    def _entered(self, block: object, scope: Scope) -> Form:
        """Whether a block of a function runs. Early returns make these, and never a cycle."""
        if (block, scope) not in self._blocks:
            values, ways = self._values, []
            for branch in self._module.walk("cf.br", "cf.cond_br"):
                for at in (at for at, target in enumerate(branch.successors) if target == block):
                    way = self._entered(branch.block, scope)
                    if branch.name == "cf.cond_br":
                        truth = values.number(values.operands(branch)[0], (), scope).form
                        way = values.algebra.minimum(way, 1 - truth if at else truth)
                    ways.append(way)
            entered = ways[0] if ways else Form(1)
            for way in ways[1:]:
                entered = values.algebra.maximum(entered, way)
            self._blocks[block, scope] = entered
        return self._blocks[block, scope]
