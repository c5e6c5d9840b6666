"""Takes over the passes of a back end's stage: to list them, edit them, or run them one by one."""

from __future__ import annotations

import re
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

from tritonpipe.model.target import Target, TritonTarget
from tritonpipe.worker.compile.mlir_driver import LOCATIONS
from tritonpipe.worker.compile.passes import programs, registry
from tritonpipe.worker.compile.passes.blame import blame, crash_report
from tritonpipe.worker.compile.passes.edits import Edit, Editor, Window
from tritonpipe.worker.compile.passes.spelling import Call, parse_call
from tritonpipe.worker.compile.passes.steps import Step
from tritonpipe.worker.compile.stages import compiler_for
from tritonpipe.worker.compile.triton_api import IS_ASCEND, Compiler
from tritonpipe.worker.diagnostics import refusal
from tritonpipe.worker.rpc.context import Refusal, TaskContext

_STAGES = ("ttir", "ttadapter") if IS_ASCEND else ("ttir", "ttgir", "llir")
# Between them, these run nearly every pass that has options.
_OTHER_CHIPS = (
    *(TritonTarget("cuda", arch, 32) for arch in (80, 100)),
    *(TritonTarget("hip", arch, 64) for arch in ("gfx942", "gfx950")),
)
# A printed module starts so. A line of source in a diagnostic has a caret under it.
_REPRODUCER = re.compile(r'^(?:#|module |"builtin\.).*\n(?![ \t]*\^)(?s:.*?)^\{-#', re.MULTILINE)
_run_program = subprocess.run


class _Listed(Exception):
    """Ends a stage whose passes are all known."""


class Stopped(BaseException):
    """Ends a stage where a Python pass stands. It is no error, so no handler of errors takes it."""

    def __init__(self, module: Any) -> None:
        self.module = module
        """libtriton's, or a program's text."""


class PassRunner:
    """Runs passes one at a time. With `tracing`, it keeps every step."""

    def __init__(self, target: Target, task: TaskContext, tracing: bool = False) -> None:
        self.steps: list[Step] = []
        self.target = target
        self.task = task
        self._tracing = tracing

    @contextmanager
    def intercepting(
        self,
        edits: Sequence[Edit] = (),
        start: str = "",
        stop: str = "",
        resumed: Path | None = None,
    ) -> Iterator[None]:
        """Within this, the back end's passes are edited and then run here.

        Only those between the markers `start` and `stop` run. A program then reads `resumed`.
        """
        editor, window = Editor(edits), Window(start, stop)

        def on_module(module: Any, calls: list[Call]) -> None:
            self.run(module, window.within(editor.edited(calls)))
            if window.has_ended:
                raise Stopped(module)

        def on_command(command: list[str], calls: list[Call]) -> str:
            calls = window.within(editor.edited(calls))
            program, source, *output = command
            command = [program, str(resumed or source)]
            if window.has_ended:
                raise Stopped(self.run_program([*command, LOCATIONS], calls))
            return self.run_program([*command, *output], calls)

        with _diverted(on_module, on_command):
            yield
        for edit in editor.unapplied():
            raise Refusal(f"an edit names {edit.anchor}, which this job's options leave out")

    def run(self, module: Any, calls: list[Call]) -> None:
        text = str(module)
        for call in calls:
            step = Step(self._completed(call), text)
            if self._tracing:
                self.steps.append(step)
            printed = len(self.task.printed())
            try:
                with self.task.on_crash(crash_report(self.target, step)):
                    step.seconds = registry.run_pass(module, step.call)
            except RuntimeError as error:
                said = self.task.printed()[printed:]
                log = own_words(said) or said
                raise blame(self.target, self.task, step, refusal(log, str(error))) from None
            step.after = text = str(module)

    def run_program(self, command: list[str], calls: list[Call], *printing: str) -> str:
        if self._tracing:
            flags = [call.flag for call in calls]
            self.steps += programs.dumped_steps([*command, *flags], calls=calls)
        return programs.run(self.target, self.task, [*command, *printing], calls)

    def _completed(self, call: Call) -> Call:
        """libtriton takes every option or none. One that is left out gets the back end's value."""
        if not (omitted := registry.omitted_options(call)):
            return call
        uses = (use for use in self._every_use() if use.name == call.name)
        usual = next(uses, call).options
        return call.with_options({name: usual[name] for name in usual if name in omitted})

    def _every_use(self) -> Iterator[Call]:
        """The calls that the job's own back end makes, and then those for other chips."""
        setups = [(self.target.triton, self.task.options)]
        setups += [(other, {}) for other in _OTHER_CHIPS if not IS_ASCEND]
        for target, options in setups:
            for stage in _STAGES:
                yield from _listed(Compiler(target, options, self.task.facts), stage)


def own_passes(target: Target, task: TaskContext) -> dict[str, list[Call]]:
    """The list that the back end would run in each stage."""
    return {stage: _listed(compiler_for(target, task), stage) for stage in _STAGES}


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


def own_words(log: str) -> str:
    """A pass's diagnostics, up to the reproducer that Triton prints. That one lacks locations."""
    reproducer = _REPRODUCER.search(log) if "\n{-#" in log else None
    return log[: reproducer.start()] if reproducer else log
