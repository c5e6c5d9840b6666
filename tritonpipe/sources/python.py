"""Runs a user's Python in a fresh worker, or recalls what it gave the last time."""

import importlib.util
import os
import re
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from tritonpipe.model.digest import digest
from tritonpipe.model.kernel import Bundle
from tritonpipe.model.location import Location
from tritonpipe.model.result import Failure
from tritonpipe.model.task import Task
from tritonpipe.sources.context import Context
from tritonpipe.sources.launches import Launch, read_journal
from tritonpipe.store.memo import Dependencies, names_in, recall, remember
from tritonpipe.toolchains.environment import COMPILER_PREFIXES
from tritonpipe.toolchains.find import find, triton_for_our_python
from tritonpipe.toolchains.fingerprint import worker_digest
from tritonpipe.toolchains.toolchain import Interpreter, Toolchain

_FRAME_OF_CRASH = re.compile(r'File "([^"]+)", line (\d+) in ')
# The worker times the user's code itself, to say where it was. This lets it start and answer.
_SECONDS_OF_GRACE = 20

Cause = Literal[
    "import",
    "triton",  # It wants a part of Triton that this one lacks.
    "python",  # A package of the user's is built for another Python than the toolchain's.
    "absent",  # It used a result of a package that is only stood in for.
    "asm",  # It read a stage's output that cannot be compiled.
    "processes",  # It had started a process that has none of our stand-ins.
    "exit",
    "time",
    "system",  # Such as a crash or a refused connection.
    "other",
]
# These may go away with no change to anything that the run is known to have read.
_PASSING_CAUSES = ("import", "python", "processes", "time", "system")
_HELPS = {
    "python": "run tritonpipe under Python 3.11, which suits every toolchain",
    "absent": "torch_npu, and torch where it is missing, are stand-ins whose calls give no value",
    "processes": "the processes that it spawns have no stand-in for the device, and their "
    "launches are not seen: call their function directly, as in `worker(0)`",
}


class Stop(Struct, frozen=True):
    """Where and why the Python ended before its end. Each test of a test file may have one."""

    message: str
    location: Location
    cause: Cause
    module: str = ""
    """The module that could not be found."""
    printed: tuple[str, ...] = ()
    """The last lines that it wrote to standard error before it called `exit`."""

    @property
    def help(self) -> str:
        if self.cause == "import" and self.module:
            return "install it in the environment that runs tritonpipe, or add it to PYTHONPATH"
        return _HELPS.get(self.cause, "")


class Run(Struct, frozen=True, kw_only=True):
    stops: tuple[Stop, ...] = ()
    launches: tuple[Launch, ...] = ()
    launched: dict[int, Bundle] = {}
    """The launches' functions."""
    bundles: dict[str, Bundle] = {}
    """The functions asked for, or those of a script that launched nothing."""
    names: tuple[str, ...] = ()
    """All the functions in a kernel file."""
    files: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()
    listed_variables: bool = False
    """Whether it went through the whole environment, so that a new variable may matter."""

    def met(self, cause: Cause) -> bool:
        return any(stop.cause == cause for stop in self.stops)


def run_python(handler: str, path: Path, arguments: dict[str, Any], context: Context) -> Run:
    """`handler` is one of those in `worker/capture/handlers.py`."""
    arguments = arguments | {
        "path": str(path),
        "folder": os.getcwd(),
        "target": msgspec.to_builtins(context.target),
        "overlay": context.overlay,
        "prefixes": COMPILER_PREFIXES,
    }
    setting = (context.toolchain, context.env, worker_digest(), _installed_packages())
    key = digest(handler, arguments, setting)
    if not context.afresh and (run := recall(context.store, key, Run)) is not None:
        return run
    started = time.time_ns()
    runs = list(_attempts(handler, arguments, context))
    run = max(reversed(runs), key=_progress)
    files = sorted({str(path), *(file for each in runs for file in each.files)})
    dependencies = Dependencies.now(
        files,
        {name for each in runs for name in each.variables},
        {folder for each in runs for folder in each.folders},
        any(each.listed_variables for each in runs),
    )
    own = [file for file in files if "-packages/" not in file and os.path.exists(file)]
    run = replace(run, files=tuple(own), folders=(), variables=())
    repeatable = not any(stop.cause in _PASSING_CAUSES for stop in run.stops)
    if repeatable and not any(_changed_since(started, file) for file in files):
        remember(context.store, key, run, dependencies)
    return run


def _progress(run: Run) -> tuple[int, ...]:
    """Of runs that got as far, the one to report is stopped by the code and not by our choices."""
    return not run.stops, len(run.launches), not run.met("triton"), not run.met("python")


