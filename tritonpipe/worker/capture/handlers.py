"""Imports a kernel file, or runs a script."""

from __future__ import annotations

import atexit
import gc
import importlib.util
import sys
import threading
from dataclasses import replace
from types import ModuleType
from typing import Any

from triton.runtime.autotuner import Autotuner
from triton.runtime.jit import JITFunction

from tritonpipe.model.bundle import Bundle
from tritonpipe.worker.bundle import jit_api
from tritonpipe.worker.bundle.lift import Lifter, lift
from tritonpipe.worker.capture.messages import Ending, LiftFunctions, RecordLaunches
from tritonpipe.worker.capture.sandbox import Sandbox
from tritonpipe.worker.rpc.context import TaskContext


def lift_functions(request: LiftFunctions, task: TaskContext) -> Ending:
    if importlib.util.find_spec("torch") is None:
        request = replace(request, surroundings=replace(request.surroundings, real_torch=False))
    sandbox = Sandbox(request, task)
    sys.argv = [sandbox.path]
    with sandbox.running():
        module = sandbox.importer.import_file(sandbox.path)
    if sandbox.stops:
        return Ending(tuple(sandbox.stops))
    kernels = _kernels_in(module)
    bundles = {
        name: lift(kernels[name], {other: kernels[other] for other in passed if other in kernels})
        for name, passed in request.functions.items()
        if name in kernels
    }
    return Ending(bundles=bundles, names=tuple(kernels), stand_ins=sandbox.stand_ins.noted)


def record_launches(request: RecordLaunches, task: TaskContext) -> Ending:
    sandbox = Sandbox(request, task)
    sys.argv = [sandbox.path, *request.argv]
    with sandbox.running():
        if request.with_pytest:
            from tritonpipe.worker.capture.pytest_files import run_tests

            run_tests(sandbox, list(request.argv))
        else:
            run_script(sandbox)
    return ending_of(sandbox)


def ending_of(sandbox: Sandbox) -> Ending:
    only_defines = not sandbox.launched and not sandbox.stops
    defined = _defined_in(sandbox.path) if only_defines else {}
    return Ending(
        tuple(sandbox.stops),
        defined,
        stand_ins=sandbox.stand_ins.noted,
        failed_libraries=tuple(sorted(sandbox.stand_ins.failed_libraries)),
    )


def run_script(sandbox: Sandbox) -> None:
    try:
        sandbox.importer.run_as_main(sandbox.path)
    except SystemExit as ending:
        if ending.code:
            raise
    _end_as_python_does()


def _end_as_python_does() -> None:
    """A worker is killed, so it would neither wait for threads nor call `atexit` functions."""
    threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()


def _kernels_in(module: ModuleType) -> dict[str, Any]:
    """By name. One that a class holds is `Class.name`."""
    members = dict(vars(module))
    for name, owner in vars(module).items():
        if isinstance(owner, type) and owner.__module__ == module.__name__:
            members |= {f"{name}.{member}": getattr(owner, member) for member in vars(owner)}
    return {
        name: kernel
        for name, member in members.items()
        if (kernel := jit_api.jit_function_in(member))
    }


def _defined_in(path: str) -> dict[str, Bundle]:
    """The file's functions that none of the others calls."""
    found = [one for one in gc.get_objects() if issubclass(type(one), (JITFunction, Autotuner))]
    jitted = (one for one in found if isinstance(one, JITFunction))
    functions = [function for function in jitted if function.fn.__code__.co_filename == path]
    tuners = {id(jit_api.jit_function_in(one)): one for one in found if isinstance(one, Autotuner)}
    bundles = [_with_configs(function, tuners.get(id(function))) for function in functions]
    callees = {key for bundle in bundles for key in bundle.definitions if key != bundle.name}
    bundles.sort(key=lambda bundle: bundle.line)
    return {bundle.name: bundle for bundle in bundles if bundle.name not in callees}


def _with_configs(function: Any, tuner: Any) -> Bundle:
    lifter = Lifter(function)
    configs = map(jit_api.config_values, jit_api.autotuner_configs(tuner))
    lifter.bundle.definitions[lifter.bundle.name]["configs"] = list(map(lifter.values, configs))
    return lifter.bundle
