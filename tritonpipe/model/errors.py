"""Errors that are the user's to fix. They are shown without a traceback."""

from collections.abc import Iterable

from tritonpipe.model.location import Location

_MOST_CHOICES = 20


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
    choices = list(_by_lower_case(known).values())
    are_few = 0 < len(choices) <= _MOST_CHOICES
    return did_you_mean(name, choices) or (f"choose from {', '.join(choices)}" if are_few else "")


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """Empty if nothing is near."""
    near = nearest(name, known)
    return f"did you mean {near}?" if near else ""


def nearest(name: str, known: Iterable[str]) -> str:
    """Such as `'ttir' or 'ttgir'`. Empty if nothing is near."""
    import difflib

    choices = _by_lower_case(known)
    matches = difflib.get_close_matches(name.lower(), choices, n=3)
    return " or ".join(f"'{choices[match]}'" for match in matches)


def _by_lower_case(names: Iterable[str]) -> dict[str, str]:
    return {name.lower(): name for name in names}