def _attempts(handler: str, arguments: dict[str, Any], context: Context) -> Iterator[Run]:
    """First as the target's machine would run it. Then with what the code turned out to need.

    `torch_npu` is held back from GPU targets because code that finds it takes its NPU path.
    """
    toolchain, npu = context.toolchain, context.target.backend == "ascend"
    tried: dict[Toolchain, Run] = {}
    while True:
        run = tried[toolchain] = _attempt(handler, arguments | {"npu": npu}, toolchain, context)
        yield run
        if not npu and any(stop.module.startswith("torch_npu") for stop in run.stops):
            npu = True
        elif (other := _other(toolchain, run)) and other not in tried:
            toolchain = other
        else:
            break
    # A kernel file seldom needs the torch that it imports.
    for toolchain, earlier in tried.items():
        if handler == "lift_functions" and run.stops and earlier.met("python"):
            yield _attempt(handler, arguments | {"npu": npu, "torch": False}, toolchain, context)


def _other(toolchain: Toolchain, run: Run) -> Toolchain | None:
    """A bundle that either Triton has lifted can be compiled by the other."""
    if run.met("python"):
        triton = toolchain if toolchain.kind == "triton" else find("triton")[0]
        return triton if _has_our_python(triton) else triton_for_our_python(triton.version)
    if not run.met("triton"):
        return None
    if toolchain.kind == "triton-ascend":
        return find("triton")[0]
    wants_ascend = any(re.search("ascend|libentry", stop.message) for stop in run.stops)
    return find("triton-ascend")[0] if wants_ascend else None


def _attempt(
    handler: str, arguments: dict[str, Any], toolchain: Toolchain, context: Context
) -> Run:
    import tempfile

    from tritonpipe.toolchains.process import Worker

    with tempfile.NamedTemporaryFile() as journal:
        arguments = arguments | {"journal": journal.name, "seconds": context.limits.seconds}
        limits = replace(context.limits, seconds=context.limits.seconds + _SECONDS_OF_GRACE)
        task = Task(handler=f".capture.handlers:{handler}", arguments=arguments, limits=limits)
        with Worker(_interpreter(toolchain, context.env)) as worker:
            answer = worker.run(task)
        launched, launches = read_journal(journal)
    if answer.failure:
        run = Run(stops=(_crash(answer.failure, arguments["path"]),))
    else:
        run = msgspec.convert(answer.value, Run)
    stops = tuple(_blaming_python(stop, toolchain) for stop in run.stops)
    return replace(run, stops=stops, launched=launched, launches=launches)


def _blaming_python(stop: Stop, toolchain: Toolchain) -> Stop:
    """An import that fails in the toolchain's Python may well work in the user's."""
    if stop.cause != "import" or _has_our_python(toolchain):
        return stop
    if stop.module and not importlib.util.find_spec(stop.module.partition(".")[0]):
        return stop
    message = f"it needs {toolchain}, whose Python cannot import the packages of this one"
    return Stop(message, stop.location, "python")


def _crash(failure: Failure, path: str) -> Stop:
    """After a fatal signal, the log lists the frames from the innermost outwards."""
    lines = [int(line) for file, line in _FRAME_OF_CRASH.findall(failure.log) if file == path]
    return Stop(failure.message, Location(path, lines[0] if lines else 0), "system")


def _interpreter(toolchain: Toolchain, env: dict[str, str]) -> Interpreter:
    """The toolchain supplies `triton`, and this interpreter the rest."""
    own = toolchain.interpreter(env)
    if toolchain.origin == "this interpreter":
        return Interpreter(sys.executable, _import_path(), own.env)
    if _has_our_python(toolchain):
        return Interpreter(sys.executable, (*own.import_path, *_import_path()), own.env)
    standard_library = os.path.dirname(os.__file__)
    packages = [x for x in _import_path() if "-packages" in x or not x.startswith(standard_library)]
    return replace(own, import_path=(*own.import_path, *packages))


def _has_our_python(toolchain: Toolchain) -> bool:
    ours = f"/python{sys.version_info.major}.{sys.version_info.minor}/"
    return toolchain.python == sys.executable or ours in toolchain.folder


def _import_path() -> tuple[str, ...]:
    return tuple(map(os.path.abspath, sys.path))


def _installed_packages() -> dict[str, list[str]]:
    """The names of a package's files tell its version, and nothing has to be opened."""
    return {
        f"{at} {folder}": [name for name in names_in(folder) if name != "__pycache__"]
        if "-packages" in folder
        else []
        for at, folder in enumerate(_import_path())
    }


def _changed_since(time_ns: int, path: str) -> bool:
    return os.path.exists(path) and os.stat(path).st_ctime_ns > time_ns
