"""Which assignments each step's variables may come from."""

import ast
from collections.abc import Iterable

from tritonpipe.fixes.rewrites.rows.steps import Item, Kind, Step, steps_in

Definitions = dict[str, frozenset[Step | None]]
"""By variable. None stands for the parameter."""


class Flow:
    """What a pass assigns stays inside it, except for the results of its reductions."""

    def __init__(self, items: list[Item], parameters: Iterable[str]) -> None:
        self.before: dict[Item, Definitions] = {}
        self._block(items, {name: frozenset({None}) for name in parameters})

    def sources(self, item: Item) -> Definitions:
        reads = item.step.reads if item.step else ()
        return {name: self.before[item].get(name, frozenset()) for name in reads}

    def _block(self, items: list[Item], known: Definitions) -> Definitions:
        for item in items:
            self.before[item] = known
            known = self._after(item, known)
        return known

    def _after(self, item: Item, known: Definitions) -> Definitions:
        step = item.step
        if step is None:
            inner = self._block(item.blocks[0], known)
            sinks = (step for step in steps_in([item]) if step.is_sink)
            return known | {name: inner[name] for sink in sinks for name in sink.writes}
        own: Definitions = {name: frozenset({step}) for name in step.writes}
        if step.kind is Kind.BRANCH:
            outcomes = [(block, self._block(block, known)) for block in item.blocks]
            return _merged(*(outcome for block, outcome in outcomes if not _returns(block)))
        if step.kind is not Kind.LOOP:
            return known | own
        while True:
            last = self._block(item.blocks[0], known | own)
            # Only an unrolled loop lets its own variables out.
            carried = {name: last[name] for name in last if step.is_static or name in known}
            if (merged := _merged(known, carried)) == known:
                break
            known = merged
        if isinstance(step.statement, ast.While):
            self.before[item] = known
        return known


def _returns(block: list[Item]) -> bool:
    return bool(block and block[-1].step and isinstance(block[-1].step.statement, ast.Return))


def _merged(*outcomes: Definitions) -> Definitions:
    merged: Definitions = {}
    for outcome in outcomes:
        for name, steps in outcome.items():
            merged[name] = merged.get(name, steps) | steps
    return merged
