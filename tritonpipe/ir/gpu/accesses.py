"""The accesses to global memory in ttgir, in whichever form, and how wide Triton will make each."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from tritonpipe.ir.access_forms import FORMS
from tritonpipe.ir.axis.info import Axis, AxisInfo
from tritonpipe.ir.axis.rules import add_axes
from tritonpipe.ir.bindings import Operation
from tritonpipe.ir.gpu.access_layouts import AccessLayout, access_layout
from tritonpipe.ir.locations import user_frames
from tritonpipe.ir.loops import estimated_runs
from tritonpipe.ir.module import Module
from tritonpipe.ir.operations import attribute, operand_groups
from tritonpipe.ir.value_flow import MERGE, Node, ValueFlow
from tritonpipe.ir.value_types import ValueType

VECTOR_BYTES = 16
"""The widest access that a thread can make."""
WARP_THREADS = 32
"""On NVIDIA, and the fewest on AMD."""


_ATOMICS = ("cas", "and", "or", "xor", "add", "add", "max", "min", "max", "min", "xchg")
"""By the number in `atomic_rmw_op`, which starts at 1. `tt.atomic_cas` has none."""
_FLOAT_ADD = 5


@dataclass(frozen=True, eq=False)
class Access:
    """A load, a store or an atomic. Widths count elements."""

    op: Operation
    verb: str
    address: Node
    """The pointers, or the offsets from `base`."""
    base: Node | None
    """The one pointer of an AMD buffer operation."""
    mask: Node | None
    layout: AccessLayout | None
    limit: int
    """The width that the hardware and the block's size would allow, given perfect alignment."""
    merges: bool
    """Whether LLVM may join a thread's neighbouring accesses, whatever their alignment."""

    @property
    def pointee(self) -> ValueType:
        return (self.base or self.address).type

    @property
    def operands(self) -> list[Node]:
        """What decides the width."""
        return [node for node in (self.base, self.address, self.mask) if node]

    @property
    def function(self) -> str:
        """What the user called, such as `atomic_add`."""
        return f"atomic_{_ATOMICS[_atomic_kind(self.op)]}" if self.verb == "atomic" else self.verb

    @property
    def volume(self) -> int:
        """Roughly how many elements a program moves here, over all trips of the loops around it."""
        return self.address.type.elements * estimated_runs(self.op)

    def width(self, facts: Mapping[Node, AxisInfo]) -> int:
        """How many elements each instruction will move, if there are enough for every thread."""
        run = self.layout.run if self.layout else 1
        return min(self.provable_width(facts), run)

    def provable_width(self, facts: Mapping[Node, AxisInfo], masked: bool = True) -> int:
        """The width that `facts` allow, if Triton could pick the layout again."""
        if not self.layout or not all(node in facts for node in self.operands):
            return 1
        axis = self.layout.order[0]
        pointers = facts[self.address].axes[axis]
        if self.base:
            everywhere = Axis(1, facts[self.base].divisibility[0], self.address.type.shape[axis])
            pointers = add_axes(everywhere, pointers, self.pointee.bytes)
        width = min(pointers.contiguity, max(pointers.divisibility // self.pointee.bytes, 1))
        if self.merges:
            width = max(width, min(pointers.contiguity, self.layout.run))
        if self.mask and masked:
            width = min(width, facts[self.mask].constancy[axis])
        # Pipelining can lose facts, so it first records the contiguity that they proved.
        recorded = attribute(self.op, "contiguity")
        return min(max(width, recorded.value if recorded else 1), self.limit)


def global_accesses(module: Module) -> list[Access]:
    """In program order. Get them with `module.analysis(global_accesses)`.

    Transfers by the tensor memory accelerator are not among them: no thread makes those.
    """
    flow = module.analysis(ValueFlow)
    return [_access(op, flow, module) for op in module.walk(*FORMS)]


def one_for_each_call(accesses: Iterable[Access]) -> Iterator[Access]:
    """Of the copies that pipelining and unrolling make of one call, the one that runs most."""
    seen = set()
    for access in sorted(accesses, key=lambda access: -access.volume):
        call = (tuple(user_frames(access.op)[:1]) or access.op, access.verb)
        if call not in seen:
            seen.add(call)
            yield access


def _access(op: Operation, flow: ValueFlow, module: Module) -> Access:
    form = FORMS[op.name]
    groups = operand_groups(op) or [[operand] for operand in op.operands]
    present = {index: flow[group[0]] for index, group in enumerate(groups) if group}
    address = present[form.address]
    base, mask = (None if index is None else present.get(index) for index in (form.base, form.mask))
    own_layout = access_layout(address.value)
    pointee = (base or address).type
    limit = 1
    if own_layout:
        widest = _atomic_bytes(op, pointee, module) if form.verb == "atomic" else VECTOR_BYTES
        per_thread = own_layout.run
        if own_layout.adapts:
            per_thread = address.type.elements // _threads(module)
        row = address.type.shape[own_layout.order[0]]
        limit = max(min(widest // pointee.bytes, per_thread, row), 1)
    merges = _target(module)[0] == "hip" and _is_mergeable(op, address, pointee)
    return Access(op, form.verb, address, base, mask, own_layout, limit, merges)


def _is_mergeable(op: Operation, address: Node, pointee: ValueType) -> bool:
    """AMD's buffer loads merge in whole words only. Pointers that a loop carries never do."""
    while address.kind in ("tt.addptr", "ttg.convert_layout"):
        address = address.inputs[0]
    words = op.name == "amdg.buffer_load" and pointee.bytes >= 4
    return (words or op.name in ("tt.load", "tt.store")) and address.kind != MERGE


def _target(module: Module) -> tuple[str, str]:
    target = attribute(module.operation, "ttg.target")
    backend, _, arch = (target.value if target else "").partition(":")
    return backend, arch


def _threads(module: Module) -> int:
    threads = 1
    for name, default in (("num-warps", 4), ("threads-per-warp", WARP_THREADS), ("num-ctas", 1)):
        found = attribute(module.operation, f"ttg.{name}")
        threads *= found.value if found else default
    return threads


def _atomic_kind(op: Operation) -> int:
    kind = attribute(op, "atomic_rmw_op")
    return kind.value if kind else 0


def _atomic_bytes(op: Operation, pointee: ValueType, module: Module) -> int:
    """Only float additions have vector forms: 4 bytes wide, and 16 from Hopper on."""
    if _atomic_kind(op) != _FLOAT_ADD or pointee.bytes > 4:
        return pointee.bytes
    backend, arch = _target(module)
    return VECTOR_BYTES if backend == "cuda" and int(arch) >= 90 else 4
