"""Names the pass that fails, and writes a reproducer for it."""

from __future__ import annotations

import json

import triton

from tritonpipe.model.printed_locations import with_relative_paths
from tritonpipe.model.target import Target
from tritonpipe.worker.compile.passes.steps import Step
from tritonpipe.worker.rpc.context import Refusal, TaskContext
from tritonpipe.worker.rpc.messages import CrashReport

# MLIR's own format, so that triton-opt takes the file too.
_REPRODUCER = """\
// Made by Triton {version} for {backend}:{arch}
{module}
{{-#
  external_resources: {{
    mlir_reproducer: {{
      pipeline: {pipeline},
      disable_threading: true,
      verify_each: true
    }}
  }}
#-}}
"""


def blame(target: Target, task: TaskContext, step: Step, refusal: Refusal) -> Refusal:
    """Names the pass in the refusal, and publishes the IR on which it fails."""
    task.publish("reproducer", ".mlir", _reproducer(target, step))
    refusal.amend(help="; ".join(filter(None, (_advice(step), refusal.failure.help))))
    return refusal


def crash_report(target: Target, step: Step) -> CrashReport:
    """For a pass that hangs, or aborts in triton-ascend. Triton itself recovers from an abort."""
    reproducer = with_relative_paths(_reproducer(target, step), triton.__path__)
    return CrashReport(_advice(step), reproducer)


def _advice(step: Step) -> str:
    return f"the pass that failed is {step.call.name}"


def _reproducer(target: Target, step: Step) -> str:
    return _REPRODUCER.format(
        version=triton.__version__,
        module=step.before.rstrip(),
        pipeline=json.dumps(f"builtin.module({step.call})"),
        backend=target.backend,
        arch=target.arch,
    )
