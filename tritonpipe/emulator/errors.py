"""Why a launch could not be run to its end."""

from tritonpipe.model.location import Location

Program = tuple[int, int, int]
"""A program's ids on the three axes of the grid."""


class EmulationError(Exception):
    """`location` is the user's line. If it is left out, that of the running operation is used."""

    def __init__(self, message: str, location: Location | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.location = location

    def __str__(self) -> str:
        return f"{self.location}: {self.message}" if self.location else self.message


class NotEmulated(EmulationError):
    """The IR has an operation, or a form of one, that the emulator lacks."""

    def __init__(self, operation: str, location: Location | None = None, detail: str = "") -> None:
        super().__init__(" ".join(filter(None, (operation, detail, "is not emulated"))), location)
        self.operation = operation


class AssertionFailed(EmulationError):
    """A `tl.device_assert` was false. `message` is the assertion's own."""

    def __init__(
        self, message: str, location: Location | None = None, program: Program = (0, 0, 0)
    ) -> None:
        super().__init__(message, location)
        self.program = program


class TimedOut(EmulationError):
    """The deadline passed. `location` is where the kernel then was."""

    def __init__(
        self, message: str = "the kernel did not end in time", location: Location | None = None
    ) -> None:
        super().__init__(message, location)
