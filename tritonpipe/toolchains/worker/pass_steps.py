"""One run of one pass, and what is kept of it if it fails."""

from __future__ import annotations

import json
import shlex
from dataclasses import dataclass

from .pass_spelling import Call
from .protocol import Refusal, Request

# MLIR's own format, so that triton-opt takes the file too.
_REPRODUCER = """\
// RUN: tritonpipe opt %s {flag}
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


@dataclass
class Step:
    call: Call
    before: str
    after: str | None = None
    """None if the pass failed."""
    seconds: float = 0


def blame(request: Request, step: Step, refusal: Refusal) -> Refusal:
    """Names the pass in the refusal, and publishes the IR on which it fails."""
    reproducer = _REPRODUCER.format(
        flag=shlex.quote(step.call.flag),
        module=step.before.rstrip(),
        pipeline=json.dumps(f"builtin.module({step.call})"),
    )
    request.publish("reproducer", ".mlir", reproducer)
    advice = (f"the pass that failed is {step.call.name}", refusal.failure["help"])
    refusal.failure["help"] = "; ".join(filter(None, map(str, advice)))
    return refusal
