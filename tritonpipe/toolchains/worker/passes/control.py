"""Takes over the passes of a back end's stage: to list them, edit them, or run them one by one."""

from __future__ import annotations

import dataclasses
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any
from unittest import mock

from ..diagnostics import refusal
from ..protocol import Refusal, Request
from ..triton_api import IS_ASCEND, Compiler
from . import programs, registry
from .blame import blame, blamed_for_death
from .edits import Edit, edited
from .spelling import Call, parse_call
from .steps import Step

_STAGES = ("ttir", "ttadapter") if IS_ASCEND else ("ttir", "ttgir", "llir")
# Between them, these run nearly every pass that has options.
_OTHER_CHIPS = (("cuda", "80"), ("cuda", "100"), ("hip", "gfx942"), ("hip", "gfx950"))
_run_program = subprocess.run


class _Listed(Exception):
    """Ends a stage whose passes are all known."""


class Driver:
    """Runs passes one at a time. With `tracing`, it keeps every step."""

    def __init__(self, request: Request, tracing: bool = False) -> None:
        self.steps: list[Step] = []
        self.request = request
        self._tracing = tracing
        self._edits = [Edit(**each) for each in request.arguments.get("edits", ())]

    @contextmanager
    def in_charge(self) -> Iterator[None]:
        """Within this, the back end's passes are edited and then run here."""
        with _diverted(
            lambda module, calls: self.run(module, edited(calls, self._edits)),
            lambda command, calls: self.run_program(command, edited(calls, self._edits)),
        ):
            yield
        for edit in self._edits:
            if not edit.applied:
                raise Refusal(f"an edit names {edit.anchor}, which this job's options leave out")

    def run(self, module: Any, calls: list[Call]) -> None:
        text = str(module)
        for call in calls:
            step = Step(_completed(self.request, call), text)
            if self._tracing:
                self.steps.append(step)
            printed = len(self.request.printed())
            try:
                with blamed_for_death(self.request, step):
                    step.seconds = registry.run_pass(module, step.call)
            except RuntimeError as error:
                log = _own_words(self.request.printed()[printed:])
                raise blame(self.request, step, refusal(log, str(error))) from None
            step.after = text = str(module)

    def run_program(self, command: list[str], calls: list[Call], *printing: str) -> str:
        if self._tracing:
            flags = [call.flag for call in calls]
            self.steps += programs.dumped_steps([*command, *flags], calls=calls)
        return programs.run(self.request, [*command, *printing], calls)


def own_passes(request: Request) -> dict[str, list[Call]]:
    """The list that the back end would run in each stage."""
    return {stage: _listed(Compiler(request), stage) for stage in _STAGES}


def _listed(compiler: Compiler, stage: str) -> list[Call]:
    calls: list[Call] = []

    def note(_: object, queued: list[Call]) -> None:
        calls.extend(queued)
        # These go on to use what their one list of passes should have made.
        if stage in ("llir", "ttadapter"):
            raise _Listed

    with _diverted(note, note), suppress(_Listed):
        compiler.stage(stage)(compiler.parse(registry.empty_module_file()))
    return calls


def _completed(request: Request, call: Call) -> Call:
    """libtriton takes every option or none. One that is left out gets the back end's value."""
    if not (omitted := registry.omitted_options(call)):
        return call
    uses = (each for each in _every_use(request) if each.name == call.name)
    usual = next(uses, call).options
    return call.with_options({name: usual[name] for name in usual if name in omitted})


def _every_use(request: Request) -> Iterator[Call]:
    """The calls that the job's own back end makes, and then those for other chips."""
    others = [
        dataclasses.replace(request, arguments={"target": {"backend": backend, "arch": arch}})
        for backend, arch in _OTHER_CHIPS
        if not IS_ASCEND
    ]
    for each in (request, *others):
        for stage in _STAGES:
            yield from _listed(Compiler(each), stage)


@contextmanager
def _diverted(
    on_module: Callable[[Any, list[Call]], None],
    on_command: Callable[[list[str], list[Call]], object],
) -> Iterator[None]:
    """triton-ascend runs the passes of ttadapter in a program, and the others in the process."""
    adapter = mock.patch.object(subprocess, "run", partial(_divert_adapter, on_command))
    with registry.diverted(on_module), adapter:
        yield


def _divert_adapter(
    on_command: Callable[[list[str], list[Call]], object], command: Any, **settings: Any
) -> Any:
    if not (str(command[0]).endswith("triton-adapter-opt") and "-o" in command):
        return _run_program(command, **settings)
    end = command.index("-o")
    with mock.patch.object(subprocess, "run", _run_program):
        return on_command([*command[:2], *command[end:]], list(map(parse_call, command[2:end])))


def _own_words(log: str) -> str:
    """A pass's diagnostics, up to the reproducer that Triton prints. That one lacks locations."""
    lines = log.splitlines()
    starts = (at for at, line in enumerate(lines) if line.startswith(("#", "module ", '"builtin.')))
    return "\n".join(lines[: next(starts, None)]) or log
