"""From MLIR locations to the lines that users wrote."""

from collections.abc import Iterator
from typing import Any

from tritonpipe.ir.bindings import Operation, Value, mlir
from tritonpipe.model.base_dir import resolved
from tritonpipe.model.location import Location


def user_frames(subject: Operation | Value) -> list[Location]:
    """The call stack of an operation or value, innermost first, less Triton's own frames."""
    return [frame for frame in frames(subject.location) if not frame.in_library]


def user_location(subject: Operation | Value) -> Location | None:
    """The innermost frame that the user wrote, if the compiler kept one."""
    return next(iter(user_frames(subject)), None)


def frames(location: Any) -> Iterator[Location]:
    """Every place in an MLIR location, innermost first. Of fused locations, the first counts."""
    if isinstance(location, mlir.FileLineColLoc):
        yield Location(resolved(location.filename), location.start_line, location.start_col)
    elif isinstance(location, mlir.CallSiteLoc):
        yield from frames(location.callee)
        yield from frames(location.caller)
    elif isinstance(location, mlir.NameLoc):
        yield from frames(location.child_loc)
    elif isinstance(location, mlir.FusedLoc):
        for part in location.locations:
            if stack := list(frames(part)):
                yield from stack
                return
