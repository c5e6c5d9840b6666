"""How each operation's facts follow from its operands'.

These rules prove what Triton 3.9 proves and no more, since the point is to know what the compiler
will do. A sharper rule would promise vector accesses that it never emits.
"""

from collections.abc import Callable, Iterator
from functools import reduce
from math import gcd, prod

from tritonpipe.ir.axis.constants import relation
from tritonpipe.ir.axis.info import UNBOUNDED, Axis, AxisInfo
from tritonpipe.ir.integers import is_power_of_two, signed
from tritonpipe.ir.operations import constant
from tritonpipe.ir.value_flow import INDUCTION, MERGE, Node

Rule = Callable[..., AxisInfo]
"""Takes a node, then the facts about each of its inputs."""

RULES: dict[str, Rule] = {}


def _rule(*kinds: str) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        RULES.update(dict.fromkeys(kinds, rule))
        return rule

    return register


def _product(a: int, b: int) -> int:
    return min(a * b, UNBOUNDED)


def _pairs(node: Node, a: AxisInfo, b: AxisInfo) -> Iterator[tuple[int, Axis, Axis]]:
    """For each axis, its size and the two operands' facts along it."""
    return zip(node.type.shape, a.axes, b.axes, strict=True)


@_rule("arith.constant")
def _constant(node: Node) -> AxisInfo:
    number = constant(node.value)
    if isinstance(number, int):
        return AxisInfo.filled(node.type.shape, signed(number, node.type.bits))
    return AxisInfo.unknown(node.type.shape)


@_rule("tt.make_range")
def _range(node: Node) -> AxisInfo:
    start = node.op.attributes["start"].value
    # A range's start is an i32, and Triton gives its zero a divisibility of only 2**30.
    return AxisInfo((Axis(node.type.shape[0], gcd(start, 1 << 30)),))


@_rule("ub.poison")
def _poison(node: Node) -> AxisInfo:
    return AxisInfo((Axis(UNBOUNDED, UNBOUNDED, UNBOUNDED),) * len(node.type.shape))


@_rule(INDUCTION)
def _counter(node: Node, start: AxisInfo, step: AxisInfo) -> AxisInfo:
    return AxisInfo((Axis(divisibility=gcd(*start.divisibility, *step.divisibility)),))


@_rule(MERGE, "arith.minsi", "arith.minui", "arith.maxsi", "arith.maxui")
def _either(node: Node, *choices: AxisInfo) -> AxisInfo:
    return reduce(AxisInfo.join, choices) if choices else AxisInfo.unknown(node.type.shape)


@_rule("arith.extsi", "arith.extui", "arith.trunci", "ttg.convert_layout", "gluon.set_auto_layout")
def _unchanged(node: Node, source: AxisInfo) -> AxisInfo:
    return source


@_rule("builtin.unrealized_conversion_cast")
def _reinterpreted(node: Node, *sources: AxisInfo) -> AxisInfo:
    """Lowering packs a tensor into a struct, and unpacks it again."""
    fits = sources and (not node.type.is_tensor or len(sources[0].axes) == len(node.type.shape))
    return sources[0] if fits else AxisInfo.unknown(node.type.shape)


@_rule("tt.bitcast")
def _bitcast(node: Node, source: AxisInfo) -> AxisInfo:
    before = node.inputs[0].type.bytes
    if not node.type.is_pointer or before == node.type.bytes:
        return source if node.type.element[0] == "i" else AxisInfo(source.axes)
    return AxisInfo.of(
        Axis(1, a.divisibility if a.contiguity == 1 else gcd(a.divisibility, before), a.constancy)
        for a in source.axes
    )


@_rule("tt.splat")
def _splat(node: Node, scalar: AxisInfo) -> AxisInfo:
    axes = (Axis(1, scalar.axes[0].divisibility, size) for size in node.type.shape)
    return AxisInfo(tuple(axes), scalar.constant_value)


@_rule("tt.expand_dims")
def _expand_dims(node: Node, source: AxisInfo) -> AxisInfo:
    axes = list(source.axes)
    new = Axis(divisibility=gcd(*(axis.common_divisor for axis in axes)))
    axes.insert(node.op.attributes["axis"].value, new)
    return AxisInfo.of(axes, source.constant_value)


