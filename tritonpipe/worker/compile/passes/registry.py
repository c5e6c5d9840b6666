"""The one place that relies on how libtriton exposes passes.

It cannot parse a pipeline. It has an `add_*` function for each pass, with unnamed arguments, so
each is called on an empty pass manager, which then tells the pass's name and options.
`tests/functional/test_pass_lists.py` checks this against the back ends' own runs.
"""

from __future__ import annotations

import os
import pkgutil
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest import mock

from triton._C import libtriton

from tritonpipe.worker.compile.messages import PassInfo
from tritonpipe.worker.compile.passes.spelling import Call, parse_pipeline
from tritonpipe.worker.compile.triton_api import IS_ASCEND

_ir = libtriton.ir
_run = _ir.pass_manager.run
_SAMPLES: dict[str, list[Any]] = {"bool": [False, True], "int": [0, 1], "str": ["", "a"]}


@dataclass(frozen=True)
class _Parameter:
    option: str
    """The option that it sets. Empty if it can have only one value."""
    kind: str
    """`int` or `str`, or else it takes only the keys of `samples`."""
    samples: dict[str, Any]
    """Arguments, by how the option then prints. The first is the blank one."""

    def argument(self, value: str | None) -> Any:
        if value is None:
            return next(iter(self.samples.values()))
        if self.kind == "int":
            return int(value)
        return value if self.kind == "str" else self.samples[value]


@dataclass(frozen=True)
class _Adder:
    """One of libtriton's `add_*` functions."""

    function: Callable[..., None]
    parameters: list[_Parameter]
    fixed: dict[str, str]
    """The pass's options that no parameter sets."""

    @property
    def option_kinds(self) -> dict[str, str]:
        return {
            parameter.option: parameter.kind
            if parameter.kind in _SAMPLES
            else "|".join(parameter.samples)
            for parameter in self.parameters
            if parameter.option
        }


def catalogue() -> dict[str, PassInfo]:
    return {name: PassInfo(adder.option_kinds, adder.fixed) for name, adder in _adders().items()}


def omitted_options(call: Call) -> set[str]:
    return {parameter.option for parameter in _adders()[call.name].parameters} - {"", *call.options}


def run_pass(module: Any, call: Call) -> float:
    """Returns the seconds that it took."""
    adder = _adders()[call.name]
    manager = _ir.pass_manager(module.context)
    manager.enable_debug()
    arguments = (
        parameter.argument(call.options.get(parameter.option)) for parameter in adder.parameters
    )
    adder.function(manager, *arguments)
    started = time.perf_counter()
    _run(manager, module, *([] if IS_ASCEND else [call.name]))
    return time.perf_counter() - started


def diverted(run: Callable[[Any, list[Call]], None]) -> AbstractContextManager[object]:
    """Within this, a pass manager hands its module and its passes to `run`, and runs nothing."""
    return mock.patch.object(
        _ir.pass_manager, "run", lambda manager, module, *_: run(module, _queued(manager))
    )


@cache
def empty_module_file() -> Path:
    """It lies in the worker's own temporary folder, and goes with it."""
    path = Path(tempfile.gettempdir(), "empty.mlir")
    path.write_text("module { tt.func public @empty() { tt.return } }")
    return path


def load_every_dialect(context: Any) -> None:
    """As triton-opt does, whatever the target."""
    for part in vars(libtriton).values():
        if hasattr(part, "load_dialects"):
            part.load_dialects(context)


@contextmanager
def printing_notes(context: Any) -> Iterator[None]:
    """The parser otherwise prints an error without the notes that go with it."""
    sources = libtriton.llvm.source_mgr()
    handler = _ir.source_mgr_diag(sources, context)
    context.printOpOnDiagnostic(False)
    try:
        yield
    finally:
        # It refers to both, so it must go first.
        del handler


@cache
def _adders() -> dict[str, _Adder]:
    # Where two functions add the same pass, the one that can set more of it comes last and stays.
    probed = filter(None, map(_probe, _functions_in(libtriton)))
    return dict(sorted(probed, key=lambda pair: len(pair[1].parameters)))


def _functions_in(module: ModuleType) -> Iterator[Any]:
    # triton-ascend's probes have to run the pass, and its unused GPU passes abort on no target.
    if IS_ASCEND and module.__name__.endswith(".ttgpuir"):
        return
    for member in vars(module).values():
        if isinstance(member, ModuleType):
            yield from _functions_in(member)
        elif callable(member) and not isinstance(member, type):
            yield member


def _probe(function: Any) -> tuple[str, _Adder] | None:
    """Finds which option each argument sets, by changing one argument at a time."""
    signatures = re.findall(
        r"\(\w+: [\w.:]+(?:pass_manager|PassManager)(.*)", function.__doc__ or ""
    )
    if not signatures:
        return None
    kinds = [
        _kind(annotation) for annotation in re.findall(r"\w+: ([\w.]+)", max(signatures, key=len))
    ]
    samples = [_SAMPLES.get(kind) or [*_members(kind)] for kind in kinds]
    blank = [values[0] for values in samples]
    name, fixed = _added(function, blank)
    parameters = []
    for at, (kind, values) in enumerate(zip(kinds, samples)):
        trials = ([*blank[:at], value, *blank[at + 1 :]] for value in values)
        seen = [_added(function, arguments).options for arguments in trials]
        option = next((key for key in fixed if seen[-1][key] != seen[0][key]), "")
        spellings = [
            options.get(option, str(value).lower()) for options, value in zip(seen, values)
        ]
        parameters.append(_Parameter(option, kind, dict(zip(spellings, values))))
    settable = {parameter.option for parameter in parameters}
    unsettable = {key: value for key, value in fixed.items() if key not in settable}
    return name, _Adder(function, parameters, unsettable)


def _kind(annotation: str) -> str:
    return "int" if annotation.endswith("SupportsInt") else annotation


def _members(enumeration: str) -> Iterator[Any]:
    yield from pkgutil.resolve_name(enumeration).__members__.values()


def _added(function: Any, arguments: list[Any]) -> Call:
    manager = _ir.pass_manager(_blank_module().context)
    function(manager, *arguments)
    return _queued(manager)[0]


def _queued(manager: Any) -> list[Call]:
    if hasattr(manager, "get_pipeline_str"):
        return parse_pipeline(manager.get_pipeline_str())
    # Triton 3.2 prints a pipeline only into the reproducer that it writes before a run.
    path = empty_module_file().with_name("pipeline.mlir")
    logged = os.fstat(2).st_size
    with mock.patch.dict(os.environ, TRITON_REPRODUCER_PATH=str(path)), suppress(RuntimeError):
        _run(manager, _blank_module())
    os.ftruncate(2, logged)  # What passes say of the blank module is not for the user.
    return parse_pipeline(re.findall(r'pipeline: "(.*)"', path.read_text())[0])


def _blank_module() -> Any:
    module = _ir.parse_mlir_module(str(empty_module_file()), _probing_context())
    module.context = _probing_context()
    return module


@cache
def _probing_context() -> Any:
    context = _ir.context()
    _ir.load_dialects(context)
    return context
