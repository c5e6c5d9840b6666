"""One job on its way through its stages."""

from collections.abc import Callable, Iterator

from tritonpipe.graph.action import Action
from tritonpipe.graph.keys import JobKeys, Recipe
from tritonpipe.graph.plan import PlannedJob
from tritonpipe.model.errors import TritonpipeError
from tritonpipe.model.result import NOTHING_FAILED, StageResult, StageStatus
from tritonpipe.store.records import Record
from tritonpipe.store.store import Blob, Store
from tritonpipe.worker.analyze.messages import RunPass
from tritonpipe.worker.rpc.messages import File, Input


class JobRun:
    def __init__(self, position: int, planned: PlannedJob, store: Store, keys: JobKeys) -> None:
        self.position = position
        self.planned = planned
        self.keys = keys
        self.results: dict[str, StageResult] = {}
        self.records: dict[str, Record] = {}
        self.published: dict[str, str] = {}
        """All that later stages can see of each one that is settled."""
        self.running: set[str] = set()
        self.ran: list[str] = []
        self.took_tail = False
        self._store = store
        self._all_succeeded = True

    @property
    def finished(self) -> bool:
        return len(self.results) == len(self.planned.route.actions)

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
        self._all_succeeded &= record is not None and failure is None
        if failure and status == "cached":
            reason = reason or "cached: it was refused before"
        if status == "ran":
            self.ran.append(action.name)
        if record:
            self.records[action.name] = record
        files = record.files if record else {}
        kind = action.produces.name if action.produces else None
        self.published[action.name] = f"{kind} {record.published if record else status}"
        self.results[action.name] = StageResult(
            name=action.name,
            needs=action.needs,
            kind=kind,
            status="failed" if failure else status,
            reason=reason,
            outcome=record.outcome if record else "",
            seconds=record.seconds if record else 0,
            key=record.key if record else "",
            files={role: self._store.path(blob) for role, blob in files.items()},
            failure=failure,
        )

    def take_tail(self, results: dict[str, StageResult], records: dict[str, Record]) -> None:
        """Settles all the remaining stages as another job's were."""
        self.results |= results
        self.records |= records
        self.took_tail = True

    def settles_without_running(self, action: Action) -> bool:
        """Settles an action that is skipped, or that in a dry run follows a stale one."""
        if self._all_succeeded and action.runs_when != "failed" and not action.skip:
            return False
        needs = [self.results[name] for name in action.needs]
        stale = next((need.name for need in needs if need.status == "stale"), None)
        if reason := action.skip or (not stale and _why_not(action, needs)):
            self.settle(action, "skipped", reason)
        elif stale and action.runs_when == "failed":
            self.settle(action, "skipped", NOTHING_FAILED)
        elif stale:
            self.settle(action, "stale", f"{stale} may change")
        return action.name in self.results

    def recipe(self, action: Action) -> Recipe:
        return self.keys.recipe(action, [self.published[need] for need in action.needs])

    def inputs(self, action: Action) -> tuple[Input, ...]:
        if action.given:
            return (action.given,)
        # Copying every artifact for every pass would cost more than most passes do.
        hand_over = self._store.path if isinstance(action.request, RunPass) else self._file
        return tuple(self._input(name, hand_over) for name in action.needs)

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
