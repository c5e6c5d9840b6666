"""One job on its way through its stages."""

from collections.abc import Callable, Iterator
from functools import cached_property

from tritonpipe.graph.action import Action
from tritonpipe.graph.ingredients import Ingredients
from tritonpipe.graph.keys import JobKeys
from tritonpipe.graph.plan import PlannedJob
from tritonpipe.model.errors import TritonpipeError
from tritonpipe.model.result import NOTHING_FAILED, StageResult, StageStatus
from tritonpipe.store.records import Record
from tritonpipe.store.store import Blob, Store
from tritonpipe.worker.analyze.messages import RunPass
from tritonpipe.worker.rpc.messages import File, Input


class JobRun:
    def __init__(self, position: int, planned: PlannedJob, store: Store) -> None:
        self.position = position
        self.planned = planned
        self.keys = JobKeys(planned)
        self.results: dict[str, StageResult] = {}
        self.records: dict[str, Record] = {}
        self.running: set[str] = set()
        self.ran: list[str] = []
        self._store = store

    @property
    def finished(self) -> bool:
        return len(self.results) == len(self.planned.route.actions)

    @cached_property
    def history(self) -> dict[str, str]:
        """The key of each stage's result when this job last ran, from which reasons are told."""
        return self._store.load("history", self.planned.history_key, dict[str, str]) or {}

    def save_history(self) -> None:
        latest = self.history | {name: record.key for name, record in self.records.items()}
        if latest != self.history:
            self._store.save("history", self.planned.history_key, latest)

    def ready(self) -> Iterator[Action]:
        """The actions whose inputs are settled, including by what the caller settles meanwhile."""
        settled = self.results
        for action in self.planned.route.actions:
            is_open = action.name not in settled and action.name not in self.running
            if is_open and all(map(settled.__contains__, action.needs)):
                yield action

    def settle(
        self, action: Action, status: StageStatus, reason: str, record: Record | None = None
    ) -> None:
        self.running.discard(action.name)
        failure = record.failure if record else None
        if failure and status == "cached":
            reason = reason or "cached: it was refused before"
        if status == "ran":
            self.ran.append(action.name)
        if record:
            self.records[action.name] = record
        self.results[action.name] = StageResult(
            name=action.name,
            needs=action.needs,
            kind=action.produces.name if action.produces else None,
            status="failed" if failure else status,
            reason=reason,
            outcome=record.outcome if record else "",
            seconds=record.seconds if record else 0,
            files={role: self._store.path(blob) for role, blob in record.files.items()}
            if record
            else {},
            failure=failure,
        )

    def settles_without_running(self, action: Action) -> bool:
        """Settles an action that is skipped, or that in a dry run follows a stale one."""
        needs = [self.results[name] for name in action.needs]
        stale = next((need.name for need in needs if need.status == "stale"), None)
        if reason := action.skip or (not stale and _why_not(action, needs)):
            self.settle(action, "skipped", reason)
        elif stale and action.runs_when == "failed":
            self.settle(action, "skipped", NOTHING_FAILED)
        elif stale:
            self.settle(action, "stale", f"{stale} may change")
        return action.name in self.results

    def ingredients(self, action: Action) -> Ingredients:
        return self.keys.ingredients(action, list(map(self._published, action.needs)))

    def inputs(self, action: Action) -> tuple[Input, ...]:
        if action.given:
            return (action.given,)
        # Copying every artifact for every pass would cost more than most passes do.
        hand_over = self._store.path if isinstance(action.request, RunPass) else self._file
        return tuple(self._input(name, hand_over) for name in action.needs)

    def _published(self, name: str) -> str:
        record = self.records.get(name)
        return f"{self.results[name].kind} {record.published if record else ''}"

    def _input(self, name: str, hand_over: Callable[[Blob], File | str]) -> Input:
        kind = self.planned.route.by_name[name].produces
        assert kind is not None
        if (record := self.records.get(name)) is None:
            return Input(kind.name, kind.is_mlir)
        return Input(
            kind=kind.name,
            is_mlir=kind.is_mlir,
            files={role: hand_over(blob) for role, blob in record.files.items()},
            metrics=record.metrics,
            outcome=record.outcome,
            failure=record.failure,
        )

    def _file(self, blob: Blob) -> File:
        if file := self._store.get(blob):
            return file
        message = f"{self._store.path(blob)} was removed or changed during the run"
        raise TritonpipeError(message, hint="run again, and it will be made anew")


def _why_not(action: Action, needs: list[StageResult]) -> str:
    if action.runs_when == "failed":
        return "" if any(need.status == "failed" for need in needs) else NOTHING_FAILED
    for need in needs:
        if need.status == "skipped" and need.name not in action.optional_needs:
            return need.reason
        if need.failure and (action.runs_when == "succeeded" or "ir" not in need.files):
            return f"{need.name} failed"
    return ""
