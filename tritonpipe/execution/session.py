"""A cache and warm workers, on which any number of pipelines can run."""

import dataclasses
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from tritonpipe.config.pipeline import Pipeline
from tritonpipe.execution.executor import Executor
from tritonpipe.execution.job_run import JobRun
from tritonpipe.execution.judging.judge import Judge
from tritonpipe.execution.pool import LocalPool
from tritonpipe.execution.preparation import Preparation
from tritonpipe.execution.probes import Probes
from tritonpipe.execution.scheduler import Scheduler
from tritonpipe.graph.plan import Plan, PlannedJob
from tritonpipe.graph.selection import Selection
from tritonpipe.model.result import JobResult, Report
from tritonpipe.model.target import Target
from tritonpipe.model.testing import Emulation
from tritonpipe.sources.context import Loaded
from tritonpipe.store.leases import lease
from tritonpipe.store.records import Record
from tritonpipe.store.store import Store
from tritonpipe.toolchains.environment import default_cache_folder
from tritonpipe.toolchains.task import Task
from tritonpipe.worker.rpc.messages import Answer, Reply

if TYPE_CHECKING:
    from tritonpipe.execution.live_compiles import OnProgress

_EVERYTHING = Selection()


class Session:
    """Use it in a `with` block, which ends its workers.

    `store`, `probes`, `load`, `run_tests`, `records_of` and `call` serve our own commands, and are
    not promised.
    """

    def __init__(
        self,
        cache_dir: str | os.PathLike[str] | None = None,
        jobs: int | None = None,
        scheduler: str | None = None,
    ) -> None:
        self.store = Store(Path(cache_dir or default_cache_folder()))
        self._lease = ExitStack()
        self._lease.enter_context(lease(self.store))
        self._pool = LocalPool(jobs)
        self._scheduler_address = scheduler
        self.probes = Probes(self.store, self._pool)

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._pool.close()
        if "_executor" in vars(self):
            self._executor.close()
        self._lease.close()

    def plan(self, pipeline: Pipeline, selection: Selection = _EVERYTHING) -> Plan:
        """Loads the kernels and checks everything. It compiles nothing."""
        return self._preparation(pipeline, selection).plan()

    def run_tests(
        self,
        pipeline: Pipeline,
        selection: Selection,
        emulation: Emulation,
        on_progress: "OnProgress",
    ) -> Plan:
        """As `plan`, but scripts and tests run with their kernels in the emulator."""
        from tritonpipe.execution.live_compiles import LiveCompiles

        # A kernel that the report leaves out must still run.
        unfiltered = self._preparation(pipeline, Selection(ir=selection.ir))
        live = LiveCompiles(unfiltered, self.store, self._executor, emulation, on_progress)
        plan = Preparation(
            pipeline, selection, self.store, self.probes, self._pool, live.testing
        ).plan()
        return dataclasses.replace(plan, ran_early=live.ran)

    def stream(self, work: Pipeline | Plan) -> Iterator[JobResult]:
        """Yields each job as it finishes."""
        plan = self._planned(work)
        return (result for _, result in _judge(plan).results(self._runs(plan, self._executor)))

    def run(
        self, work: Pipeline | Plan, *, on_job: Callable[[JobResult], object] = lambda _: None
    ) -> Report:
        """The report, with its jobs in the plan's order."""
        return self._report(self._planned(work), self._executor, on_job)

    def dry_run(self, work: Pipeline | Plan) -> Report:
        """What is cached, and what would run (`stale`) and why."""
        return self._report(self._planned(work), None, lambda _: None)

    def load(self, pipeline: Pipeline) -> dict[Target, Loaded]:
        """The pipeline's kernels for each target, as their sources give them."""
        preparation = self._preparation(pipeline, _EVERYTHING)
        return {
            target: preparation.load(target, preparation.toolchains(target)[0])
            for target in pipeline.targets
        }

    def records_of(self, planned: PlannedJob) -> dict[str, Record]:
        """Runs one job on this machine, and gives its stages' results with no rules applied."""
        (run,) = Scheduler([planned], self.store, self._pool).finished_runs()
        return run.records

    def call(self, task: Task[Reply]) -> Answer[Reply]:
        """Runs one task on a warm local worker, outside the graph and the cache."""
        return self._pool.call(task)

    @cached_property
    def _executor(self) -> Executor:
        if self._scheduler_address is None:
            return self._pool
        from tritonpipe.execution.cluster import Cluster

        return Cluster(self._scheduler_address, self._pool)

    def _preparation(self, pipeline: Pipeline, selection: Selection) -> Preparation:
        return Preparation(pipeline, selection, self.store, self.probes, self._pool)

    def _planned(self, work: Pipeline | Plan) -> Plan:
        return work if isinstance(work, Plan) else self.plan(work)

    def _runs(self, plan: Plan, executor: Executor | None) -> Iterator[JobRun]:
        return Scheduler(plan.jobs, self.store, executor, plan.ran_early).finished_runs()

    def _report(
        self, plan: Plan, executor: Executor | None, on_job: Callable[[JobResult], object]
    ) -> Report:
        judge, results = _judge(plan), {}
        for position, result in judge.results(self._runs(plan, executor)):
            results[position] = result
            on_job(result)
        jobs = tuple(results[position] for position in sorted(results))
        # What a dry run has not compiled cannot be said to have stayed the same.
        comparison = judge.counterparts.comparison if executor else None
        return Report(jobs, judge.notes(plan.notes, jobs), tests=plan.tests, comparison=comparison)


def _judge(plan: Plan) -> Judge:
    return Judge(plan.pipeline, [planned.job for planned in plan.jobs])
