"""Scripts and test files, run with no device to record what they launch."""

import dataclasses
import os
import re
import shlex
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from tritonpipe.config.pipeline import Entry
from tritonpipe.model.bundle import Bundle
from tritonpipe.model.errors import InputError
from tritonpipe.model.finding import Finding
from tritonpipe.model.kernel import Kernel
from tritonpipe.model.location import Location, display_path
from tritonpipe.model.rules import NO_LAUNCHES, NOT_CHECKED, SCRIPT_STOPPED
from tritonpipe.model.target import Target
from tritonpipe.sources.context import Context, Loaded
from tritonpipe.sources.excerpts import as_text, excerpts, relocated
from tritonpipe.sources.launches import adjusted
from tritonpipe.sources.python import Run, help_for, run_python, surroundings
from tritonpipe.sources.skeleton import skeleton
from tritonpipe.store.store import Store
from tritonpipe.worker.capture.messages import RecordLaunches, Stop
from tritonpipe.worker.rpc.messages import File

_TEST_FILE_NAME = re.compile(r"test_.*\.py|.*_test\.py")
_DEFINES_TESTS = re.compile(
    rb"^((async )?def test|class Test|class \w+\(.*TestCase|[ \t]+def test_\w+\(self\))",
    re.MULTILINE,
)
_IMPORTS_PYTEST = re.compile(rb"^(\xef\xbb\xbf)?(import|from) pytest\b", re.MULTILINE)
_HAS_MAIN_BLOCK = re.compile(rb"^if __name__ *==", re.MULTILINE)
OUTPUTS_ARE_ZEROS = "kernels do not run here, so their outputs are zeros"
_TESTS_ARE_IDLE = "pytest ran it: its tests are skipped, or they end before any launch"
_EXTRAS = {
    "torch": "install it beside tritonpipe, as the extra tritonpipe[torch]; a CPU build is enough",
    "pytest": "install it beside tritonpipe",
}


def load(entry: Entry, context: Context) -> Loaded:
    tests = is_test_file(Path(entry.source))
    request = RecordLaunches(entry.source, surroundings(context), entry.argv, tests)
    run = run_python(request, context)
    is_idle_script = not (tests or run.launched or run.stops or entry.argv)
    if is_idle_script and is_test_file(Path(entry.source), prefer_pytest=True):
        tests = True
        run = run_python(dataclasses.replace(request, with_pytest=True), context)
    return loaded_from(run, entry, context, tests)


def loaded_from(run: Run, entry: Entry, context: Context, tests: bool) -> Loaded:
    path = Path(entry.source)
    for stop in run.stops:
        if hint := _EXTRAS.get(stop.missing):
            message = f"this needs {stop.missing}, which is not installed"
            raise InputError(message, stop.location, hint)
    kernels = _with_sources(run.launched, context.store)
    chosen = (
        adjusted(kernel, entry) for kernel in kernels if entry.function in (None, kernel.name)
    )
    notes = [_stopped(stop, _who(tests, times), run) for stop, times in Counter(run.stops).items()]
    lost_kernels = any(stand_in.loses_kernels for stand_in in run.stand_ins)
    if not (run.launched or run.stops or lost_kernels):
        note = _launched_nothing(path, list(run.bundles.values()), context.target)
        notes.append(dataclasses.replace(note, details=(_TESTS_ARE_IDLE,) if tests else ()))
    notes += run.notes(entry.source)
    return Loaded(tuple(chosen), tuple(notes), run.files, defined=tuple(run.bundles.values()))


def is_test_file(path: Path, prefer_pytest: bool = False) -> bool:
    """A file with a main block is a script, unless everything about it says pytest."""
    text = b"\n".join(path.read_bytes().splitlines())
    signs = (_TEST_FILE_NAME.fullmatch(path.name), _IMPORTS_PYTEST.search(text))
    enough = all if _HAS_MAIN_BLOCK.search(text) and not prefer_pytest else any
    return bool(_DEFINES_TESTS.search(text)) and enough(signs)


def _with_sources(kernels: Sequence[Kernel], store: Store) -> list[Kernel]:
    """Libraries generate kernels into temporary files, and a finding has to show its line."""
    bundles = [kernel.bundle for kernel in kernels if kernel.bundle]
    moved = {
        file: store.path(store.put(File(".py", as_text(excerpt).encode())))
        for file, excerpt in excerpts(bundles).items()
        if not os.path.exists(file)
    }
    bundles = [relocated(bundle, moved) for bundle in bundles]
    return [
        replace(kernel, bundle=bundle, location=Location(bundle.file, bundle.line))
        for kernel, bundle in zip(kernels, bundles, strict=True)
    ]


def _who(tests: bool, times: int) -> str:
    return "the script" if not tests else "a test" if times == 1 else f"{times} tests"


def _stopped(stop: Stop, who: str, run: Run) -> Finding:
    helps = {
        "time": "give it smaller inputs, or raise --timeout",
        "exit": "if it needs arguments, put them after `--`" if not run.launched else "",
        "other": OUTPUTS_ARE_ZEROS if run.launched else "",
    }
    outcome = "what it launched is checked" if run.launched else "it had launched nothing"
    is_error = stop.cause == "launch" or not (run.launched or stop.cause == "newer")
    return Finding(
        rule=NOT_CHECKED if stop.cause == "newer" else SCRIPT_STOPPED,
        severity="error" if is_error else "warning",
        location=stop.location,
        message=f"{who} stopped here: {stop.message}",
        details=(*stop.printed, outcome),
        help=helps.get(stop.cause, help_for(stop)),
    )


def _launched_nothing(path: Path, bundles: list[Bundle], target: Target) -> Finding:
    note = Finding(
        rule=NO_LAUNCHES,
        severity="warning",
        location=Location(str(path)),
        message="this file launches no kernel",
        help="if it launches only when given arguments, put them after `--`",
    )
    if not bundles:
        return note
    command = shlex.join(["tritonpipe", "init", display_path(str(path)), "-t", str(target)])
    return dataclasses.replace(
        note,
        location=Location(str(path), bundles[0].line),
        message=f"{note.message}, though it defines {', '.join(bundle.name for bundle in bundles)}",
        help=f"`{command}` writes a pipeline for it, and takes a whole folder too",
        data={"pipeline": skeleton(bundles, [target])},
    )
