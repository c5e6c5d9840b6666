"""The MLIR passes that a target's toolchains have, and checks of what users ask of them."""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from tritonpipe.model.errors import InputError, suggest, unknown
from tritonpipe.model.location import Location
from tritonpipe.worker.compile.messages import PassGroup, PassInfo
from tritonpipe.worker.compile.passes.spelling import Call, parse_call
from tritonpipe.worker.rpc.messages import Program

_INT32 = range(-(2**31), 2**31)
_SWITCH = {"true": "true", "1": "true", "false": "false", "0": "false"}


class Tool(NamedTuple):
    """libtriton, or a program that runs passes."""

    name: str
    program: Program | None
    reads: str
    """The kind of MLIR that only this tool can read. Empty for libtriton."""
    passes: dict[str, PassInfo]


class Catalogue(NamedTuple):
    tools: list[Tool]
    """In the order in which they lower a kernel."""
    lists: dict[str, list[str]]
    """The back end's own passes for each stage, under its default options."""

    @property
    def names(self) -> set[str]:
        return {name for tool in self.tools for name in tool.passes}

    def groups(self, calls: Iterable[tuple[Call, Location | None]], kind: str) -> list[PassGroup]:
        """Gives each pass to a tool. One that several have goes to the one that reads the IR."""
        current = next((at for at, tool in enumerate(self.tools) if tool.reads == kind), 0)
        assigned = []
        for call, place in calls:
            able = [at for at, tool in enumerate(self.tools) if call.name in tool.passes]
            if not able:
                raise unknown_pass(call.name, self.names, place)
            current = next((at for at in able if at >= current), able[-1])
            tool = self.tools[current]
            assigned.append((tool.program, str(checked(call, tool.passes, place))))
        groups = [
            PassGroup(program, tuple(spelled for _, spelled in group))
            for program, group in groupby(assigned, key=lambda pair: pair[0])
        ]
        return groups or [PassGroup(self.tools[current].program, ())]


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
