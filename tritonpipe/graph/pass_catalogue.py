"""The MLIR passes that a target's toolchains have, and checks of what users ask of them."""

import re
from collections.abc import Iterable

from msgspec import Struct

from tritonpipe.model.errors import InputError, suggest, unknown
from tritonpipe.model.location import Location
from tritonpipe.toolchains.worker.passes.spelling import Call, parse_call

Segment = tuple[str, list[str]]
"""A tool, and the passes that it runs in one go."""

# How many of Ascend's tools have had their turn by the time that IR is of this kind.
_TOOLS_BEFORE = {"ttadapter": 1, "hivm": 2}
_INT32 = range(-(2**31), 2**31)
_SWITCH = {"true": "true", "1": "true", "false": "false", "0": "false"}


class PassInfo(Struct, frozen=True):
    options: dict[str, str] = {}
    """What each takes: `bool`, `int`, `str`, or choices such as `shared|global`."""
    fixed: dict[str, str] = {}
    """The options that the wheel cannot set, with their values."""
    summary: str = ""


class Catalogue(Struct, frozen=True):
    tools: dict[str, dict[str, PassInfo]]
    """Passes by tool, in the order in which the tools lower a kernel."""
    lists: dict[str, list[str]] = {}
    """The back end's own passes for each stage, under its default options."""

    @property
    def names(self) -> set[str]:
        return {name for passes in self.tools.values() for name in passes}

    def segments(self, calls: Iterable[tuple[Call, Location | None]], kind: str) -> list[Segment]:
        """Gives each pass to a tool. One that several have goes to the one that reads the IR."""
        tools = list(self.tools)
        current = min(_TOOLS_BEFORE.get(kind, 0), len(tools) - 1)
        segments: list[Segment] = []
        for call, place in calls:
            able = [at for at, tool in enumerate(tools) if call.name in self.tools[tool]]
            if not able:
                raise unknown_pass(call.name, self.names, place)
            current = next((at for at in able if at >= current), able[-1])
            if not segments or segments[-1][0] != tools[current]:
                segments.append((tools[current], []))
            segments[-1][1].append(str(checked(call, self.tools[tools[current]], place)))
        return segments or [(tools[current], [])]


def unknown_pass(name: str, known: Iterable[str], place: Location | None = None) -> InputError:
    error = unknown("pass", name, sorted(known), place)
    error.hint = error.hint or "`tritonpipe opt --list` lists them"
    return error


def read_call(text: str, place: Location | None) -> Call:
    try:
        return parse_call(text)
    except ValueError as error:
        raise InputError(str(error), place) from None


def checked(call: Call, passes: dict[str, PassInfo], place: Location | None) -> Call:
    """The call with its values as the tool spells them, less its fixed options."""
    if call.name not in passes:
        raise unknown_pass(call.name, passes, place)
    info = passes[call.name]
    options = {}
    for option, value in call.options.items():
        if option in info.options:
            what = f"'{option}' of {call.name}"
            options[option] = _value(what, info.options[option], value, place)
        elif option not in info.fixed:
            hint = suggest(option, [*info.options]) or "it has none that can be set"
            raise InputError(f"unknown option '{option}' of {call.name}", place, hint)
        elif info.fixed[option] not in (value, _SWITCH.get(value.lower())):
            message = f"Triton's wheel cannot set the option '{option}' of {call.name}"
            raise InputError(message, place, _what_can_be_set(info, option))
    return Call(call.name, options)


def _value(what: str, kind: str, value: str, place: Location | None) -> str:
    if kind == "bool" and value.lower() in _SWITCH:
        return _SWITCH[value.lower()]
    is_number = kind == "int" and re.fullmatch(r"-?[0-9]{1,10}", value) and int(value) in _INT32
    if kind == "str" or is_number or (kind not in ("bool", "int") and value in kind.split("|")):
        return value
    wanted = {"bool": "true or false", "int": "a 32-bit integer"}.get(kind, f"one of {kind}")
    hint = "options are separated by spaces" if "=" in value else ""
    raise InputError(f"{what} must be {wanted}, not '{value}'", place, hint)


def _what_can_be_set(info: PassInfo, option: str) -> str:
    others = f"; you can set {', '.join(info.options)}" if info.options else ""
    return f"it is always '{info.fixed[option]}'{others}"
