"""What a caller can learn while a launch runs.

An event covers a batch of programs. Its arrays have a row for each, and then the operation's own
shape. They are read-only. Each program's events come in its own order.
"""

from collections.abc import Callable
from dataclasses import dataclass

from tritonpipe.emulator.dtypes import Array
from tritonpipe.emulator.errors import Program
from tritonpipe.emulator.memory import Kind
from tritonpipe.ir import Operation
from tritonpipe.model.location import Location


@dataclass(frozen=True)
class Access:
    """A load, store or atomic. If its pointers come from several arguments, each has an event."""

    kind: Kind
    operation: Operation
    location: Location | None
    programs: Array
    """A row of three ids for each program."""
    argument: str
    offsets: Array
    """From the argument's first element, in elements of the access."""
    mask: Array
    """The lanes that the kernel asked for, whether or not they lie in the tensor."""
    values: Array
    """Those loaded or stored, or an atomic's operand."""


@dataclass(frozen=True)
class Result:
    """An operation that has run. A pointer is given as its address, and a descriptor as None."""

    operation: Operation
    location: Location | None
    programs: Array
    operands: list[Array | None]
    values: list[Array | None]


@dataclass(frozen=True)
class Printed:
    """The output of one `tl.device_print` in one program, with a line for each element."""

    location: Location | None
    program: Program
    text: str


@dataclass(frozen=True)
class Observer:
    """Give only the callbacks that you need, since `access` and `result` slow a run down."""

    access: Callable[[Access], object] | None = None
    result: Callable[[Result], object] | None = None
    printed: Callable[[Printed], object] | None = None
    progress: Callable[[int, int], object] | None = None
    """Takes the number of programs done, and of all."""
    trip: Callable[[int], object] | None = None
    """After each trip of a `while` loop in ttir, takes how many that loop has made."""
