"""Times all the built-in passes against the size of the IR, and fails if that is not linear.

    python benchmarks/analysis_scaling.py [COPIES...]

It compiles 1 and 15 copies of an attention kernel's body, or as many as asked. Then it parses the
IR and runs the passes in this process, and prints the least CPU time of several rounds.
"""

import cProfile
import pstats
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tritonpipe.analysis import Artifact, Unit
from tritonpipe.backends import backend_of
from tritonpipe.config.catalogue import pass_reference
from tritonpipe.config.load import build_pipeline
from tritonpipe.config.pipeline import Entry
from tritonpipe.execution.session import Session
from tritonpipe.graph.keys import JobKeys
from tritonpipe.worker.analyze.loading import load_pass

TARGETS = ("Ascend910B3", "cuda:80")
SIZES = (1, 15)
"""The copies share their set-up, so it takes 15 to make ten times the operations."""
ROUNDS = 7
TOLERANCE = 1.5
"""How much more an operation may cost in the largest kernel than in the smallest."""


def compiled(session, target, copies):
    pointers = {"q": "*fp16:16", "k": "*fp16:16", "v": "*fp16", "out": "*fp16:16"}
    entry = Entry(
        source=str(Path(__file__).with_name("scaling_kernels.py").resolve()),
        function="attention",
        signature=pointers | {"pages": "*i32", "scales": "*fp32", "length": "i32", "step": "i32"},
        constexprs={"COPIES": copies, "B": 32},
        grid=(64,),
    )
    plan = session.plan(build_pipeline([target], [entry]))
    (planned,), (job,) = plan.jobs, session.run(plan).jobs
    assert job.status == "ok", job.findings
    a_pass = next(action for action in planned.route.actions if not action.produces)
    return job, JobKeys(planned).facts(a_pass)


def artifacts(job):
    """A separate copy, so that no round reuses the parse or the analyses of another."""
    return {
        stage.name: Artifact(
            stage.kind,
            {role: Path(path).read_bytes() for role, path in stage.files.items()},
            job.metrics,
            stage.outcome,
            private=True,
        )
        for stage in job.stages
        if stage.kind
    }


def analyse(job, facts):
    """One round: the CPU time, the operations that the passes parsed, and their findings."""
    inputs = artifacts(job)
    passes = [
        (load_pass(pass_reference(stage.name, backend_of(job.target)))(), stage.needs)
        for stage in job.stages
        if not stage.kind and stage.status != "skipped"
    ]
    start = time.process_time()
    findings = [
        finding
        for analysis, needs in passes
        for finding in analysis.run(Unit([inputs[name] for name in needs], job.target, facts))
    ]
    seconds = time.process_time() - start
    operations = sum(
        len(given.module.walk()) for given in inputs.values() if "module" in vars(given)
    )
    return seconds, operations, len(findings)


def calls_in(job, facts):
    """A measure of the work that no other process on the machine can disturb."""
    profile = cProfile.Profile()
    profile.runcall(analyse, job, facts)
    return pstats.Stats(profile).total_calls


def main():
    sizes = sorted(map(int, sys.argv[1:])) or SIZES
    print("| Target | Copies | Operations | Findings | CPU ms | µs per op | Calls per op |")
    print("| --- | ---: | ---: | ---: | ---: | ---: | ---: |")
    growth = []
    with TemporaryDirectory() as cache, Session(cache, jobs=1) as session:
        for target in TARGETS:
            jobs = [compiled(session, target, copies) for copies in sizes]
            # The sizes take turns, so that other load on the machine slows them equally.
            rounds = [[analyse(*job) for job in jobs] for _ in range(ROUNDS)]
            best = [min(times) for times in zip(*rounds, strict=True)]
            for copies, job, (seconds, operations, findings) in zip(sizes, jobs, best, strict=True):
                print(
                    f"| {target} | {copies} | {operations} | {findings} | {seconds * 1e3:.0f} | "
                    f"{seconds / operations * 1e6:.0f} | {calls_in(*job) / operations:.0f} |",
                    flush=True,
                )
            costs = [seconds / operations for seconds, operations, _ in best]
            growth.append(costs[-1] / costs[0])
    if max(growth) > TOLERANCE:
        sys.exit(f"not linear: an operation costs {max(growth):.1f} times more in the largest")


if __name__ == "__main__":
    main()
