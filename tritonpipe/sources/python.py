"""Runs a user's Python in a fresh worker, or recalls what it gave the last time."""

import dataclasses
import importlib.util
import os
import re
import sys
import time
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from tritonpipe.backends import BACKENDS, backend_of, distributions
from tritonpipe.model.bundle import Bundle
from tritonpipe.model.digest import digest
from tritonpipe.model.failure import Failure
from tritonpipe.model.finding import Finding
from tritonpipe.model.installed import in_site_folder, in_standard_library
from tritonpipe.model.kernel import Kernel
from tritonpipe.model.location import Location
from tritonpipe.model.rules import NOT_CHECKED, STOOD_IN
from tritonpipe.model.testing import TestResult
from tritonpipe.sources.context import Context
from tritonpipe.sources.launches import Journal
from tritonpipe.sources.writes import Writes
from tritonpipe.store.memo import Dependencies, installed_distributions, recall, remember
from tritonpipe.toolchains.environment import COMPILER_PREFIXES
from tritonpipe.toolchains.find import find, for_our_python
from tritonpipe.toolchains.fingerprint import code_digest, variables_with_content
from tritonpipe.toolchains.task import Answerers, Task
from tritonpipe.toolchains.toolchain import Interpreter, Toolchain, import_path, interpreter_for
from tritonpipe.worker.capture.messages import (
    SECONDS_OF_GRACE,
    Cause,
    Ending,
    LiftFunctions,
    PythonRequest,
    StandIn,
    Stop,
    Surroundings,
)
from tritonpipe.worker.rpc.messages import JOURNAL, Observed

_FRAME_OF_CRASH = re.compile(r'File "([^"]+)", line (\d+) in ')
# These may go away with no change to anything that the run is known to have read.
_TRANSIENT_CAUSES = ("import", "python", "processes", "time", "system", "native")
# Each costs a run, and a script may load one from a new temporary path every time.
_MOST_LIBRARIES = 8
_HELPS = {
    "newer": "install that release beside tritonpipe, or name its Python with --toolchain",
    "python": "run tritonpipe under Python 3.11, which suits every toolchain",
    "absent": "the package that adds the device to torch, and torch where it is missing, are "
    "stand-ins whose calls give no value",
    "processes": "the processes that it spawns have no stand-in for the device, and their "
    "launches are not seen: call their function directly, as in `worker(0)`",
}


class Run(Struct, frozen=True, kw_only=True):
    stops: tuple[Stop, ...] = ()
    launched: tuple[Kernel, ...] = ()
    bundles: dict[str, Bundle] = {}
    """The functions asked for, or those of a script that launched nothing."""
    names: tuple[str, ...] = ()
    """All the functions in a kernel file."""
    files: tuple[str, ...] = ()
    """The user's own, of those that it read."""
    tests: tuple[TestResult, ...] = ()
    writes: Writes = Writes()
    stand_ins: tuple[StandIn, ...] = ()
    failed_libraries: tuple[str, ...] = ()

    def notes(self, source: str) -> tuple[Finding, ...]:
        """What was not as on the user's machine."""
        stood_in = (_stood_in(stand_in, source, bool(self.launched)) for stand_in in self.stand_ins)
        return (*stood_in, *self.writes.notes(source))

    def met(self, cause: Cause) -> bool:
        return any(stop.cause == cause for stop in self.stops)


def help_for(stop: Stop) -> str:
    if stop.cause == "import" and stop.missing:
        return "install it in the environment that runs tritonpipe, or add it to PYTHONPATH"
    return _HELPS.get(stop.cause, "")


def _stood_in(stand_in: StandIn, source: str, launched: bool) -> Finding:
    if stand_in.loses_kernels:
        return Finding(
            rule=NOT_CHECKED,
            severity="warning" if launched else "error",
            location=stand_in.location or Location(source),
            message=f"{stand_in.name} failed here, so it ran eagerly and its kernels are missing",
            details=(stand_in.effect,),
            help="if it works on a device, run it there with TORCH_COMPILE_DEBUG=1, and check "
            "the output_code.py that it leaves",
        )
    return Finding(
        rule=STOOD_IN,
        severity="note",
        location=stand_in.location or Location(source),
        message=f"{stand_in.name} has a stand-in: {stand_in.effect}",
        data={"name": stand_in.name},
    )


