"""Judges an arrangement: every step must see the variables and the memory that it saw before."""

import ast
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from tritonpipe.fixes.edits.functions import Function
from tritonpipe.fixes.edits.source import Unfixable
from tritonpipe.fixes.rewrites.rows.flow import Definitions, Flow
from tritonpipe.fixes.rewrites.rows.memory import Memory
from tritonpipe.fixes.rewrites.rows.steps import Item, Kind, Step, placements, steps_in
from tritonpipe.fixes.rewrites.rows.values import UNKNOWN


class _Place(NamedTuple):
    position: int
    around: tuple[Item, ...]

    @property
    def enclosing_pass(self) -> Item | None:
        return next((item for item in self.around if item.step is None), None)


def require_same_values(
    function: Function, items: list[Item], old: dict[Step, Definitions]
) -> None:
    flow = Flow(items, function.parameters)
    places = {item: _Place(at, around) for at, (item, around) in enumerate(placements(items))}
    copies: dict[Step | None, list[_Place]] = {}
    for item, place in places.items():
        copies.setdefault(item.step, []).append(place)
    counts = Counter(steps_in(items))
    for step in old:
        if (step.is_sink or step.has_effect) and counts[step] != 1:
            reason = "this has an effect, and the passes would have to repeat it"
            raise Unfixable(reason, function.source.place(step.statement))
    for item, place in places.items():
        for name, sources in sorted(flow.sources(item).items()):
            assert item.step is not None
            sources -= _in_other_arms(item.step, sources - old[item.step][name])
            wrong = set(sources ^ old[item.step][name])
            for source in filter(None, sources):
                if not _keeps_order(source, copies[source], item.step, place):
                    wrong.add(source)
            wrong.update(_unfinished(name, sources, item.step, place, flow))
            if wrong:
                raise _changed(function, name, item.step, wrong)


def _in_other_arms(reader: Step, sources: frozenset[Step | None]) -> set[Step]:
    """A pass repeats a constexpr's branch, and takes the same arm again."""
    branches = [parent for parent in reader.parents if parent.is_static]
    steps = filter(None, sources)
    return {step for step in steps if any(one.separates(step, reader) for one in branches)}


def _keeps_order(source: Step, copies: list[_Place], reader: Step, place: _Place) -> bool:
    """Whether an assignment still comes on the same side of its reader, and in the same trip."""
    here = [copy for copy in copies if copy.enclosing_pass is place.enclosing_pass]
    outside = [copy for copy in copies if copy.enclosing_pass is None or source.is_sink]
    for copy in here or outside:
        loops = {step for step in source.parents if step.kind is Kind.LOOP} & set(reader.parents)
        shared = {item.step for item in copy.around if item in place.around}
        if (source.order < reader.order) != (copy.position < place.position) or loops - shared:
            return False
    return True


def _unfinished(
    name: str, sources: frozenset[Step | None], reader: Step, place: _Place, flow: Flow
) -> Iterator[Step]:
    """The steps of the reader's own pass that leave the variable with a value that is not final."""
    if (own := place.enclosing_pass) is None:
        return
    inside = steps_in([own])
    for step in (step for step in inside if name in step.writes):
        is_repeated = step in flow.before[own].get(name, ()) and not sources <= set(inside)
        if name not in reader.writes or not reader.is_sink if step.is_sink else is_repeated:
            yield step


def _changed(function: Function, name: str, reader: Step, wrong: set[Step | None]) -> Unfixable:
    steps = sorted(filter(None, wrong), key=lambda step: step.order)
    source = function.source
    if any(step.kind is Kind.LANES and step.order >= reader.order for step in steps):
        reason = f"`{name}` carries a whole block from one trip to the next, in a loop that reduces"
    elif any(step.is_sink for step in steps):
        reason = f"a later pass would need `{name}` as it was in each trip of this loop"
    elif any(step.kind is Kind.LANES for step in steps):
        reason = f"this needs `{name}` as a whole block"
    else:
        line = f" on line {steps[-1].statement.lineno}" if steps else ""
        reason = f"a later pass must repeat this, but `{name}` is changed{line}"
    return Unfixable(reason, source.place(reader.statement))


def require_same_memory(function: Function, items: list[Item], memory: Memory) -> None:
    if not (hazard := memory.hazard(items)):
        return
    first, second = hazard
    place = function.source.place(second.node)
    if sync := next((access for access in hazard if access.synchronizes), None):
        name = ast.unparse(sync.node).partition("(")[0]
        reason = f"other programs may write around this `{name}`, so no access can move past it"
        raise Unfixable(reason, function.source.place(sync.node))
    names = sorted((first.pointer.roots | second.pointer.roots) - {UNKNOWN})
    tensors = " and ".join(f"`{name}`" for name in names) or "memory"
    kinds = ["store" if access.writes else "load" for access in hazard]
    raise Unfixable(
        f"this {kinds[1]} and the {kinds[0]} on line {first.node.lineno} may overlap in {tensors}, "
        "and passes over sub-blocks would change their order",
        place,
    )
