"""The request to run a file's tests, and what the worker asks while it does."""

from __future__ import annotations

from dataclasses import field
from typing import Literal

from tritonpipe.model.bundle import ArgumentType, Bundle
from tritonpipe.model.message import message
from tritonpipe.model.testing import Emulation, TestResult
from tritonpipe.worker.capture.messages import RecordLaunches, Variant
from tritonpipe.worker.rpc.messages import Question


@message
class RunTests(RecordLaunches):
    """Records launches as `RecordLaunches` does, and runs each of them."""

    handler = "tritonpipe.worker.emulate.handlers:run_tests"
    code = (*RecordLaunches.code, "worker/emulate", "analysis", "emulator", "ir")  # type: ignore[assignment]

    emulation: Emulation
    test: str
    """The part of a pytest id that follows the file's name, or nothing for all its tests."""


@message
class Refused:
    """Why Triton would raise an error at the launch."""

    by: Literal["frontend", "static-assert", "compiler", "device", "not-checked"]
    """The last is no error on the user's machine, which has other compilers."""
    message: str


@message
class Compiled:
    refused: Refused | None = None
    ir: dict[str, str] = field(default_factory=dict)
    """The text of each kind of IR that the back end has the emulator run."""
    signature: dict[str, ArgumentType] = field(default_factory=dict)


@message
class Compile(Question[Compiled]):
    bundle: Bundle
    variant: Variant


@message
class Progress(Question[None]):
    """Says what is running."""

    test: str
    finished_tests: int
    kernel: str = ""
    programs_done: int = 0
    programs: int = 0
    result: TestResult | None = None
    """Set once `test` has ended."""
