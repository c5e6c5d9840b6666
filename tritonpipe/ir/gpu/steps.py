"""How far apart neighbouring elements usually are.

The axis analysis says what the compiler can prove. This says what the hardware will see: `r % n`
has no provable contiguity, yet nearly all of its neighbours are one apart.
"""

from collections.abc import Iterable, Mapping
from enum import IntEnum
from functools import reduce
from typing import NamedTuple

from tritonpipe.ir.axis.info import AxisInfo
from tritonpipe.ir.axis.rules import reshape_origin
from tritonpipe.ir.integers import is_power_of_two
from tritonpipe.ir.traversal import backward_slice, solve
from tritonpipe.ir.value_flow import MERGE, PARAMETER, Node


class Spacing(IntEnum):
    """From best to worst. A sum of two terms is spaced as the worse of them."""

    FIXED = 0
    RUN_TIME = 1
    """Even, by an amount that is not a constant."""
    UNEVEN = 2
    UNKNOWN = 3
    SCATTERED = 4
    """By data, or by a hash."""


class Step(NamedTuple):
    """The usual difference between an element and the one before it, along one axis."""

    spacing: Spacing
    size: int = 0
    """In elements, if the spacing is fixed."""
    cause: Node | None = None
    """The stride, the load or the product that spreads the elements."""

    @property
    def is_same(self) -> bool:
        return self == SAME

    @property
    def is_next(self) -> bool:
        return self.spacing == Spacing.FIXED and self.size == 1


SAME = Step(Spacing.FIXED, 0)
_NEXT = Step(Spacing.FIXED, 1)
_UNKNOWN = Step(Spacing.UNKNOWN)

# An index that takes this few values leaves a warp in a few sectors, whatever it is scaled by.
_FEW_POSITIONS = 4
_SMALL_TABLE = 32
# Xor with something that steps this far is a hash or a random number, not a swizzle.
_HASH_STEP = 1 << 12

# Which input is the address, for the loads that give equal values at equal addresses.
_ADDRESS = {"tt.load": 0, "amdg.buffer_load": 1}
_PRESERVING = {"arith.extsi", "arith.extui", "arith.trunci", "tt.bitcast", "ttg.convert_layout"}
_CHOOSING = {MERGE, PARAMETER, "arith.minsi", "arith.minui", "arith.maxsi", "arith.maxui"}
_ELEMENTWISE = ("arith.", "math.", "tt.addptr")

Steps = tuple[Step, ...]


def usual_steps(
    roots: Iterable[Node], facts: Mapping[Node, AxisInfo], args: Mapping[Node, int]
) -> dict[Node, Steps]:
    """The step along each axis of `roots`, and of the tensors that they come from.

    `args` has the values of arguments that a launch settles, and the compiler does not know.
    """

    def number(node: Node) -> int | None:
        return args.get(node.origin, facts[node].constant_value if node in facts else None)

    def transfer(node: Node, inputs: list[Steps]) -> Steps:
        info = facts.get(node) or AxisInfo.unknown(node.type.shape)
        steps = []
        for axis, (size, proved) in enumerate(zip(node.type.shape, info.axes, strict=True)):
            if size == 1 or proved.constancy > 1:
                steps.append(SAME)
            elif proved.contiguity > 1:
                steps.append(_NEXT)
            else:
                steps.append(_step(node, axis, inputs, list(map(number, node.inputs))))
        return tuple(steps)

    def is_tensor(node: Node) -> bool:
        return node.type.is_tensor

    nodes = backward_slice(roots, is_tensor)
    return solve(nodes, transfer, lambda old, new: tuple(map(_either, old, new)), is_tensor)


def _step(node: Node, axis: int, inputs: list[Steps], numbers: list[int | None]) -> Step:
    match node.kind:
        case "tt.expand_dims":
            return inputs[0][axis - 1 if axis > _own_axis(node) else axis]
        case "tt.trans":
            return inputs[0][int(node.op.attributes["order"][axis])]
        case "tt.reshape":
            origin, skip = reshape_origin(node, axis)
            return _scaled(inputs[0][origin], skip, node)
        case "tt.reduce":
            kept = axis + 1 if axis >= _own_axis(node) else axis
            return _worst(*(steps[kept] for steps in inputs), _UNKNOWN)
        case "tt.scan" if axis == _own_axis(node):
            # A running count, as in stream compaction, rises slowly by steps that are not known.
            return _UNKNOWN
    along = [steps[axis] if axis < len(steps) else SAME for steps in inputs]
    if node.is_loaded:
        repeats = node.kind in _ADDRESS and along[_ADDRESS[node.kind]] == SAME
        return SAME if repeats else Step(Spacing.SCATTERED, cause=node)
    if node.kind in _PRESERVING or node.kind == "tt.broadcast":
        return along[0]
    if node.kind in _CHOOSING:
        return reduce(_either, along) if along else _UNKNOWN
    if not along or not node.kind.startswith(_ELEMENTWISE):
        return _worst(*along, _UNKNOWN)
    return _arithmetic(node, along, numbers)


