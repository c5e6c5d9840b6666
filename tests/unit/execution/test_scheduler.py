"""The scheduler, with an executor that notes its tasks and answers as it is told."""

from concurrent.futures import Future
from dataclasses import replace

import msgspec
import pytest
from support.planning import TOOLCHAIN, planned_job

from tritonpipe.backends import parse_target
from tritonpipe.backends.triton import TEXT
from tritonpipe.execution.scheduler import Scheduler
from tritonpipe.graph.action import Action
from tritonpipe.model.failure import Failure
from tritonpipe.store.store import Store
from tritonpipe.worker.compile.messages import CompileStage
from tritonpipe.worker.rpc.messages import Answer, File


def action(name, *needs, **fields):
    request = CompileStage(parse_target("cuda:90"), name)
    toolchains = (TOOLCHAIN(fingerprint="1"),)
    return Action(
        name=name, request=request, needs=needs, produces=TEXT, toolchains=toolchains, **fields
    )


CHAIN = [action("first"), action("second", "first"), action("third", "second")]


class Executor:
    """`second` reads the option `warps`, and its output tells only whether that is above 4."""

    slots = 1

    def __init__(self, **answers):
        self.answers, self.ran = answers, []

    def submit(self, tasks):
        (task,) = tasks
        stage = task.request.stage
        self.ran.append(stage)
        reads = ("warps",) if stage == "second" else ()
        content = repr([stage, *(task.facts.get(name, 0) > 4 for name in reads)]).encode()
        usual = Answer(files={"ir": File(".txt", content)}, facts_read=reads)
        future = Future()
        future.set_result([self.answers.get(stage, usual)])
        return future


@pytest.fixture
def run(tmp_path):
    def results(jobs, executor):
        runs = Scheduler(jobs, Store(tmp_path), executor).finished_runs()
        return [run.results for run in sorted(runs, key=lambda run: run.position)]

    return results


def statuses(results):
    return [stage.status for stage in results.values()]


def test_jobs_share_each_stage_that_reads_the_same(run):
    jobs = [
        planned_job(CHAIN, f"k{at}", warps=warps, unread=at)
        for at, warps in enumerate([2, 4, 8, 8])
    ]
    run(jobs, executor := Executor())
    assert sorted(executor.ran) == ["first", *["second"] * 3, *["third"] * 2]


def test_a_job_takes_the_rest_from_another_only_if_they_agree_on_what_it_read(run):
    values = [2, 2, 8, 2, 8, True, 1]
    jobs = [planned_job(CHAIN, f"k{at}", warps=warps) for at, warps in enumerate(values)]
    jobs = [msgspec.structs.replace(job, route=jobs[0].route) for job in jobs]
    cold = run(jobs[:-1], Executor())
    warm = run(jobs, executor := Executor())
    assert [job["second"].files for job in warm[:-1]] == [job["second"].files for job in cold]
    assert warm[3]["third"] is warm[0]["third"]
    assert executor.ran == ["second"]


def test_a_rerun_runs_only_what_read_the_change_and_says_why(run):
    run([planned_job(CHAIN, warps=2)], Executor())
    (unchanged,) = run([planned_job(CHAIN, warps=2, unread=1)], Executor())
    (same_output,) = run([planned_job(CHAIN, warps=4)], Executor())
    (new_output,) = run([planned_job(CHAIN, warps=8)], Executor())
    assert statuses(unchanged) == ["cached"] * 3
    assert statuses(same_output) == ["cached", "ran", "cached"]
    assert [stage.reason for stage in new_output.values()] == [
        "",
        "warps changed",
        "second changed",
    ]


def test_a_dry_run_runs_nothing_and_marks_what_follows(run):
    run([planned_job(CHAIN, warps=2)], Executor())
    (results,) = run([planned_job(CHAIN, warps=8)], None)
    assert statuses(results) == ["cached", "stale", "stale"]
    assert results["third"].reason == "second may change"


def test_a_forced_stage_runs_once_for_all_its_jobs(run):
    run([planned_job(CHAIN)], Executor())
    forced = [CHAIN[0], replace(CHAIN[1], forced=True), CHAIN[2]]
    run([planned_job(forced, name) for name in "ab"], executor := Executor())
    assert executor.ran == ["second"]


@pytest.mark.parametrize(("repeatable", "runs"), [(True, 1), (False, 4)])
def test_only_a_failure_that_repeats_is_shared_and_kept(run, repeatable, runs):
    executor = Executor(second=Answer(failure=Failure("no"), repeatable=repeatable))
    explained = [*CHAIN, action("why", "second", runs_when="failed")]
    for _ in range(2):
        for results in run([planned_job(explained, name) for name in "ab"], executor):
            assert statuses(results)[1:3] == ["failed", "skipped"]
            assert results["why"].status in ("ran", "cached")
    assert executor.ran.count("second") == runs


def test_the_first_jobs_finish_before_the_last_start(tmp_path):
    jobs = [planned_job([action(f"stage{at}")], f"k{at}") for at in range(50)]
    next(Scheduler(jobs, Store(tmp_path), executor := Executor()).finished_runs())
    assert len(executor.ran) < 10
