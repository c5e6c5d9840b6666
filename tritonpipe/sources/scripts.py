"""Scripts and test files, run with no device to record what they launch."""

import os
import re
from collections import Counter
from pathlib import Path

from msgspec.structs import replace

from tritonpipe.config.pipeline import Entry
from tritonpipe.model.errors import InputError
from tritonpipe.model.finding import Finding
from tritonpipe.model.kernel import Bundle
from tritonpipe.model.location import Location
from tritonpipe.model.target import Target
from tritonpipe.model.task import File
from tritonpipe.sources.context import Context, Loaded
from tritonpipe.sources.excerpts import as_text, excerpts, relocated
from tritonpipe.sources.launches import adjusted, launched_kernel
from tritonpipe.sources.python import Run, Stop, run_python
from tritonpipe.sources.skeleton import skeleton
from tritonpipe.store.store import Store

_TEST_FILE_NAME = re.compile(r"test_.*\.py|.*_test\.py")
_DEFINES_TESTS = re.compile(rb"^(def test|class Test|class \w+\(.*TestCase)", re.MULTILINE)
_IMPORTS_PYTEST = re.compile(rb"^(\xef\xbb\xbf)?(import|from) pytest\b", re.MULTILINE)
_HAS_MAIN_BLOCK = re.compile(rb"^if __name__ *==", re.MULTILINE)
_EXTRAS = {
    "torch": "install it beside tritonpipe, as the extra tritonpipe[torch]; a CPU build is enough",
    "pytest": "install it beside tritonpipe",
}


def load(entry: Entry, context: Context) -> Loaded:
    path = Path(entry.source)
    tests = is_test_file(path)
    run = run_python("record_launches", path, {"argv": entry.argv, "pytest": tests}, context)
    for stop in run.stops:
        if hint := _EXTRAS.get(stop.module):
            message = f"this needs {stop.module}, which is not installed"
            raise InputError(message, stop.location, hint)
    bundles = {key: _with_sources(bundle, context.store) for key, bundle in run.launched.items()}
    kernels = (launched_kernel(each, bundles[each.bundle]) for each in run.launches)
    chosen = (adjusted(each, entry) for each in kernels if entry.function in (None, each.name))
    notes = [_stopped(stop, _who(tests, times), run) for stop, times in Counter(run.stops).items()]
    if not run.launches and not run.stops:
        notes.append(_launched_nothing(path, list(run.bundles.values()), context.target))
    return Loaded(tuple(chosen), tuple(notes), run.files)


def is_test_file(path: Path) -> bool:
    """A file with a main block is a script, unless everything about it says pytest."""
    text = b"\n".join(path.read_bytes().splitlines())
    signs = (_TEST_FILE_NAME.fullmatch(path.name), _IMPORTS_PYTEST.search(text))
    enough = all if _HAS_MAIN_BLOCK.search(text) else any
    return bool(_DEFINES_TESTS.search(text)) and enough(signs)


def _with_sources(bundle: Bundle, store: Store) -> Bundle:
    """Libraries generate kernels into temporary files, and a finding has to show its line."""
    moved = {
        file: store.path(store.put(File(".py", as_text(excerpt).encode())))
        for file, excerpt in excerpts([bundle]).items()
        if not os.path.exists(file)
    }
    return relocated(bundle, moved)


def _who(tests: bool, times: int) -> str:
    return "the script" if not tests else "a test" if times == 1 else f"{times} tests"


def _stopped(stop: Stop, who: str, run: Run) -> Finding:
    helps = {
        "time": "give it smaller inputs, or raise --timeout",
        "exit": "if it needs arguments, put them after `--`" if not run.launches else "",
        "other": "kernels do not run here, so their outputs are zeros" if run.launches else "",
    }
    outcome = "what it launched is checked" if run.launches else "it had launched nothing"
    return Finding(
        rule="script-stopped",
        severity="warning" if run.launches else "error",
        location=stop.location,
        message=f"{who} stopped here: {stop.message}",
        details=(*stop.printed, outcome),
        help=helps.get(stop.cause, stop.help),
    )


def _launched_nothing(path: Path, bundles: list[Bundle], target: Target) -> Finding:
    note = Finding(
        rule="no-launches",
        severity="warning",
        location=Location(str(path)),
        message="this file launches no kernel",
        help="if it launches only when given arguments, put them after `--`",
    )
    if not bundles:
        return note
    pipeline = skeleton(bundles, target)
    return replace(
        note,
        location=Location(str(path), bundles[0].line),
        message=f"{note.message}, though it defines {', '.join(each.name for each in bundles)}",
        help=f"correct the types and values in this pipeline, and run it:\n{pipeline}",
        data={"pipeline": pipeline + "\n"},
    )