def _own_axis(node: Node) -> int:
    """The axis that an operation adds, reduces or scans."""
    return int(node.op.attributes["axis"].value)


def _arithmetic(node: Node, along: list[Step], numbers: list[int | None]) -> Step:
    if all(step == SAME for step in along):
        return SAME
    match node.kind, along, numbers:
        case "arith.addi" | "arith.ori" | "tt.addptr", [a, b], _:
            return _sum(a, b)
        case "arith.subi", [a, b], _:
            return _sum(a, _scaled(b, -1, node))
        case "arith.muli", [a, b], _:
            return _product(node, a, b, numbers)
        case "arith.shli", [a, _], [_, int(amount)] if 0 <= amount < node.type.bits:
            return _scaled(a, 1 << amount, node)
        case "arith.shrsi" | "arith.shrui", [a, _], [_, int(amount)] if amount >= 0:
            return _quotient(a, 1 << min(amount, node.type.bits))
        case "arith.divsi" | "arith.divui", [a, b], [_, divisor] if b == SAME:
            return _quotient(a, divisor)
        case "arith.remsi" | "arith.remui", [a, b], [_, modulus] if b == SAME:
            return _remainder(a, modulus)
        case "arith.andi", [a, _], [_, int(ones)] if ones > 0 and is_power_of_two(ones + 1):
            return _remainder(a, ones + 1)
        case "arith.xori", _, _ if any(abs(step.size) >= _HASH_STEP for step in along):
            return Step(Spacing.SCATTERED, cause=node)
        case "arith.select", [_, a, b], _ if (a, b) != (SAME, SAME):
            return _either(a, b)
        case "arith.select" | "arith.cmpi" | "arith.cmpf", _, _:
            return _UNKNOWN
    return _worst(*along, _UNKNOWN)


def _fixed(size: int, cause: Node | None) -> Step:
    return Step(Spacing.FIXED, size, cause) if size else SAME


def _worst(*steps: Step) -> Step:
    return max(steps, key=lambda step: step.spacing)


def _either(a: Step, b: Step) -> Step:
    """The step of a choice between two values. A clamp keeps most elements, so `SAME` loses."""
    if a.spacing != b.spacing:
        return _worst(a, b)
    return min(a, b, key=lambda step: (step == SAME, abs(step.size), -step.size))


def _sum(a: Step, b: Step) -> Step:
    if a.spacing == b.spacing == Spacing.FIXED:
        return _fixed(a.size + b.size, a.cause or b.cause)
    return _worst(a, b)


def _scaled(step: Step, factor: int, by: Node) -> Step:
    if step.spacing != Spacing.FIXED or factor == 1:
        return step
    return _fixed(step.size * factor, by)


def _product(node: Node, a: Step, b: Step, numbers: list[int | None]) -> Step:
    if SAME not in (a, b):
        return _worst(a, b, Step(Spacing.UNEVEN, cause=node))
    step, factor = (a, 1) if b == SAME else (b, 0)
    if (number := numbers[factor]) is not None:
        return _scaled(step, number, node)
    return _worst(step, Step(Spacing.RUN_TIME, cause=node.inputs[factor]))


def _quotient(step: Step, divisor: int | None) -> Step:
    if step.spacing == Spacing.FIXED:
        if not divisor:
            return SAME if abs(step.size) == 1 else _UNKNOWN
        return _fixed(int(step.size / divisor), step.cause)
    # Dividing may undo a stride, as when an image is resampled.
    return _UNKNOWN if step.spacing == Spacing.RUN_TIME else step


def _remainder(step: Step, modulus: int | None) -> Step:
    if not modulus:
        return step
    if abs(modulus) <= (_SMALL_TABLE if step.spacing == Spacing.SCATTERED else _FEW_POSITIONS):
        return _UNKNOWN
    return SAME if step.spacing == Spacing.FIXED and not step.size % modulus else step
