"""Uses each public name, argument and attribute, and prints what it is given."""

import json
import sys

import tritonpipe
from tritonpipe import Finding, InputError, JobResult, Pipeline, Plan, Report, StageResult

cache = sys.argv[1]
loaded = tritonpipe.load("pipeline.yaml", targets=["cuda:80"])
only = tritonpipe.Selection(
    kernels=("sum",), targets=("cuda:90",), where={"BLOCK": 1024}, until=("ttir",), force=(), ir={}
)
with tritonpipe.Session(cache_dir=cache, jobs=1, scheduler=None) as session:
    plan = session.plan(loaded, only)
    seen = []
    report = session.run(plan, on_job=seen.append)
    (streamed,) = session.stream(plan)
    (dry,) = session.dry_run(plan).jobs
    print(isinstance(loaded, Pipeline), isinstance(plan, Plan), isinstance(report, Report))
    print(plan.graph.has_edge((0, "frontend"), (0, "ttir")), len(seen), streamed.name)
    print(dry.stage("ttir").status, dry.stage("ttgir").status)

(job,) = report.jobs
stage = job.stage("ttir")
finding = next(finding for finding in job.findings if finding.rule == "wide-load")
print(isinstance(job, JobResult), isinstance(stage, StageResult), isinstance(finding, Finding))
print(job.name, job.target, job.config, job.status, job.ir("ttir").count("tt.load"))
print(
    stage.name, [stage.outcome], stage.seconds > 0, stage.artifact.endswith("ttir"), stage.failure
)
print(finding.severity, finding.file.endswith("kernels.py"), finding.line, finding.message)
print(finding.help, finding.details, sorted(finding.data))
print(report.notes, report.passes(), report.passes(fail_on="note"), finding in report.findings)
print(json.loads(tritonpipe.render(report, "json"))["version"])
print([bool(tritonpipe.render(report, form)) for form in ("text", "sarif", "junit", "github")])
print("<html" in tritonpipe.render(report, "html"))

built = tritonpipe.pipeline(["script.py"], "Ascend910B3")
(job,) = tritonpipe.run(built, cache_dir=cache, jobs=1).jobs
print(job.name, job.config, job.stage("hivm").outcome, job.metrics["ub_limit_bytes"])

try:
    tritonpipe.pipeline(["script.py"], ["cuda:9000"], extends=None, toolchains=())
except tritonpipe.TritonpipeError as error:
    print(isinstance(error, InputError), bool(error.message), error.location, bool(error.hint))
print(issubclass(tritonpipe.ToolchainError, tritonpipe.TritonpipeError))

# With Triton itself on the path, a function of the program's own.
sys.path.insert(0, sys.argv[2])
from kernels import bucket  # noqa: E402

kernel = tritonpipe.kernel(
    bucket,
    name="odd",
    signature={"ids": "*i32:16", "out": "*i32:16"},
    constexprs={},
    options={"num_warps": 2},
    args={"n": 1000},
    grid=["cdiv(n, BLOCK)"],
    matrix={"BLOCK": [100, 200]},
    exclude=[{"BLOCK": 200}],
    env={},
    targets=["cuda"],
)
(job,) = tritonpipe.run(tritonpipe.pipeline([kernel], ["cuda:90"]), cache_dir=cache).jobs
failure = job.stage("frontend").failure
print(isinstance(kernel, tritonpipe.Kernel), job.name, job.status, [job.stage("frontend").outcome])
print("power of 2" in failure.message, isinstance(failure.log, str), isinstance(failure.help, str))
with tritonpipe.record(folder=None) as recording:
    print(recording.kernels)
