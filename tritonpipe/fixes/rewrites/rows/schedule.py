"""Arranges a kernel's steps into passes. Nothing here is trusted: `checks` judges the result."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from tritonpipe.fixes.rewrites.rows.flow import Definitions
from tritonpipe.fixes.rewrites.rows.memory import Memory
from tritonpipe.fixes.rewrites.rows.steps import Item, Kind, Step, only, steps_in


class Policy(NamedTuple):
    """The choices that decide whether a load is repeated after a store."""

    stores_last: bool
    """Whether stores wait for the last pass of their block of statements."""
    accumulators_first: bool
    """Whether what a loop accumulates gets its pass before the loop's own."""


@dataclass
class _Open:
    """A block of statements that is being arranged."""

    parents: tuple[Step, ...]
    done: list[Item] = field(default_factory=list)
    sinks: list[Step] = field(default_factory=list)
    """The stores and reductions of the next pass."""
    waiting: list[Item] = field(default_factory=list)
    """What must come after that pass."""


class Scheduler:
    def __init__(
        self, body: list[Item], sources: dict[Step, Definitions], memory: Memory, policy: Policy
    ) -> None:
        self._body, self._sources, self._memory, self._policy = body, sources, memory, policy
        self._placed: set[Step] = set()
        self._early: dict[Step, int] = {}
        """For a store that was moved before a loop, that loop's position."""

    def arranged(self) -> list[Item]:
        return self._block(self._body, ())

    def _block(self, items: list[Item], parents: tuple[Step, ...]) -> list[Item]:
        block = _Open(parents)
        for at, item in enumerate(items):
            steps = steps_in([item])
            sinks = [step for step in steps if step.is_sink and step not in self._placed]
            rest = only([item], lambda step: step.kind is Kind.WHOLE)
            if sinks and item.step and item.blocks and not self._fits_a_pass(steps):
                self._close(block)
                if any(step.kind is Kind.LOOP for step in steps):
                    self._accumulators(block, item.step, items[at + 1 :])
                inner = (self._block(body, (*parents, item.step)) for body in item.blocks)
                block.done.append(Item(item.step, tuple(inner)))
            elif steps[0].kind is Kind.LOOP and sinks:
                self._add_sinks(block, sinks)
                self._accumulators(block, steps[0], items[at + 1 :])
                block.done += rest
            else:
                if steps[0].kind is Kind.LOOP and any(step.has_effect for step in steps):
                    self._accumulators(block, steps[0], items[at + 1 :])
                self._add_whole(block, rest)
                self._add_sinks(block, sinks)
        self._close(block)
        return block.done

    def _fits_a_pass(self, steps: list[Step]) -> bool:
        """Whether a branch or a loop goes inside a pass, rather than passes inside it."""
        if any(step.kind is Kind.REDUCTION or step.is_fence for step in steps):
            return False
        head = steps[0]
        if head.kind is Kind.LOOP:
            # A store needs lanes from an earlier trip.
            needed = self._needed([step for step in steps if step.is_sink], (*head.parents, head))
            return any(
                source and source.kind is Kind.LANES and source.order >= step.order
                for step in needed
                for sources in self._sources[step].values()
                for source in sources
            )
        return not any(
            step.kind is Kind.LOOP or (step.kind is Kind.WHOLE and step.has_effect)
            for step in steps
        )

    def _accumulators(self, block: _Open, loop: Step, later: list[Item]) -> None:
        """Closes a pass with the later stores that need what this loop accumulates."""
        for item in later if self._policy.accumulators_first else ():
            steps = steps_in([item])
            if any(step.is_fence or step.kind is Kind.REDUCTION for step in steps):
                break
            for sink in (step for step in steps if step.is_sink and step not in self._placed):
                if loop in self._needed([sink], block.parents):
                    self._early[sink] = loop.order
                    block.sinks.append(sink)
                    self._placed.add(sink)
        self._close(block)

    def _add_whole(self, block: _Open, items: list[Item]) -> None:
        steps = steps_in(items)
        pending = [*self._needed(block.sinks, block.parents), *steps_in(block.waiting)]
        if any(step.is_fence for step in steps):
            self._close(block)
            block.done += items
        elif self._depend(pending, steps):
            block.waiting += items
        else:
            block.done += items

    def _add_sinks(self, block: _Open, sinks: list[Step]) -> None:
        if not sinks:
            return
        needed = self._needed(sinks, block.parents)
        results = [step for step in block.sinks if step.writes]
        if self._depend([*results, *steps_in(block.waiting)], needed):
            stores = [step for step in block.sinks if not step.writes]
            held = self._policy.stores_last and not self._depend(
                self._needed(stores, block.parents), steps_in(block.waiting)
            )
            block.sinks = results if held else block.sinks
            self._close(block)
            block.sinks = stores if held else []
        together = [*self._needed(block.sinks, block.parents), *needed]
        if not all(
            self._memory.can_interleave(first, second)
            for store in block.sinks
            for first in store.accesses
            for step in together
            for second in step.accesses
            if first.writes and step.order > store.order
        ):
            self._close(block)
        block.sinks += sinks
        self._placed.update(sinks)

    def _depend(self, first: Iterable[Step], second: Iterable[Step]) -> bool:
        """Whether the order of two groups of steps may matter. Lanes are private to a pass."""

        def shared(step: Step) -> set[str]:
            return step.writes if step.kind not in (Kind.LANES, Kind.LOOP) else set()

        return any(
            shared(one) & (other.reads | shared(other))
            or shared(other) & one.reads
            or any(self._memory.conflict(a, b) for a in one.accesses for b in other.accesses)
            for one in first
            for other in second
        )

    def _close(self, block: _Open) -> None:
        if block.sinks:
            needed = self._needed(block.sinks, block.parents)
            body = only(self._body, needed.__contains__)
            block.done.append(Item(None, (_spliced(body, block.parents),)))
        block.done += block.waiting
        block.sinks, block.waiting = [], []

    def _needed(self, sinks: list[Step], parents: tuple[Step, ...]) -> set[Step]:
        """The sinks, and all that a pass inside `parents` must compute for them."""
        needed, size = set(sinks), -1
        moved_to = min((self._early[sink] for sink in sinks if sink in self._early), default=None)
        while size != len(needed):
            size = len(needed)
            needed |= {head for step in needed for head in step.parents if head not in parents}
            # What a loop or a branch at run time assigns is not visible outside it.
            scopes = {step for step in needed if step.kind is Kind.LOOP}
            scopes |= {step for step in needed if step.kind is Kind.BRANCH and not step.is_static}
            sources = (found for step in needed for found in self._sources[step].values())
            for source in [source for found in sources for source in found if source]:
                is_late = moved_to is not None and source.order > moved_to
                is_hidden = is_late or not scopes.isdisjoint(source.parents)
                if source.kind is Kind.LANES or (is_hidden and source.kind is Kind.WHOLE):
                    needed.add(source)
        return needed


def _spliced(items: list[Item], parents: tuple[Step, ...]) -> list[Item]:
    """Without the heads of the branches and loops that the pass is inside already."""
    return [
        inner
        for item in items
        for inner in (
            _spliced([nested for block in item.blocks for nested in block], parents)
            if item.step in parents
            else [item]
        )
    ]