@_rule("tt.broadcast")
def _broadcast(node: Node, source: AxisInfo) -> AxisInfo:
    sizes = zip(source.axes, node.inputs[0].type.shape, node.type.shape, strict=True)
    axes = (Axis(1, axis.divisibility, new) if old == 1 else axis for axis, old, new in sizes)
    return AxisInfo.of(axes, source.constant_value)


@_rule("tt.trans")
def _transpose(node: Node, source: AxisInfo) -> AxisInfo:
    axes = (source.axes[index] for index in node.op.attributes["order"])
    return AxisInfo(tuple(axes), source.constant_value)


@_rule("tt.reshape")
def _reshape(node: Node, source: AxisInfo) -> AxisInfo:
    if source.constant_value is not None:
        return AxisInfo.filled(node.type.shape, source.constant_value)
    common = max(axis.common_divisor for axis in source.axes)
    old_shape = node.inputs[0].type.shape

    def reshaped(index: int, size: int) -> Axis:
        origin, skip = reshape_origin(node, index)
        old = source.axes[origin]
        if old.contiguity > 1:
            run = min(old.contiguity, size) if skip == 1 else 1
            divisibility = old.divisibility if run == old.contiguity else gcd(old.divisibility, run)
            return Axis(run, max(divisibility, common))
        equal = old.constancy
        while origin and source.axes[origin].constancy == old_shape[origin]:
            origin -= 1
            equal *= source.axes[origin].constancy
        return Axis(1, common, max(min(equal // skip, size), 1))

    return AxisInfo.of(reshaped(*axis) for axis in enumerate(node.type.shape))


def reshape_origin(reshape: Node, axis: int) -> tuple[int, int]:
    """The source's axis that a step along `axis` moves along, and by how many elements."""
    skip = prod(reshape.type.shape[axis + 1 :])
    old_shape = reshape.inputs[0].type.shape
    origin = len(old_shape) - 1
    while origin and skip >= old_shape[origin]:
        skip //= old_shape[origin]
        origin -= 1
    return origin, skip


@_rule("tt.load")
def _load(node: Node, pointer: AxisInfo, *rest: AxisInfo) -> AxisInfo:
    if len(pointer.axes) != len(node.type.shape):
        return AxisInfo.unknown(node.type.shape)
    mask = rest[0] if rest else pointer
    return AxisInfo.of(
        Axis(constancy=gcd(a.constancy, b.constancy)) for _, a, b in _pairs(node, pointer, mask)
    )


def add_axes(a: Axis, b: Axis, scale: int = 1) -> Axis:
    """`a + b`, where `b` is first multiplied by `scale`, as a pointer's offset is."""
    run = max(gcd(a.contiguity, b.constancy), gcd(a.constancy, b.contiguity))
    divisibility = gcd(a.divisibility, _product(b.divisibility, scale))
    if min(a.contiguity, b.contiguity) > 1:
        divisibility = gcd(divisibility, 2)
    elif max(a.contiguity, b.contiguity) > 1:
        divisibility = gcd(divisibility, run * scale)
    return Axis(run, divisibility, gcd(a.constancy, b.constancy))


@_rule("arith.addi", "tt.addptr")
def _add(node: Node, left: AxisInfo, right: AxisInfo) -> AxisInfo:
    scale = node.type.bytes if node.type.is_pointer else 1
    return AxisInfo.of(add_axes(a, b, scale) for _, a, b in _pairs(node, left, right))


@_rule("arith.subi")
def _subtract(node: Node, left: AxisInfo, right: AxisInfo) -> AxisInfo:
    def difference(a: Axis, b: Axis) -> Axis:
        run = gcd(a.contiguity, b.constancy)
        divisibility = gcd(a.divisibility, b.divisibility)
        if a.contiguity != b.contiguity:
            divisibility = gcd(divisibility, 2 if min(a.contiguity, b.contiguity) > 1 else run)
        return Axis(run, divisibility, gcd(a.constancy, b.constancy))

    return AxisInfo.of(map(difference, left.axes, right.axes))


@_rule("arith.muli")
def _multiply(node: Node, left: AxisInfo, right: AxisInfo) -> AxisInfo:
    if 1 in (left.constant_value, right.constant_value):
        return right if left.constant_value == 1 else left
    return AxisInfo.of(
        Axis(1, _product(a.common_divisor, b.common_divisor), gcd(a.constancy, b.constancy))
        for _, a, b in _pairs(node, left, right)
    )


def _unbroken(size: int, a: Axis, b: Axis) -> int:
    """How many neighbours in `a` are sure to lie between the same two multiples of `b`."""
    whole = a.contiguity == b.constancy == size
    return gcd(a.contiguity, a.divisibility, b.divisibility) if whole else 1


@_rule("arith.divsi", "arith.divui")
def _divide(node: Node, left: AxisInfo, right: AxisInfo) -> AxisInfo:
    if right.constant_value == 1:
        return left
    divisor = abs(right.constant_value or 0)
    exact = is_power_of_two(divisor)

    def quotient(size: int, a: Axis, b: Axis) -> Axis:
        divisibility = max(a.common_divisor // divisor, 1) if exact else 1
        if left.constant_value == 0:
            divisibility = UNBOUNDED
        return Axis(1, divisibility, max(gcd(a.constancy, b.constancy), _unbroken(size, a, b)))

    return AxisInfo.of(quotient(*axis) for axis in _pairs(node, left, right))


@_rule("arith.remsi", "arith.remui")
def _remainder(node: Node, left: AxisInfo, right: AxisInfo) -> AxisInfo:
    def remainder(size: int, a: Axis, b: Axis) -> Axis:
        run = _unbroken(size, a, b)
        divisibility = gcd(a.divisibility, b.divisibility)
        if max(a.contiguity, b.contiguity) > run:
            divisibility = gcd(divisibility, run)
        return Axis(run, divisibility, gcd(a.constancy, b.constancy))

    return AxisInfo.of(remainder(*axis) for axis in _pairs(node, left, right))


@_rule("arith.shli", "arith.shrsi", "arith.shrui")
def _shift(node: Node, left: AxisInfo, right: AxisInfo) -> AxisInfo:
    amount = right.constant_value
    if amount == 0:
        return left

    def shifted(divisor: int) -> int:
        if amount is None:
            return divisor if node.kind == "arith.shli" else 1
        if not 0 < amount < node.type.bits:
            return 1
        if node.kind == "arith.shli":
            return _product(divisor, 1 << amount)
        return max(divisor >> amount, 1)

    return AxisInfo.of(
        Axis(1, shifted(a.common_divisor), gcd(a.constancy, b.constancy))
        for _, a, b in _pairs(node, left, right)
    )


@_rule("arith.andi", "arith.ori", "arith.xori")
def _bitwise(node: Node, left: AxisInfo, right: AxisInfo) -> AxisInfo:
    pairs = _pairs(node, left, right)
    return AxisInfo(tuple(Axis(constancy=gcd(a.constancy, b.constancy)) for _, a, b in pairs))


@_rule("arith.cmpi")
def _compare(node: Node, left: AxisInfo, right: AxisInfo) -> AxisInfo:
    # `run < bound` flips at the bound, but `run <= bound` flips one past it.
    test = relation(node)
    if test in ("gt", "le"):
        left, right = right, left

    def compared(size: int, run: Axis, bound: Axis) -> Axis:
        equal = gcd(run.constancy, bound.constancy)
        if test not in ("eq", "ne") and bound.constancy == size:
            equal = max(equal, gcd(run.contiguity, run.divisibility, bound.divisibility))
        return Axis(constancy=equal)

    return AxisInfo(tuple(compared(*axis) for axis in _pairs(node, left, right)))


@_rule("arith.select")
def _select(node: Node, condition: AxisInfo, left: AxisInfo, right: AxisInfo) -> AxisInfo:
    if condition.constant_value is not None:
        return left if condition.constant_value else right
    either = left.join(right)
    if not node.inputs[0].type.is_tensor or either.constant_value is not None:
        return either

    def selected(axis: Axis, choice: Axis) -> Axis:
        run = gcd(axis.contiguity, choice.constancy)
        return Axis(run, gcd(axis.divisibility, run), gcd(axis.constancy, choice.constancy))

    return AxisInfo.of(map(selected, either.axes, condition.axes))
