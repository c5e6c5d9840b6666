"""Rewrites a kernel that needs its whole block at once into passes over sub-blocks."""

from collections.abc import Sequence
from dataclasses import dataclass

from tritonpipe.fixes.edits.functions import Function
from tritonpipe.fixes.edits.source import Edit, Unfixable
from tritonpipe.fixes.edits.workspace import Workspace
from tritonpipe.fixes.rewrites.rows.cap import Cap, cap_for
from tritonpipe.fixes.rewrites.rows.checks import require_same_memory, require_same_values
from tritonpipe.fixes.rewrites.rows.expressions import BlockFacts
from tritonpipe.fixes.rewrites.rows.flow import Definitions, Flow
from tritonpipe.fixes.rewrites.rows.inlining import inlined
from tritonpipe.fixes.rewrites.rows.memory import Memory
from tritonpipe.fixes.rewrites.rows.reader import read
from tritonpipe.fixes.rewrites.rows.schedule import Policy, Scheduler
from tritonpipe.fixes.rewrites.rows.steps import Item, Kind, Step, only, placements, steps_in, walk
from tritonpipe.fixes.rewrites.rows.writer import Writer
from tritonpipe.model.kernel import Job

# The first repeats no load after a store, so it also suits in-place calls that were not seen.
_POLICIES = (Policy(True, True), Policy(False, True), Policy(True, False), Policy(False, False))


@dataclass(frozen=True)
class _Inlined:
    """Passes of a kernel whose calls were written out first."""

    original: Function
    function: Function
    writer: Writer

    def summary(self, size: int) -> str:
        return self.writer.summary(size)

    def edits(self, size: int) -> list[Edit]:
        return [self.original.replaced_by(self.function.edited(self.writer.edits(size)))]


def split(
    workspace: Workspace, function: Function, block: str, jobs: Sequence[Job]
) -> Cap | Writer | _Inlined:
    """Raises `Unfixable` unless the passes compute the same. `jobs` are all its launches."""
    try:
        found, items = _arranged(workspace, function, block, jobs)
    except Unfixable:
        if (longer := inlined(workspace, function)) is function:
            raise
        return _Inlined(
            function, longer, Writer(longer, *_arranged(workspace, longer, block, jobs))
        )
    return cap_for(function, found, items) or Writer(function, found, items)


def _arranged(
    workspace: Workspace, function: Function, block: str, jobs: Sequence[Job]
) -> tuple[BlockFacts, list[Item]]:
    body, found = read(workspace, function, block, jobs)
    if found.size is None or not any(step.is_sink for step in steps_in(body)):
        raise Unfixable(
            f"no store or reduction uses a range of {block} elements",
            function.source.place(function.node),
        )
    flow = Flow(body, function.parameters)
    sources = {item.step: flow.sources(item) for item in walk(body) if item.step}
    _defer_defaults(sources)
    memory = Memory([launch for job in jobs for launch in job.launches], found.size)
    refusals = []
    for policy in _POLICIES:
        items = Scheduler(body, sources, memory, policy).arranged()
        items = _without_dead_steps(function, items, sources)
        try:
            require_same_values(function, items, sources)
            require_same_memory(function, items, memory)
        except Unfixable as refusal:
            refusals.append(refusal)
            continue
        return found, items
    raise refusals[0]


def _defer_defaults(sources: dict[Step, Definitions]) -> None:
    """In `w = 1.0` and then `if AFFINE: w = tl.load(...)`, both assignments go into the pass."""
    for steps in (found for reads in sources.values() for found in reads.values()):
        if any(step and step.kind is Kind.LANES for step in steps):
            for step in filter(None, steps):
                if step.kind is Kind.WHOLE and not step.has_effect:
                    step.kind = Kind.LANES


def _without_dead_steps(
    function: Function, items: list[Item], old: dict[Step, Definitions]
) -> list[Item]:
    """Drops the assignments outside the passes that only the passes' own copies now serve."""
    was_read = {step for reads in old.values() for steps in reads.values() for step in steps}
    flow = Flow(items, function.parameters)
    needs: dict[Step | None, set[Step | None]] = {}
    live: set[Step | None] = set()
    for item, around in placements(items):
        read = {step for steps in flow.sources(item).values() for step in steps}
        if own := [outer for outer in around if outer.step is None]:
            live |= read - set(steps_in(own)) | {
                outer.step for outer in around[: around.index(own[0])]
            }
        elif step := item.step:
            needs[step] = read | set(step.parents)
            if step.has_effect or not (item.blocks or step in was_read):
                live.add(step)
    while unseen := {other for step in live for other in needs.get(step, ())} - live:
        live |= unseen
    return only(items, live.__contains__)
