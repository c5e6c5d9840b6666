"""Builds reports by hand, for tests of how they are written."""

from tritonpipe.backends import parse_target
from tritonpipe.model.failure import Failure
from tritonpipe.model.finding import Finding
from tritonpipe.model.kernel import Job, Kernel
from tritonpipe.model.location import Location
from tritonpipe.model.result import JobResult, StageResult

SOURCE = """\
@triton.jit
def tile(x, out, n, M: tl.constexpr):
    m = tl.arange(0, M).to(tl.int64)
    a = tl.load(x + m * 128)
    b = tl.load(x + m % n)
    tl.store(out + m, a + b)
"""

MARKUP = "</script><img src=x onerror=alert(1)>&\"'"


def write_source(folder, text=SOURCE, name="kernels.py"):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(text, "utf-8")
    return str(folder / name)


def finding(file, line=4, column=0, **fields):
    defaults = {"rule": "unaligned-access", "severity": "warning", "message": "this load is padded"}
    return Finding(location=Location(file, line, column), **defaults | fields)


def stage(name="ttir", status="ran", **fields):
    return StageResult(name=name, status=status, **{"kind": name} | fields)


def job(*findings, name="tile", target="Ascend910B3", stages=None, metrics=None, **fields):
    kernel = Kernel(
        name=name,
        location=Location(findings[0].file if findings else "", 2),
        signature=fields.pop("signature", {}),
    )
    defaults = {"toolchain": "triton", "cell": {}, "constexprs": {}, "options": {}}
    return JobResult(
        job=Job(kernel=kernel, target=parse_target(target), **defaults | fields),
        stages=tuple(stages or [stage()]),
        findings=findings,
        metrics=metrics or {},
    )


def failed_job(file, message="it went wrong", log="", line=3, **fields):
    failure = Failure(message, Location(file, line), log)
    error = finding(file, line, rule="compile-error", severity="error", message=f"ttir: {message}")
    return job(error, stages=[stage(status="failed", failure=failure)], **fields)