def surroundings(context: Context) -> Surroundings:
    """Those of a machine with the target's device."""
    runtime = backend_of(context.target).runtime
    runtimes = (backend.runtime for backend in BACKENDS.values())
    seen = next((other for other in runtimes if other.device == context.torch_device), runtime)
    return Surroundings(
        folder=os.getcwd(),
        target=context.target,
        runtime=runtime,
        overlay=context.overlay,
        variable_prefixes=COMPILER_PREFIXES,
        extension=seen.extension,
        torch_device=context.torch_device,
        allow_writes=context.allow_writes,
    )


def run_python(request: PythonRequest, context: Context, answerers: Answerers | None = None) -> Run:
    """A run that asks questions is never recalled: its result depends on the answers."""
    key = digest(
        (type(request).__name__, request, code_digest(request)),
        (context.toolchain, variables_with_content(context.env)),
        (import_path(), installed_distributions()),
        # networkx goes through the whole environment for these, which the sandbox lets pass.
        {name: os.environ[name] for name in os.environ if name.startswith("NETWORKX_")},
    )
    if not (context.afresh or answerers) and (run := _recalled(key, context)):
        return run
    started = time.time_ns()
    runs, observations = zip(*_attempts(request, context, answerers), strict=True)
    observed = Observed(
        files=tuple(
            sorted({request.path, *(file for seen in observations for file in seen.files)})
        ),
        folders=tuple({folder for seen in observations for folder in seen.folders}),
        variables=tuple({name for seen in observations for name in seen.variables}),
        listed_variables=any(seen.listed_variables for seen in observations),
        untracked=any(seen.untracked for seen in observations),
    )
    own = [file for file in observed.files if not in_site_folder(file) and os.path.isfile(file)]
    best: Run = replace(max(runs, key=_progress), files=tuple(own))
    dependencies = Dependencies.of(observed)
    repeatable = not answerers and not any(stop.cause in _TRANSIENT_CAUSES for stop in best.stops)
    if repeatable and not any(_changed_since(started, file) for file in observed.files):
        remember(context.store, key, best, dependencies)
    return best


def _recalled(key: str, context: Context) -> Run | None:
    run = recall(context.store, key, Run)
    return run if run and run.writes.claim_copies() else None


def _progress(run: Run) -> tuple[int, ...]:
    """Of runs that got as far, the one to report is stopped by the code and not by our choices.

    On a tie it is the first, which ran under the target's own Triton.
    """
    stood_in_later = run.met("native") or bool(_wanted_extension(run))
    our_choices = (stood_in_later, run.met("triton"), run.met("python"))
    return not run.stops, len(run.launched), *(not met for met in our_choices)


def _attempts(
    request: PythonRequest, context: Context, answerers: Answerers | None
) -> Iterator[tuple[Run, Observed]]:
    """First as the target's machine would run it. Then with what the code turned out to need.

    Another device's extension of torch is held back, since code that finds it takes that path.
    """
    toolchain = context.toolchain
    tried: dict[Toolchain, Run] = {}
    while True:
        run, observed = _attempt(request, toolchain, context, answerers)
        tried[toolchain] = run
        yield run, observed
        if not request.surroundings.extension and (extension := _wanted_extension(run)):
            request = _surrounded(request, extension=extension)
        elif libraries := _wanted_libraries(run, request):
            request = _surrounded(request, absent_libraries=libraries)
        elif (other := _other_toolchain(toolchain, run)) and other not in tried:
            toolchain = other
        else:
            break
    # A kernel file seldom needs the torch that it imports.
    for toolchain, earlier in tried.items():
        if isinstance(request, LiftFunctions) and run.stops and earlier.met("python"):
            yield _attempt(_surrounded(request, real_torch=False), toolchain, context)


def _surrounded(request: PythonRequest, **changes: object) -> PythonRequest:
    changed = dataclasses.replace(request.surroundings, **changes)  # type: ignore[arg-type]
    return dataclasses.replace(request, surroundings=changed)


def _wanted_extension(run: Run) -> str:
    modules = [stop.missing for stop in run.stops]
    modules += (test.finding.data.get("missing", "") for test in run.tests if test.finding)
    missing = {module.partition(".")[0] for module in modules}
    extensions = (backend.runtime.extension for backend in BACKENDS.values())
    return next((extension for extension in extensions if extension and extension in missing), "")


