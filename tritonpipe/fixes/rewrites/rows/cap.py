"""A kernel that already loops over its row needs no inner loop, only a smaller step.

Passes inside `for i in range(0, n, BLOCK)` visit the same elements as a smaller step does, and then
some sub-blocks wholly past `n`. The two are the same if those do nothing.
"""

import ast
from dataclasses import dataclass

from tritonpipe.fixes.analysis.polynomial import Polynomial
from tritonpipe.fixes.edits.functions import Function
from tritonpipe.fixes.edits.source import Edit
from tritonpipe.fixes.edits.sub_blocks import SubBlocks
from tritonpipe.fixes.rewrites.rows.expressions import BlockFacts
from tritonpipe.fixes.rewrites.rows.steps import Item, Step, placements, steps_in
from tritonpipe.fixes.rewrites.rows.values import LANE


@dataclass(frozen=True)
class Cap:
    function: Function
    found: BlockFacts
    strides: list[ast.expr]

    def summary(self, size: int) -> str:
        return f"cap the step of the loop over {self.found.block} at {size}"

    def edits(self, size: int) -> list[Edit]:
        loop, source = SubBlocks.named(self.found.block, self.function), self.function.source
        lengths = (source.replace(node, loop.size) for node in (*self.found.sizes, *self.strides))
        return [self.function.prepend(loop.definition(self.function, size)), *lengths]


def cap_for(function: Function, found: BlockFacts, items: list[Item]) -> Cap | None:
    """`items` is an arrangement that has passed its checks."""
    strides, indices, counters = [], set(), set()
    for item, around in placements(items):
        if item.step:
            continue
        match around[-1:]:
            case [Item(Step(ast.For(target, ast.Call(_, [_, stop, stride]))), ([_],))] if (
                found.values[stride].number == found.size
            ):
                counter = found.values[target].number
                end = found.values[stop].number - counter
                if not all(_is_idle_past(step, end, found) for step in steps_in([item])):
                    return None
                strides.append(stride)
                counters.add(counter)
                indices.add(counter + Polynomial.of(LANE))
            case _:
                return None
    # The counter and the range may only be used as their sum, which a smaller step keeps.
    for node, value in found.values.items():
        if value.number in (Polynomial.of(LANE), *counters):
            user = function.source.parents[node]
            is_summed = user in found.values and found.values[user].number in indices
            if not (is_summed or isinstance(user, ast.Assign | ast.For)):
                return None
    is_plain = found.block in function.parameters and all(
        isinstance(function.source.parents[size], ast.Call) for size in found.sizes
    )
    return Cap(function, found, strides) if is_plain else None


def _is_idle_past(step: Step, end: Polynomial, found: BlockFacts) -> bool:
    """Whether the lanes from `end` on touch no memory and add nothing to a sum."""
    if not all(access.mask and end in access.mask.bounds for access in step.accesses):
        return False
    match step.statement:
        case ast.AugAssign(_, _, ast.Call(_, [summed, *_])) if step.is_sink and not step.reduction:
            return summed in found.values and end in found.values[summed].zero_from
    return not step.is_sink or step.has_effect
