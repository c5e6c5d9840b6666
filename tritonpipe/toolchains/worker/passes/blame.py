"""What is said and kept of a pass that fails."""

from __future__ import annotations

import json
from contextlib import AbstractContextManager

import triton

from ..protocol import Refusal, Request
from .steps import Step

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


def blame(request: Request, step: Step, refusal: Refusal) -> Refusal:
    """Names the pass in the refusal, and publishes the IR on which it fails."""
    request.publish("reproducer", ".mlir", _reproducer(request, step))
    advice = (_accusation(step), refusal.failure["help"])
    refusal.failure["help"] = "; ".join(filter(None, map(str, advice)))
    return refusal


def blamed_for_death(request: Request, step: Step) -> AbstractContextManager[None]:
    """For a pass that hangs, or aborts in triton-ascend. Triton itself recovers from an abort."""
    return request.in_case_of_death(_accusation(step), _reproducer(request, step))


def _accusation(step: Step) -> str:
    return f"the pass that failed is {step.call.name}"


def _reproducer(request: Request, step: Step) -> str:
    return _REPRODUCER.format(
        version=triton.__version__,
        module=step.before.rstrip(),
        pipeline=json.dumps(f"builtin.module({step.call})"),
        **request.arguments["target"],
    )