def _wanted_libraries(run: Run, request: PythonRequest) -> tuple[str, ...]:
    """All the native libraries to stand in for, if this run has added to them."""
    absent = request.surroundings.absent_libraries
    failed = {stop.missing for stop in run.stops if stop.cause == "native"}
    # Scripts and tests often give up for want of a library.
    if not (failed or run.launched or (isinstance(request, LiftFunctions) and run.bundles)):
        failed = set(run.failed_libraries)
    failed.difference_update(absent)
    return (*absent, *sorted(failed)) if failed and len(absent) < _MOST_LIBRARIES else ()


def _other_toolchain(toolchain: Toolchain, run: Run) -> Toolchain | None:
    """A bundle that any Triton has lifted can be compiled by the others."""
    upstream, *others = distributions()
    if run.met("python"):
        triton = toolchain if toolchain.name == upstream.name else find(upstream)[0]
        return triton if _has_our_python(triton) else for_our_python(upstream, triton.version)
    if not run.met("triton"):
        return None
    if toolchain.name != upstream.name:
        return find(upstream)[0]
    having = (
        other
        for other in others
        for stop in run.stops
        if stop.missing.startswith(other.own_modules)
    )
    return next((find(other)[0] for other in having), None)


def _attempt(
    request: PythonRequest,
    toolchain: Toolchain,
    context: Context,
    answerers: Answerers | None = None,
) -> tuple[Run, Observed]:
    limits = replace(context.limits, seconds=context.limits.seconds + SECONDS_OF_GRACE)
    with context.workers.fresh(_interpreter(toolchain, context.env)) as worker:
        answer = worker.run(Task(request, limits=limits), answerers)
        worker.kill_and_wait()  # Its threads and programs may still be writing.
        writes = Writes.collect(worker.scratch, context.store)
    ending = Ending((_crash(answer.failure, request.path),)) if answer.failure else answer.reply
    assert ending is not None
    journal = Journal.read(answer.files[JOURNAL].content if JOURNAL in answer.files else b"")
    run = Run(
        stops=tuple(_blaming_python(stop, toolchain) for stop in ending.stops),
        launched=tuple(journal.kernels()),
        bundles=ending.bundles,
        names=ending.names,
        tests=tuple(journal.tests),
        writes=writes,
        stand_ins=ending.stand_ins,
        failed_libraries=ending.failed_libraries,
    )
    return run, answer.observed


def _blaming_python(stop: Stop, toolchain: Toolchain) -> Stop:
    """An import that fails in the toolchain's Python may well work in the user's."""
    if stop.cause != "import" or _has_our_python(toolchain):
        return stop
    if stop.missing and not importlib.util.find_spec(stop.missing.partition(".")[0]):
        return stop
    message = f"it needs {toolchain}, whose Python cannot import the packages of this one"
    return Stop(message, stop.location, "python")


def _crash(failure: Failure, path: str) -> Stop:
    """After a fatal signal, the log lists the frames from the innermost outwards."""
    lines = [int(line) for file, line in _FRAME_OF_CRASH.findall(failure.log) if file == path]
    return Stop(failure.message, Location(path, lines[0] if lines else 0), "system")


def _interpreter(toolchain: Toolchain, env: dict[str, str]) -> Interpreter:
    """The toolchain supplies `triton`, and this interpreter the rest."""
    own = interpreter_for([toolchain], env)
    if toolchain.origin == "this interpreter":
        return Interpreter(sys.executable, import_path(), own.env)
    if _has_our_python(toolchain):
        return Interpreter(sys.executable, (*own.import_path, *import_path()), own.env)
    packages = [folder for folder in import_path() if not in_standard_library(folder)]
    return replace(own, import_path=(*own.import_path, *packages))


def _has_our_python(toolchain: Toolchain) -> bool:
    ours = f"/python{sys.version_info.major}.{sys.version_info.minor}/"
    return toolchain.python == sys.executable or ours in toolchain.folder


def _changed_since(time_ns: int, path: str) -> bool:
    return os.path.isfile(path) and os.stat(path).st_ctime_ns > time_ns
