"""Tables of operations.

An entry is a builder. It is given an `Op` once, reads what it needs, and returns the function that
runs each time:

    @ops.pure("arith.negf")
    def negf(op: Op) -> Compute:
        return lambda value: -value
"""

from collections.abc import Callable
from enum import Enum, auto
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from tritonpipe.emulator.prepare import Op

Compute = Callable[..., Any]
"""Returns the operation's result, or a sequence of them if it has several."""
Builder = Callable[["Op"], Compute]


class Form(Enum):
    PURE = auto()
    FRAMED = auto()
    BRANCH = auto()
    TERMINATOR = auto()


class Entry(NamedTuple):
    form: Form
    build: Builder


class Registry:
    """The operations of a dialect, or of all those in `parts`, of which later ones win."""

    def __init__(self, *parts: "Registry") -> None:
        self.entries: dict[str, Entry] = {
            name: entry for part in parts for name, entry in part.entries.items()
        }

    def pure(self, *names: str) -> Callable[[Builder], Builder]:
        """The function takes the operands."""
        return self._register(Form.PURE, names)

    def framed(self, *names: str) -> Callable[[Builder], Builder]:
        """The function takes the `Frame`, and then the operands."""
        return self._register(Form.FRAMED, names)

    def branch(self, *names: str) -> Callable[[Builder], Builder]:
        """The function takes the operands. It returns the index of the successor, and for each
        successor the positions of the operands that it is passed."""
        return self._register(Form.BRANCH, names)

    def terminator(self, *names: str) -> None:
        """These end a region, and their operands are its results."""
        self._register(Form.TERMINATOR, names)(lambda op: lambda: None)

    def ignore(self, *names: str) -> None:
        """These have no results, and change nothing that is emulated."""
        self.pure(*names)(lambda op: lambda *operands: None)

    def _register(self, form: Form, names: tuple[str, ...]) -> Callable[[Builder], Builder]:
        def register(build: Builder) -> Builder:
            self.entries.update(dict.fromkeys(names, Entry(form, build)))
            return build

        return register
