"""The compilers' stages that are made of MLIR passes: with edits, and a culprit if they fail."""

from __future__ import annotations

from pathlib import Path

from .. import triton_stages
from ..protocol import Refusal, Request
from .blame import blame


def compile_stage(request: Request) -> None:
    """An unedited stage runs as the back end runs it, and pass by pass only if that fails."""
    if not request.arguments.get("edits"):
        try:
            return triton_stages.compile_stage(request)
        except Refusal as refusal:
            if not refusal.repeatable:
                raise
    from .control import Driver

    with Driver(request).in_charge():
        return triton_stages.compile_stage(request)


def hivm(request: Request) -> None:
    from ..bishengir.stages import hivm as compile_hivm  # Only triton-ascend can import it.

    try:
        compile_hivm(request)
    except Refusal as refusal:
        # An overflow is no fault of the pass that finds it.
        if refusal.outcome in ("crashed", "unsupported"):
            from .trace import bishengir_steps

            steps = bishengir_steps(request, Path(request.files["command"]))
            if steps and steps[-1].after is None:
                blame(request, steps[-1], refusal)
        raise
