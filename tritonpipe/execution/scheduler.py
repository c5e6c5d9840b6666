"""Walks each job through its stages, running only those whose result the store lacks."""

from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import Any

from tritonpipe.execution.executor import Executor, Needs
from tritonpipe.execution.job_run import JobRun
from tritonpipe.graph.action import Action
from tritonpipe.graph.keys import Ingredients, what_changed
from tritonpipe.graph.plan import Plan
from tritonpipe.model.digest import digest
from tritonpipe.model.task import Answer
from tritonpipe.store.records import Record, Records, facts_read
from tritonpipe.store.store import Store

# Enough to keep workers busy, and few enough that the first jobs finish early.
_COMPILES_PER_SLOT = 3
_TASKS_PER_SLOT = 50


@dataclass
class _Flight:
    """A task that is running, and the other jobs that its result may serve."""

    key: object
    run: JobRun
    action: Action
    ingredients: Ingredients
    reason: str
    waiting: list[tuple[JobRun, Action]] = field(default_factory=list)


class Scheduler:
    """Runs one plan. With no executor it is a dry run: what would run is marked `stale`."""

    def __init__(self, plan: Plan, store: Store, executor: Executor | None) -> None:
        self._plan = plan
        self._store = store
        self._executor = executor
        self._records = Records(store)
        self._flights: dict[object, _Flight] = {}
        self._compiles_in_flight = 0
        self._landed: SimpleQueue[tuple[_Flight, Future[Answer]]] = SimpleQueue()
        self._made_now: set[str] = set()
        self._unshared: set[object] = set()
        self._kinds: dict[int, str] = {}

    def finished_runs(self) -> Iterator[JobRun]:
        """Yields each job as its last stage settles."""
        for position, planned in enumerate(self._plan.jobs):
            yield from self._advance(JobRun(position, planned, self._store))
            while self._is_full():
                yield from self._land()
        while self._flights:
            yield from self._land()

    def _is_full(self) -> bool:
        slots = self._executor.slots if self._executor else 1
        return (
            self._compiles_in_flight >= slots * _COMPILES_PER_SLOT
            or len(self._flights) >= slots * _TASKS_PER_SLOT
        )

    def _advance(self, run: JobRun) -> Iterator[JobRun]:
        for action in run.ready():
            if not run.settles_without_running(action):
                self._look_up_or_start(run, action)
        if run.finished:
            if self._executor:
                run.save_history()
            yield run

    def _look_up_or_start(self, run: JobRun, action: Action) -> None:
        ingredients = run.ingredients(action)
        kind, base, facts = self._kind(action), digest(ingredients), run.keys.facts(action)
        record = self._records.find(kind, base, facts)
        made_now = record is not None and record.key in self._made_now
        if record and (made_now or not action.forced):
            run.settle(action, "cached", "shared with another job" if made_now else "", record)
        elif self._executor is None:
            run.settle(action, "stale", self._reason(run, action, ingredients))
        else:
            run.in_flight.add(action.name)
            key = self._flight_key(kind, base, facts)
            if key in self._flights:
                self._flights[key].waiting.append((run, action))
            else:
                reason = self._reason(run, action, ingredients)
                self._start(_Flight(key, run, action, ingredients, reason), self._executor)

    def _kind(self, action: Action) -> str:
        if id(action) not in self._kinds:
            self._kinds[id(action)] = digest(action.identity)
        return self._kinds[id(action)]

    def _flight_key(self, kind: str, base: str, facts: Mapping[str, Any]) -> object:
        """Tasks that agree on every fact that this kind of stage has read will likely agree.

        It is only a guess: those who wait look the result up under their own keys afterwards.
        """
        names = {name for names in self._records.read_sets(kind) for name in names}
        key = digest(base, facts_read(facts, names))
        return object() if key in self._unshared else key

    def _start(self, flight: _Flight, executor: Executor) -> None:
        run, action = flight.run, flight.action
        task = run.keys.task(action, run.inputs(action))
        self._flights[flight.key] = flight
        self._compiles_in_flight += bool(action.toolchains)
        future = executor.submit(Needs(action.toolchains, run.planned.env), task)
        future.add_done_callback(lambda done: self._landed.put((flight, done)))

    def _land(self) -> Iterator[JobRun]:
        flight, future = self._landed.get()
        del self._flights[flight.key]
        self._compiles_in_flight -= bool(flight.action.toolchains)
        run, action, answer = flight.run, flight.action, future.result()
        facts = run.keys.facts(action)
        record = self._records.add(self._kind(action), flight.ingredients, facts, answer)
        self._made_now.add(record.key)
        if not answer.repeatable:
            # Or those who wait would time out one after another.
            self._unshared.add(flight.key)
        run.settle(action, "ran", flight.reason, record)
        for waiter, its_action in flight.waiting:
            waiter.in_flight.remove(its_action.name)
        for each in dict.fromkeys([run, *(waiter for waiter, _ in flight.waiting)]):
            yield from self._advance(each)

    def _reason(self, run: JobRun, action: Action, ingredients: Ingredients) -> str:
        if action.forced:
            return "forced by --from"
        key = run.history.get(action.name)
        if key is None:
            return "first run"
        before: Record | None = self._records.get(key)
        if before is None:
            return "its last result is not in the cache"
        now = ingredients | facts_read(run.keys.facts(action), before.reads)
        changed = what_changed(before.ingredients | before.reads, now, action)
        return changed or "its cached result is damaged"
