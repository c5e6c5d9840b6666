"""Walks each job through its stages, running only those whose result the store lacks."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any

from msgspec import Struct

from tritonpipe.execution.executor import Executor
from tritonpipe.execution.history import History
from tritonpipe.execution.job_run import JobRun
from tritonpipe.execution.shared_tails import SharedTails
from tritonpipe.graph.action import Action
from tritonpipe.graph.ingredients import Ingredients, changes_in_words, what_changed
from tritonpipe.graph.keys import JobKeys, Recipe, SharedRecipes
from tritonpipe.graph.plan import PlannedJob
from tritonpipe.model.location import display_path
from tritonpipe.store.records import Records, facts_read, hashed, result_key
from tritonpipe.store.store import Store
from tritonpipe.toolchains.task import Task
from tritonpipe.worker.rpc.messages import Answer

# Enough to keep workers busy, and few enough that the first jobs finish early.
_COMPILES_PER_SLOT = 3
_TASKS_PER_SLOT = 50


class _RunningTask(Struct):
    """A task, and the other jobs that its result may serve."""

    key: object
    run: JobRun
    action: Action
    recipe: Recipe
    reason: str
    waiting: list[tuple[JobRun, Action]] = []

    def task(self) -> Task[None]:
        return self.run.keys.task(self.action, self.run.inputs(self.action))


_Finished = tuple[list[_RunningTask], Future[list[Answer[None]]]]


class Scheduler:
    """Runs some jobs. With no executor it is a dry run: what would run is marked `stale`."""

    def __init__(
        self,
        jobs: Sequence[PlannedJob],
        store: Store,
        executor: Executor | None,
        ran_early: Mapping[str, str] | None = None,
    ) -> None:
        self._jobs = jobs
        self._ran_early = dict(ran_early or {})
        self._store = store
        self._executor = executor
        self._records = Records(store)
        self._history = History(store)
        self._tails = SharedTails()
        self._recipes: SharedRecipes = {}
        self._running: dict[object, _RunningTask] = {}
        self._running_compiles = 0
        self._held_passes: list[_RunningTask] = []
        """These go to a worker together: handing over each alone would cost more than most do."""
        self._finished: SimpleQueue[_Finished] = SimpleQueue()
        self._made_now: set[str] = set()
        self._unshared: set[object] = set()

    def finished_runs(self) -> Iterator[JobRun]:
        """Yields each job as its last stage settles."""
        try:
            for position, planned in enumerate(self._jobs):
                keys = JobKeys(planned, self._recipes)
                yield from self._advance(JobRun(position, planned, self._store, keys))
                while self._is_full():
                    yield from self._finish_next()
            while self._running:
                yield from self._finish_next()
        finally:
            self._history.save()

    def _is_full(self) -> bool:
        slots = self._executor.slots if self._executor else 1
        return (
            self._running_compiles >= slots * _COMPILES_PER_SLOT
            or len(self._running) >= slots * _TASKS_PER_SLOT
        )

    def _advance(self, run: JobRun) -> Iterator[JobRun]:
        for action in run.ready():
            if not run.settles_without_running(action):
                self._look_up_or_start(run, action)
            if self._tails.complete(run):
                break
        if self._held_passes and self._executor:
            self._submit(self._held_passes, self._executor)
            self._held_passes = []
        if run.finished:
            self._tails.offer(run)
            if self._executor:
                self._history.note(run.planned, run.records)
            yield run

    def _look_up_or_start(self, run: JobRun, action: Action) -> None:
        recipe, facts = run.recipe(action), run.keys.facts(action)
        record = self._records.find(action.identity, recipe.digest, facts)
        made_now = record is not None and record.key in self._made_now
        if record and record.key in self._ran_early:
            self._made_now.add(record.key)
            run.settle(action, "ran", self._ran_early.pop(record.key), record)
        elif record and (made_now or not action.forced):
            run.settle(action, "cached", "shared with another job" if made_now else "", record)
        elif self._executor is None:
            run.settle(action, "stale", self._reason(run, action, recipe.ingredients))
        else:
            run.running.add(action.name)
            key = self._likely_key(action, recipe, facts)
            if key in self._running:
                self._running[key].waiting.append((run, action))
            else:
                reason = self._reason(run, action, recipe.ingredients)
                self._start(_RunningTask(key, run, action, recipe, reason), self._executor)

    def _likely_key(self, action: Action, recipe: Recipe, facts: Mapping[str, Any]) -> object:
        """Tasks that agree on every fact that this action has read before will likely agree.

        It is only a guess: the waiting jobs look the result up under their own keys afterwards.
        """
        names = {name for names in self._records.read_sets(action.identity) for name in names}
        key = result_key(recipe.digest, facts, names)
        return object() if key in self._unshared else key

    def _start(self, running: _RunningTask, executor: Executor) -> None:
        self._running[running.key] = running
        self._running_compiles += bool(running.action.toolchains)
        if running.action.only_reports:
            self._held_passes.append(running)
        else:
            self._submit([running], executor)

    def _submit(self, tasks: list[_RunningTask], executor: Executor) -> None:
        future = executor.submit([running.task() for running in tasks])
        future.add_done_callback(lambda done: self._finished.put((tasks, done)))

    def _finish_next(self) -> Iterator[JobRun]:
        tasks, future = self._finished.get()
        affected: list[JobRun] = []
        for finished, answer in zip(tasks, future.result(), strict=True):
            self._record(finished, answer)
            affected += (finished.run, *(waiter for waiter, _ in finished.waiting))
        for run in dict.fromkeys(affected):
            yield from self._advance(run)

    def _record(self, finished: _RunningTask, answer: Answer[None]) -> None:
        run, action = finished.run, finished.action
        del self._running[finished.key]
        self._running_compiles -= bool(action.toolchains)
        facts = run.keys.facts(action)
        record = self._records.add(action.identity, finished.recipe.ingredients, facts, answer)
        self._made_now.add(record.key)
        if not answer.repeatable:
            # Do not share a time-out: each waiting job would retry it in turn.
            self._unshared.add(finished.key)
        run.settle(action, "ran", finished.reason, record)
        for waiter, its_action in finished.waiting:
            waiter.running.remove(its_action.name)

    def _reason(self, run: JobRun, action: Action, ingredients: Ingredients) -> str:
        if action.forced:
            return "forced by --from"
        if (key := self._history.of(run.planned).get(action.name)) is None:
            return "first run"
        if (before := self._records.get(key)) is None:
            return "its last result is not in the cache"
        now = ingredients | hashed(facts_read(run.keys.facts(action), before.reads))
        looked_at = before.dependencies.changed() if before.dependencies else []
        return (
            what_changed(before.ingredients | before.reads, now, action.needs)
            or changes_in_words(list(map(display_path, looked_at)))
            or "its cached result is damaged"
        )
