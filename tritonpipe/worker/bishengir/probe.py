"""Tries a triton-ascend of the user's own before any of their kernels depends on it."""

from __future__ import annotations

import triton
import triton.language as tl

from tritonpipe.worker.bishengir.api import vendor_invocation
from tritonpipe.worker.bishengir.messages import Probe
from tritonpipe.worker.bundle.lift import lift
from tritonpipe.worker.bundle.restore import restore
from tritonpipe.worker.compile.frontend import first_module
from tritonpipe.worker.compile.stages import compiler_for, publish_module, publish_text
from tritonpipe.worker.diagnostics import compiler_errors
from tritonpipe.worker.rpc.context import TaskContext


@triton.jit
def _clear(x):  # type: ignore[no-untyped-def]
    tl.store(x + tl.arange(0, 64), 0.0)


def probe(request: Probe, task: TaskContext) -> bool:
    with compiler_errors(task):
        compiler = compiler_for(request.target, task)
        module = first_module(compiler, restore(lift(_clear)).function, {"x": "*fp32:16"}, {})
        publish_module(task, "ttir", compiler.stage("ttir")(module))
        ttadapter = compiler.stage("ttadapter")(compiler.parse(task.published["ir"]))
        publish_text(task, "ttadapter", ttadapter, task.locate(request.adapter_opt))
        vendor_invocation(ttadapter, request, task.facts)
    return True
