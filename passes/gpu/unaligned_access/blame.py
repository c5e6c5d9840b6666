"""Why an access is narrow: the fewest values whose alignment would widen it.

Nothing is guessed. The axis analysis is run again with each suspect taken to be aligned or not.
"""

from collections import defaultdict
from collections.abc import Hashable
from typing import NamedTuple

from tritonpipe.ir import PARAMETER, AxisAnalysis, Node, user_location
from tritonpipe.ir.gpu import ALIGNMENT, Access, relation

_DIVISIONS = ("arith.div", "arith.rem")
_LOSES_ALIGNMENT = ("arith.div", "arith.shr", "arith.andi", "arith.ori", "arith.xori")
_WRITTEN_NUMBERS = ("arith.constant", "tt.make_range")


class Blame(NamedTuple):
    width: int
    """What the access would have if all of `culprits` were aligned."""
    culprits: list[Node]
    """The kernel's arguments come first."""


def blame(access: Access, axes: AxisAnalysis) -> Blame | None:
    """None if no alignment would widen the access, as when its mask comes from data."""
    nodes = axes.sources(access.operands)

    def width(aligned: set[Node]) -> int:
        return access.provable_width(axes.assuming(aligned, nodes))

    suspects = _suspects(nodes, axes)
    culprits = set(suspects)
    best = width(culprits)
    if best <= access.provable_width(axes.facts):
        return None

    # Drop each suspect that is not needed, the least plausible first. Suspects from one line are
    # tried together, so that an unrolled loop does not add reruns.
    groups = defaultdict(set)
    for node in sorted(suspects, key=lambda node: _plausibility(node, axes)):
        groups[_group(node)].add(node)
    for group in groups.values():
        if width(culprits - group) >= best:
            culprits -= group
    return Blame(best, sorted(culprits, key=lambda node: (not node.is_argument, node.position)))


def _suspects(nodes: list[Node], axes: AxisAnalysis) -> list[Node]:
    reachable = [node for node in nodes if node in axes.facts]
    lengths = {node.inputs[1].origin for node in reachable if _makes_short_runs(node, axes)}
    return [node for node in reachable if _may_be_unaligned(node, axes) and node not in lengths]


def _makes_short_runs(node: Node, axes: AxisAnalysis) -> bool:
    """In `r % 3`, and under the mask `r < 1`, the runs really are that short."""
    if node.kind.startswith(_DIVISIONS):
        return 0 < _magnitude(node.inputs[1], axes) < ALIGNMENT
    is_bound = node.kind == "arith.cmpi" and relation(node) == "lt"
    return is_bound and _magnitude(node.inputs[1], axes) == 1


def _may_be_unaligned(node: Node, axes: AxisAnalysis) -> bool:
    if node.kind == "arith.cmpi":
        return _is_inclusive_bound(node)
    if not (node.type.is_pointer or node.type.element in ("i8", "i16", "i32", "i64")):
        return False
    if min(axes.facts[node].divisibility) >= ALIGNMENT:
        return False
    if node.kind == PARAMETER:
        return node.is_argument
    is_source = not axes.is_derived(node) or node.is_loaded or node.kind in _WRITTEN_NUMBERS
    return is_source or node.kind.startswith(_LOSES_ALIGNMENT) or axes.is_hinted(node)


def _is_inclusive_bound(comparison: Node) -> bool:
    """Whether it is `r <= n` or `r > n`, either way round, with one `n` for the whole block."""
    left_is_bound, right_is_bound = (
        not side.type.is_tensor or side.kind == "arith.constant"
        for side in (operand.origin for operand in comparison.inputs)
    )
    inclusive = ("le", "gt") if right_is_bound else ("ge", "lt")
    return left_is_bound != right_is_bound and relation(comparison) in inclusive


def _magnitude(node: Node, axes: AxisAnalysis) -> int:
    return abs(axes.facts[node].constant_value or 0)


def _plausibility(node: Node, axes: AxisAnalysis) -> tuple[int, int]:
    """Higher for what a user can more likely align: in `row * stride`, the stride."""
    if node.is_argument:
        return 4, node.position
    if node.kind in _WRITTEN_NUMBERS or node.kind == "arith.cmpi":
        return 3, _magnitude(node, axes)
    if node.kind == "tt.get_program_id":
        return 0, node.position
    return (1 if node.is_loaded else 2), node.position


def _group(node: Node) -> Hashable:
    """Equal for the copies of one operation that unrolling makes."""
    # Constants have lost their lines, and all arguments share one.
    if node.kind in (PARAMETER, "arith.constant"):
        return node
    return node.kind, user_location(node.op)
