"""Errors that are the user's to fix. They are shown without a traceback."""

from collections.abc import Iterable

from tritonpipe.model.location import Location


class TritonpipeError(Exception):
    """Something stopped the run that is neither a fault in a kernel nor one in tritonpipe."""

    def __init__(self, message: str, location: Location | None = None, hint: str = "") -> None:
        super().__init__(message, location, hint)
        self.message = message
        self.location = location
        self.hint = hint

    def __str__(self) -> str:
        place = f"{self.location}: " if self.location else ""
        return place + self.message + (f"\n  help: {self.hint}" if self.hint else "")


class InputError(TritonpipeError):
    """A file, flag or argument is wrong."""


class ToolchainError(TritonpipeError):
    """A compiler cannot be found, installed or started."""


def unknown(
    what: str, name: str, known: Iterable[str], location: Location | None = None
) -> InputError:
    """The error for a name that is not among `known`, with the nearest that are."""
    return InputError(f"unknown {what} '{name}'", location, suggest(name, known))


def suggest(name: str, known: Iterable[str]) -> str:
    """A "did you mean", or else the choices if they are few."""
    import difflib

    choices = {choice.lower(): choice for choice in known}
    if near := difflib.get_close_matches(name.lower(), choices, n=3):
        return "did you mean " + " or ".join(f"'{choices[match]}'" for match in near) + "?"
    return f"choose from {', '.join(choices.values())}" if 0 < len(choices) <= 20 else ""
