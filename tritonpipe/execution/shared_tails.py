"""Lets a job take all its remaining results from an earlier one, in one step.

Most jobs of a large sweep reach the IR of another after a few stages. From there on their results
are the same, provided that they agree on every fact which the later stages read.

A route can be cut at each of its meeting points. The stages before the cut are a job's head, and
those after it are its tail.
"""

from collections import defaultdict
from collections.abc import Hashable
from typing import NamedTuple

from tritonpipe.execution.job_run import JobRun
from tritonpipe.model.result import StageResult
from tritonpipe.store.records import Names, Record

_MOST_HEADS = 4096


class _Tail(NamedTuple):
    results: dict[str, StageResult]
    records: dict[str, Record]


class SharedTails:
    def __init__(self) -> None:
        self._tails: dict[Hashable, dict[Names, dict[bytes, _Tail]]] = {}
        """By what the first stages made, the facts that the rest read, and their values."""
        self._keys: set[str] = set()
        """Of the results of the jobs that those tails are from."""

    def offer(self, run: JobRun) -> None:
        """Takes a finished job."""
        if run.took_tail or any(result.status == "stale" for result in run.results.values()):
            return
        if len(self._tails) > _MOST_HEADS:
            self._tails.clear()
            self._keys.clear()
        self._keys.update(result.key for result in run.results.values())
        route = run.planned.route
        for length in route.meeting_points:
            names = route.names[length:]
            if not set(names).isdisjoint(run.ran):
                continue  # For another job that stage is `cached`, or has to be tried again.
            records = {name: run.records[name] for name in names if name in run.records}
            read = tuple(sorted({fact for record in records.values() for fact in record.reads}))
            tail = _Tail({name: run.results[name] for name in names}, records)
            by_facts = self._tails.setdefault(_head(run, length), defaultdict(dict))
            by_facts[read][run.keys.packed_facts(read)] = tail

    def complete(self, run: JobRun) -> bool:
        """Settles the job's remaining stages, if an earlier job has the same."""
        length, points = len(run.results), run.planned.route.meeting_points
        if run.running or length not in points:
            return False
        # A job that has so far been the same as another most often parts from it in the next stage.
        if length < max(points) and next(reversed(run.results.values())).key in self._keys:
            return False
        for read, tails in self._tails.get(_head(run, length), {}).items():
            if tail := tails.get(run.keys.packed_facts(read)):
                run.take_tail(tail.results, tail.records)
                return True
        return False


def _head(run: JobRun, length: int) -> Hashable:
    """What the first stages hand on. It matches nothing unless they are the settled ones."""
    route = run.planned.route
    return route, *map(run.published.get, route.names[:length])
