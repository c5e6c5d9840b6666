"""What each operation of ttgir costs a program, other than its global accesses."""

import re
from collections.abc import Mapping
from math import prod

from tritonpipe.ir import AxisInfo, Node, Operation, ValueFlow, attribute, element_bits, nested
from tritonpipe.ir.gpu import WARP_THREADS, layout

from .spreads import held, spreads
from .work import Stretch

# For each element: ordinary instructions, and those of the special function unit.
_COSTS = {
    name: cost
    for names, cost in {
        "arith.constant arith.extsi arith.extui arith.trunci arith.negf math.absf": (0, 0),
        "arith.truncf": (0.5, 0),
        "math.exp2 math.rsqrt math.sqrt arith.sitofp arith.uitofp arith.fptosi": (1, 1),
        "math.exp arith.divf": (4, 1),
        "tt.precise_sqrt tt.precise_divf": (10, 1),
        "math.log math.log2 math.erf math.sin math.cos tt.extern_elementwise": (25, 1),
        "arith.divsi arith.divui arith.remsi arith.remui": (12, 0),
        "tt.addptr tt.clampf tt.fp_to_fp tt.mulhiui": (2, 0),
    }.items()
    for name in names.split()
}
_MEMORY = re.compile(r"<((?:\d+x)+)([^,>]+)")
_GROUP_WARPS = 4
_GROUP_ROWS = 64
_VECTOR_BYTES = 16


def tile(node: Node) -> tuple[tuple[int, ...], float]:
    """The shape of a tensor or of a buffer in shared memory, and the bytes of an element."""
    if node.type.is_tensor or not (match := _MEMORY.search(node.type.element)):
        return node.type.shape, node.type.bytes
    return tuple(map(int, match[1].split("x")[:-1])), element_bits(match[2]) / 8


def add_operation(
    op: Operation, flow: ValueFlow, facts: Mapping[Node, AxisInfo], stretch: Stretch
) -> None:
    operands, results = ([flow[value] for value in group] for group in (op.operands, op.results))
    match op.name:
        case "tt.dot" | "ttng.warp_group_dot":
            _product(op, operands[0], results[0], stretch)
        case "ttng.warp_group_dot_wait":
            stretch.overlaps = op.attributes["pendings"].value > 0
            stretch.product_waits += not stretch.overlaps
        case "tt.reduce" | "tt.scan":
            _reduction(op, operands, stretch)
        case "ttg.local_load":
            _through_shared(results[0], stretch)
        case "ttg.local_alloc" | "ttg.local_store" if operands:
            _through_shared(operands[0], stretch)
            add_transposition(operands[0], [*operands, *results][1], stretch)
            stretch.barriers += 1
        case "ttg.convert_layout" if spreads(operands[0]) != spreads(results[0]):
            _conversion(operands[0], results[0], stretch)
        case "ttg.async_wait" | "ttng.wait_barrier" | "gpu.barrier" | "ttg.barrier":
            stretch.barriers += 1
        case name if results and (name in _COSTS or name.startswith(("arith.", "math."))):
            _elementwise(name, results[0], facts.get(results[0]), stretch)


def _elementwise(name: str, result: Node, facts: AxisInfo | None, stretch: Stretch) -> None:
    ordinary, special = _COSTS.get(name, (1, 0))
    if name.startswith(("arith.div", "arith.rem")) and result.inputs[1].kind == "arith.constant":
        ordinary, special = 2, 0
    count = _different(result, facts) * stretch.warps
    stretch.special += special * count
    if result.type.is_pointer or result.type.element.startswith("i"):
        stretch.indexing += ordinary * count
    else:
        stretch.arithmetic += ordinary * count * (2 if result.type.bits == 64 else 1)


def _different(result: Node, facts: AxisInfo | None) -> int:
    """Of a thread's elements. Equal ones are computed once, and so is a run of addresses."""
    if not facts or not result.type.is_tensor:
        return held(result)
    return prod(
        1
        if known.constancy >= size
        else axis.held // min(axis.run, known.contiguity * known.constancy)
        for axis, known, size in zip(spreads(result), facts.axes, result.type.shape, strict=True)
    )


def _is_on_tensor_cores(node: Node) -> bool:
    own = layout(node.value)
    return own is not None and own.root.kind == "nvidia_mma"


def _is_left_operand(node: Node) -> bool:
    own = layout(node.value)
    return own is not None and own.fields.get("opIdx") == 0


def _product(op: Operation, left: Node, result: Node, stretch: Stretch) -> None:
    (*_, depth), size = tile(left)
    products = held(result) * stretch.warps * depth
    if not _is_on_tensor_cores(result):
        stretch.arithmetic += products
        return
    flops = 2 * products * WARP_THREADS * size / 2
    if op.name == "tt.dot":
        stretch.warp_flops += flops
        stretch.arithmetic += flops / (2 * 16 * 8 * 16)
        return
    stretch.group_flops += flops
    *_, down, across = spreads(result)
    pieces = stretch.warps / _GROUP_WARPS * max(down.held // 2, 1)
    rows = 0 if left.type.is_tensor else _GROUP_ROWS
    stretch.operand_bytes += pieces * (rows + across.held * across.lanes) * depth * size
    is_async = attribute(op, "isAsync")
    stretch.product_waits += not (is_async and is_async.value)


def _reduction(op: Operation, operands: list[Node], stretch: Stretch) -> None:
    """Within each thread, then across a warp by shuffles, then across warps in shared memory."""
    source, combine = operands[0], sum(1 for _ in nested(op)) - 1
    axis = spreads(source)[op.attributes["axis"].value]
    is_scan = op.name == "tt.scan"
    rows = held(source) // (axis.run if is_scan else axis.held)
    shuffles = (axis.lanes * axis.warps).bit_length() - 1
    each = held(source) * combine * (1 + is_scan) + rows * shuffles * (combine + len(operands))
    stretch.arithmetic += each * stretch.warps
    exchanges = (shuffles + 3 * (axis.warps > 1)) * rows * len(operands)
    stretch.shared_bytes += exchanges * stretch.warps * WARP_THREADS * 4
    stretch.shuffles += shuffles
    stretch.barriers += 2 * (axis.warps > 1)


def _conversion(source: Node, result: Node, stretch: Stretch) -> None:
    """Values that stay in their warp are shuffled or renamed."""
    before, after = spreads(source), spreads(result)
    feeds_product = _is_on_tensor_cores(source) and _is_left_operand(result)
    if feeds_product and [axis.warps for axis in before] == [axis.warps for axis in after]:
        return
    width = prod(min(old.run, new.run) for old, new in zip(before, after, strict=True))
    _through_shared(source, stretch)
    _through_shared(result, stretch, max(width * source.type.bytes, 4))
    stretch.barriers += 2


def add_transposition(source: Node, buffer: Node, stretch: Stretch) -> None:
    """A tile that shared memory holds the other way round is written an element at a time."""
    tensor, shared = layout(source.value), layout(buffer.value)
    if not (tensor and shared) or tensor.root.kind != "blocked" or len(source.type.shape) != 2:
        return
    if "order" in shared or "transposed" in shared:
        fastest = shared["order"][0] if "order" in shared else int(not shared["transposed"])
        if spreads(source)[1 - fastest].run > 1:
            stretch.transposed += held(source) * stretch.warps


def _through_shared(node: Node, stretch: Stretch, width: float = _VECTOR_BYTES) -> None:
    each = held(node) * node.type.bytes
    stretch.shared_bytes += each * stretch.warps * WARP_THREADS
    stretch.indexing += max(each / width, 1) * stretch.warps
