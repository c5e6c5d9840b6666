"""Finds the largest block with which a kernel fits every target. This script needs `triton`."""

import triton
import triton.language as tl

import tritonpipe


@triton.jit
def softmax(x, out, n, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    row = tl.program_id(0) * n
    values = tl.load(x + row + columns, mask=columns < n, other=float("-inf"))
    weights = tl.exp(values - tl.max(values))
    tl.store(out + row + columns, weights / tl.sum(weights), mask=columns < n)


blocks = [2048, 8192, 65536]
kernel = tritonpipe.kernel(
    softmax,
    signature={"x": "*fp32:16", "out": "*fp32:16", "n": "i32:16"},
    matrix={"BLOCK": blocks},
    options={"num_warps": 16},
)
too_large = set()
with tritonpipe.Session() as session:
    for job in session.stream(tritonpipe.pipeline([kernel], ["cuda:90", "Ascend910B3"])):
        rules = [finding.rule for finding in job.findings]
        print(job.target, job.config["BLOCK"], job.status, job.metrics, *rules)
        if job.status == "failed" or job.metrics.get("spill_bytes"):
            too_large.add(job.config["BLOCK"])

print("The largest block that fits everywhere is", max(set(blocks) - too_large))
