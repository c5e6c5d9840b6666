"""The stages that tell how many registers a kernel takes, and how much it spills."""

from __future__ import annotations

import re
from collections.abc import Callable

from tritonpipe.worker.compile.messages import AssemblePtx, EmitAmdgcn
from tritonpipe.worker.compile.stages import compile_stage
from tritonpipe.worker.compile.triton_api import ptxas_log_printed
from tritonpipe.worker.rpc.context import TaskContext

_BYTES_PER_REGISTER = 4
# What Triton makes of a kernel with too much tensor memory. Its figures are not the kernel's.
_ONLY_A_TRAP = re.compile(r"\$L__func_begin0:\n(?:(?:[ \t]*(?://|\.loc).*)?\n)*\s*trap;")


def assemble_ptx(request: AssemblePtx, task: TaskContext) -> None:
    with ptxas_log_printed():
        compile_stage(request, task)
    if _ONLY_A_TRAP.search(task.inputs[0].path().read_text("utf-8")):
        return
    log = task.printed()
    task.metrics["registers"] = _figure(max, r"Used (\d+) registers", log)
    task.metrics["spill_bytes"] = _figure(sum, r"(\d+) bytes spill stores", log)


def emit_amdgcn(request: EmitAmdgcn, task: TaskContext) -> None:
    compile_stage(request, task)
    assembly = task.published["ir"].read_text("utf-8")
    spilled = _figure(sum, r"\.vgpr_spill_count: +(\d+)", assembly)
    # The count includes those that only move to accumulation registers, and need no scratch.
    scratch = _figure(max, r"\.private_segment_fixed_size: +(\d+)", assembly)
    task.metrics["registers"] = _figure(max, r"\.vgpr_count: +(\d+)", assembly)
    task.metrics["spill_bytes"] = min(spilled * _BYTES_PER_REGISTER, scratch)
    task.metrics["waves_per_simd"] = _figure(max, r"; Occupancy: +(\d+)", assembly)


def _figure(combine: Callable[[list[int]], int], pattern: str, text: str) -> int:
    """A kernel that calls `noinline` functions has one figure for each."""
    return combine([0, *map(int, re.findall(pattern, text))])
