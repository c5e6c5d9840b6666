"""Scripts and test files, run with no device to record what they launch."""

import json
import os
import re
from collections import Counter
from pathlib import Path

from tritonpipe.config.pipeline import Entry
from tritonpipe.model.errors import InputError
from tritonpipe.model.finding import Finding
from tritonpipe.model.kernel import Bundle
from tritonpipe.model.location import Location, display_path
from tritonpipe.model.target import Target
from tritonpipe.model.task import File
from tritonpipe.sources.context import Context, Loaded
from tritonpipe.sources.excerpts import as_text, excerpts, relocated
from tritonpipe.sources.launches import adjusted, launched_kernel
from tritonpipe.sources.python import Run, Stop, run_python
from tritonpipe.store.store import Store

_TEST_FILE_NAME = re.compile(r"test_.*\.py|.*_test\.py")
_DEFINES_TESTS = re.compile(rb"^(def test|class Test|class \w+\(.*TestCase)", re.MULTILINE)
_IMPORTS_PYTEST = re.compile(rb"^(\xef\xbb\xbf)?(import|from) pytest\b", re.MULTILINE)
_HAS_MAIN_BLOCK = re.compile(rb"^if __name__ *==", re.MULTILINE)
_SIZE_NAME = re.compile(r"[MNKmnk]|.*(stride|size|count|numel|dim|len).*|(n|num)_.*")
_REAL_NAME = re.compile(r"eps|epsilon|alpha|beta|(\w+_)?scale")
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
    if not run.launches and (run.bundles or not run.stops):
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
        "other": "kernels do not run here, so their outputs are zeros" if run.launches else "",
    }
    outcome = "what it launched is checked" if run.launches else "it had launched nothing"
    return Finding(
        rule="script-stopped",
        severity="warning" if run.launches else "error",
        location=stop.location,
        message=f"{who} stopped here: {stop.message}",
        details=(outcome,),
        help=helps.get(stop.cause, stop.help),
    )


def _launched_nothing(path: Path, bundles: list[Bundle], target: Target) -> Finding:
    skeleton = ["version: 1", f"targets: [{target}]", "kernels:"]
    skeleton += [line for bundle in bundles for line in _skeleton_entry(bundle)]
    defined = ", ".join(bundle.name for bundle in bundles)
    return Finding(
        rule="no-launches",
        severity="warning",
        location=Location(str(path), bundles[0].line if bundles else 0),
        message="this file launches no kernel"
        + (f", though it defines {defined}" if bundles else ""),
        help="\n".join(["correct the types and values in this pipeline, and run it:", *skeleton])
        if bundles
        else "if it launches only when given arguments, put them after `--`",
        data={"pipeline": "\n".join(skeleton) + "\n"} if bundles else {},
    )


def _skeleton_entry(bundle: Bundle) -> list[str]:
    source = bundle.definitions[bundle.name]["source"]
    names = [x.name for x in bundle.parameters if not x.constexpr]
    types = [f"{name}: {_guessed_type(name, source)}" for name in names]
    values = [f"{x.name}: 64" for x in bundle.parameters if x.constexpr and not x.has_default]
    return [
        f"  - source: {json.dumps(display_path(bundle.file), ensure_ascii=False)}",
        f"    function: {bundle.name}",
        f"    signature: {{{', '.join(types)}}}",
        *([f"    constexprs: {{{', '.join(values)}}}"] if values else []),
    ]


def _guessed_type(name: str, source: str) -> str:
    """Pointers are only ever added to, so what is multiplied or compared is a number."""
    if _REAL_NAME.fullmatch(name):
        return "fp32"
    in_arithmetic = re.search(rf"[*/%<>]=? *{name}\b|\b{name} *[*/%<>]", re.sub("#.*", "", source))
    is_size = in_arithmetic or _SIZE_NAME.fullmatch(name)
    return "i32" if is_size and "ptr" not in name.lower() else '"*fp32:16"'
