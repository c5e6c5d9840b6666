"""The two tasks. Each needs a worker of its own, which it leaves unfit for any other."""

from __future__ import annotations

import gc
import importlib.util
import sys
from types import ModuleType
from typing import Any

from triton.runtime.jit import JITFunction

from ..bundle import jit_api
from ..bundle.lift import lift
from ..protocol import Request
from .sandbox import Sandbox


def lift_functions(request: Request) -> dict[str, Any]:
    """Imports a file. `functions` has those to lift, each with those that it is passed."""
    torch = request.arguments.get("torch", importlib.util.find_spec("torch") is not None)
    sandbox = Sandbox(request.arguments, torch)
    sys.argv = [sandbox.path]
    with sandbox.running():
        module = sandbox.importer.import_file(sandbox.path)
    if sandbox.stops:
        return sandbox.answer()
    kernels = _kernels_in(module)
    bundles = {
        name: lift(kernels[name], {each: kernels[each] for each in passed if each in kernels})
        for name, passed in request.arguments["functions"].items()
        if name in kernels
    }
    return sandbox.answer(bundles=bundles, names=list(kernels))


def record_launches(request: Request) -> dict[str, Any]:
    """Runs a script or a test file. The launches go to the journal."""
    sandbox = Sandbox(request.arguments)
    sys.argv = [sandbox.path, *request.arguments["argv"]]
    with sandbox.running():
        if request.arguments["pytest"]:
            from .pytest_files import run_tests

            run_tests(sandbox, request.arguments["argv"])
        else:
            _run_script(sandbox)
    only_defines = not sandbox.launched and not sandbox.stops
    return sandbox.answer(bundles=_defined_in(sandbox.path) if only_defines else {})


def _run_script(sandbox: Sandbox) -> None:
    try:
        sandbox.importer.run_as_main(sandbox.path)
    except SystemExit as ending:
        if ending.code:
            raise


def _kernels_in(module: ModuleType) -> dict[str, Any]:
    """By name. One that a class holds is `Class.name`."""
    members = dict(vars(module))
    for name, owner in vars(module).items():
        if isinstance(owner, type) and owner.__module__ == module.__name__:
            members |= {f"{name}.{each}": getattr(owner, each) for each in vars(owner)}
    return {
        name: kernel for name, each in members.items() if (kernel := jit_api.jit_function_in(each))
    }


def _defined_in(path: str) -> dict[str, Any]:
    """The file's functions that none of the others calls."""
    functions = [each for each in gc.get_objects() if issubclass(type(each), JITFunction)]
    bundles = [lift(each) for each in functions if each.fn.__code__.co_filename == path]
    callees = {key for each in bundles for key in each["definitions"] if key != each["name"]}
    bundles.sort(key=lambda each: each["line"])
    return {each["name"]: each for each in bundles if each["name"] not in callees}
