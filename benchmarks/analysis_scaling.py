"""Times all the built-in passes against the size of the IR, and fails if that is not linear.

    python benchmarks/analysis_scaling.py [COPIES...]

It compiles 1 and 10 copies of an attention kernel's body, or as many as asked. Then it parses the
IR and runs the passes in this process, and prints the least CPU time of several rounds.
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from tritonpipe.analysis import Artifact, Unit
from tritonpipe.analysis.loading import load_pass
from tritonpipe.config.catalogue import pass_reference
from tritonpipe.config.load import build_pipeline
from tritonpipe.config.pipeline import Entry
from tritonpipe.execution.session import Session

TARGETS = ("Ascend910B3", "cuda:80")
ROUNDS = 7
TOLERANCE = 1.5
"""How much more an operation may cost in the largest kernel than in the smallest."""


def compiled(session, target, copies):
    pointers = {name: "*fp16:16" for name in ("q", "k", "v", "out")}
    entry = Entry(
        source=str(Path(__file__).with_name("scaling_kernels.py").resolve()),
        function="attention",
        signature=pointers | {"pages": "*i32", "scales": "*fp32", "length": "i32", "step": "i32"},
        constexprs={"COPIES": copies, "B": 32},
        grid=(64,),
    )
    (job,) = session.run(build_pipeline([target], [entry])).jobs
    assert job.status == "ok", job.findings
    return job


def artifacts(job):
    """Private, so that no round reuses the parse or the analyses of another."""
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


def analyse(job):
    """One round: the CPU time, the operations that the passes parsed, and their findings."""
    kernel, inputs = job.job.kernel, artifacts(job)
    facts = {
        "definition": msgspec.to_builtins(kernel.location),
        "signature": kernel.signature,
        "constexprs": job.config,
        "grid": [64],
        "args": {},
        "env": {},
        "num_warps": 4,
        "num_stages": 3,
    }
    passes = [
        (load_pass(pass_reference(stage.name, job.target.backend))(), stage.needs)
        for stage in job.stages
        if not stage.kind and stage.status != "skipped"
    ]
    start = time.process_time()
    findings = [
        finding
        for each, needs in passes
        for finding in each.run(Unit([inputs[name] for name in needs], job.target, facts))
    ]
    seconds = time.process_time() - start
    operations = sum(len(each.module.walk()) for each in inputs.values() if "module" in vars(each))
    return seconds, operations, len(findings)


def main():
    sizes = sorted(map(int, sys.argv[1:])) or [1, 10]
    print("| Target | Copies | Operations | Findings | CPU ms | µs per operation |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    growth = []
    with TemporaryDirectory() as cache, Session(cache, jobs=1) as session:
        for target in TARGETS:
            costs = []
            for copies in sizes:
                job = compiled(session, target, copies)
                seconds, operations, findings = min(analyse(job) for _ in range(ROUNDS))
                costs.append(seconds / operations)
                figures = f"{operations} | {findings} | {seconds * 1e3:.0f} | {costs[-1] * 1e6:.0f}"
                print(f"| {target} | {copies} | {figures} |", flush=True)
            growth.append(costs[-1] / costs[0])
    if max(growth) > TOLERANCE:
        sys.exit(f"not linear: an operation costs {max(growth):.1f} times more in the largest")


if __name__ == "__main__":
    main()
