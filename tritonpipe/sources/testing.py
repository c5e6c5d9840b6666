"""Tests and scripts, run with their kernels in the emulator and their asserts live."""

import dataclasses
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from tritonpipe.config.pipeline import Entry
from tritonpipe.model.errors import InputError
from tritonpipe.model.finding import Finding
from tritonpipe.model.location import Location
from tritonpipe.model.rules import SCRIPT_STOPPED
from tritonpipe.sources import scripts
from tritonpipe.sources.context import Context, Loaded, Testing
from tritonpipe.sources.launches import adjusted, kernel_of
from tritonpipe.sources.python import Run, run_python, surroundings
from tritonpipe.toolchains.task import Answerers
from tritonpipe.worker.emulate.messages import Compile, Compiled, Progress, RunTests


def is_test_file(path: Path) -> bool:
    return scripts.is_test_file(path, prefer_pytest=True)


def runnable(paths: Iterable[Path]) -> list[Path]:
    """Of a folder's files. Beside tests, the others are the modules that they import."""
    files = [path for path in paths if path.suffix == ".py"]
    return list(filter(is_test_file, files)) or files


def load(entry: Entry, context: Context, testing: Testing) -> Loaded:
    with_pytest = bool(entry.test) or is_test_file(Path(entry.source))
    request = RunTests(
        entry.source, surroundings(context), entry.argv, with_pytest, testing.emulation, entry.test
    )
    answerers: Answerers = {
        Compile: partial(_compile, entry, testing),
        Progress: partial(testing.on_progress, entry.source),
    }
    run = run_python(request, context, answerers)
    _require_understood(run, entry, with_pytest)
    loaded = scripts.loaded_from(run, entry, context, with_pytest)
    # In a suite, a file may well test only host code, or have all its tests deselected.
    notes = [
        _as_error(note) for note in loaded.notes if note.rule != "no-launches" or not with_pytest
    ]
    if with_pytest or not run.stops:
        notes += (test.finding for test in run.tests if test.finding)
    if any(note.severity == "error" for note in notes):
        notes = [note for note in notes if note.rule != "no-launches"]
    return replace(loaded, notes=tuple(notes), tests=run.tests)


def _compile(entry: Entry, testing: Testing, question: Compile) -> Compiled:
    launched = kernel_of(question.variant, question.bundle)
    kernel = adjusted(launched, entry)
    if kernel.matrix or (kernel.signature, kernel.constexprs) != (
        launched.signature,
        launched.constexprs,
    ):
        raise InputError(
            f"a test must run {kernel.name} with the types and constexprs of its launch",
            entry.declared or Location(entry.source),
            "change them in the script: its grid and tensors depend on them",
        )
    return testing.compile(kernel)


def _require_understood(run: Run, entry: Entry, with_pytest: bool) -> None:
    """pytest exits by itself only over its arguments or its settings."""
    for stop in run.stops:
        if with_pytest and stop.cause == "exit" and not stop.location.line:
            said = [line for line in stop.printed if "error" in line.lower()] or stop.printed
            raise InputError(f"pytest refused to start: {' '.join(said[-1:])}", stop.location)


def _as_error(note: Finding) -> Finding:
    """Whatever came after a stop was not tested."""
    if note.rule != SCRIPT_STOPPED:
        return note
    return dataclasses.replace(note, severity="error", details=note.details[:-1])
