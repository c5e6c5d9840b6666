"""Tests and scripts, run with their kernels in the emulator and their asserts live."""

import dataclasses
from collections import Counter
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from tritonpipe.config.pipeline import Entry
from tritonpipe.model.errors import InputError
from tritonpipe.model.finding import Finding
from tritonpipe.model.location import Location, display_path
from tritonpipe.model.rules import NO_LAUNCHES, NOT_CHECKED, SCRIPT_STOPPED
from tritonpipe.model.testing import TestResult, failed_test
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
    stops = [note for note in loaded.notes if note.rule in (SCRIPT_STOPPED, NOT_CHECKED)]
    # A script is its own only test, so a stop takes that test's place.
    finished = run.tests if with_pytest or not stops else ()
    tests = (*finished, *(_not_run(stop, entry, context) for stop in stops))
    notes = [note for note in loaded.notes if note not in stops]
    # In a suite, a file may well test only host code, or have all its tests deselected.
    if with_pytest or any(test.finding for test in tests):
        notes = [note for note in notes if note.rule != NO_LAUNCHES]
    notes += (test.finding for test in tests if test.finding)
    return replace(loaded, notes=tuple(notes), tests=tests)


def with_note_if_idle(loaded: Loaded) -> Loaded:
    """Of all that a target ran. Another target's kernels would make its run look like a success."""
    outcomes = Counter(test.outcome for test in loaded.tests)
    is_explained = any(note.rule == NO_LAUNCHES or failed_test(note) for note in loaded.notes)
    if loaded.kernels or not outcomes or is_explained:
        return loaded
    first = min(loaded.tests, key=lambda test: test.outcome != "skipped")
    note = Finding(
        rule=NO_LAUNCHES,
        severity="error",
        location=first.location,
        message=f"no test launched a kernel for {first.target}: "
        f"{outcomes['passed']:,} passed and {outcomes['skipped']:,} skipped",
        details=(f"this one was skipped: {first.reason}",) if outcomes["skipped"] else (),
        help="run tests that launch a kernel there, or leave that target out",
    )
    return replace(loaded, notes=(*loaded.notes, note))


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


def _not_run(stop: Finding, entry: Entry, context: Context) -> TestResult:
    """Stands for whatever the file would have tested after the stop."""
    name, target = display_path(entry.source), str(context.target)
    reason = stop.message.partition(": ")[2]
    finding = dataclasses.replace(
        stop,
        severity="error",
        message=f"this file could not run to its end: {reason}",
        details=stop.details[:-1],
        help="" if stop.help == scripts.OUTPUTS_ARE_ZEROS else stop.help,
        data={"test": name, "target": target},
    )
    return TestResult(name, target, "not-run", Location(entry.source), reason, finding=finding)
