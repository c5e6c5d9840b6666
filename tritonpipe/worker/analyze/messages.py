"""The requests for Python passes."""

from __future__ import annotations

from dataclasses import field

from tritonpipe.model.bundle import Value
from tritonpipe.model.message import message
from tritonpipe.model.target import Target
from tritonpipe.worker.rpc.messages import Request, shown_as

_CODE = ("worker/analyze", "worker/reads.py", "analysis", "emulator", "ir")


@message
class PassDeclaration:
    """A pass's class attributes, for the planner, which may not import it."""

    name: str
    reads: tuple[tuple[str, ...], ...]
    targets: tuple[str, ...]
    explains_failure: bool
    rewrites: bool


@message
class DescribePass(Request[PassDeclaration]):
    """Loads a pass afresh, and checks its options."""

    handler = "tritonpipe.worker.analyze.passes:describe_pass"
    code = _CODE

    reference: str
    """A file's path, or `module:name`."""
    options: dict[str, Value]


@message
class RunPass(Request[None]):
    handler = "tritonpipe.worker.analyze.passes:run_pass"
    code = _CODE

    reference: str = field(metadata=shown_as("the pass"))
    version: str = field(metadata=shown_as("the pass"))
    """A hash of all that loading it read."""
    options: dict[str, Value]
    target: Target = field(metadata=shown_as("the target"))
    is_builtin: bool = False
    """Only these share a parsed module. A user's pass might change it for all that follow."""


@message
class PrintAlignment(Request[None]):
    """Gives a note for each value, in the words of Triton's `-test-print-alignment`.

    Its input also has the role `plain`, the module as Triton prints it.
    """

    handler = "tritonpipe.worker.analyze.alignment:print_alignment"
    code = _CODE
