"""Records launches, merging those that compile to the same code."""

from __future__ import annotations

import json
import math
import numbers
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from triton.runtime.jit import JITFunction, KernelInterface

from ..bundle.lift import Lifter
from .reads import is_settled
from .signatures import constants_in, extent, needs_value, spell

Launch = dict[str, Any]
"""The JSON form of `sources.launches.Launch`."""

# These choose where a kernel runs, not how it is compiled.
_NOT_OPTIONS = ("grid", "warmup", "stream", "device", "device_type")


class Variant(NamedTuple):
    """One way to compile a kernel. It keeps no tensor alive."""

    kernel: Any
    constants: dict[str, Any]
    """As the script gave them, where `launch` has their JSON form."""
    launch: Launch


class Recorder:
    """Hands `emit` each bundle and each launch, and hands it again whenever it has changed."""

    def __init__(
        self, emit: Callable[[dict[str, Any]], None], variables: Callable[[], dict[str, str]]
    ) -> None:
        self._emit = emit
        self._variables = variables
        self._lifters: dict[int, tuple[Any, Lifter]] = {}
        self._emitted_definitions: dict[int, int] = {}
        self._launches: dict[str, Launch] = {}

    def launch(
        self, kernel: Any, args: tuple[Any, ...], kwargs: dict[str, Any], backend: str
    ) -> Variant:
        """Takes the arguments of `JITFunction.run`."""
        named = {name: value for name, value in kwargs.items() if name in kernel.arg_names}
        try:
            bound = kernel.signature.bind(*args, **named)
        except TypeError as error:
            raise TypeError(f"{kernel.__name__}(): {error}") from None
        bound.apply_defaults()
        values = dict(bound.arguments)
        signature = {each.name: spell(values[each.name], each, backend) for each in kernel.params}
        options = {"debug": True} if getattr(kernel, "debug", None) else {}
        options |= {name: kwargs[name] for name in kwargs if name not in (*named, *_NOT_OPTIONS)}
        variant = self.describe(kernel, signature, values, options)
        grid = None if kwargs.get("warmup") else kwargs["grid"]
        self.add(variant.launch, grid(values) if callable(grid) else grid)
        return variant

    def describe(
        self,
        kernel: Any,
        signature: dict[str, Any],
        values: dict[str, Any],
        options: dict[str, Any],
    ) -> Variant:
        if id(kernel) not in self._lifters:
            # Holding the kernel keeps its id from being reused.
            self._lifters[id(kernel)] = (kernel, Lifter(kernel))
        lifter = self._lifters[id(kernel)][1]
        constants = {
            name: constants_in(values.get(name), spelling)
            for name, spelling in signature.items()
            if needs_value(values.get(name), spelling)
        }
        at_run_time = {name: values[name] for name in values if signature[name] != "constexpr"}
        extents = {name: extent(value) for name, value in at_run_time.items()}
        launch = {
            "bundle": id(kernel),
            "signature": {name: each for name, each in signature.items() if each != "constexpr"},
            "constexprs": lifter.values(constants),
            "options": {name: _option(each) for name, each in options.items() if each is not None},
            "env": self._variables(),
            "args": {
                name: lifter.value(each) for name, each in at_run_time.items() if _finite(each)
            },
            "extents": {name: size for name, size in extents.items() if size is not None},
        }
        if self._emitted_definitions.get(id(kernel)) != len(lifter.bundle["definitions"]):
            self._emitted_definitions[id(kernel)] = len(lifter.bundle["definitions"])
            self._emit({"id": id(kernel), "bundle": lifter.bundle})
        return Variant(kernel, constants, launch)

    def add(self, launch: Launch, grid: Any) -> None:
        """Of equal launches the one with the largest grid stays, and one with an empty grid."""
        sizes = None if grid is None else [int(size) for size in grid]
        new = launch | {"grid": sizes, "site": _call_site()}
        compiled = [
            launch[part] for part in ("bundle", "signature", "constexprs", "options", "env")
        ]
        key = json.dumps([*compiled, _programs(new) == 0], sort_keys=True)
        old = self._launches.get(key)
        merged = _merge(old, new) if old else new
        if merged != old:
            self._launches[key] = merged
            self._emit({"id": key, "launch": merged})


@contextmanager
def intercepted(run: Callable[..., Any]) -> Iterator[None]:
    """Every launch goes to `run(stock_run, kernel, args, kwargs)`."""
    stock = JITFunction.run
    JITFunction.run = lambda self, *args, **kwargs: run(stock, self, args, kwargs)
    try:
        yield
    finally:
        JITFunction.run = stock


def _merge(old: Launch, new: Launch) -> Launch:
    extents = {
        name: max(old["extents"].get(name, 0), new["extents"].get(name, 0))
        for name in old["extents"] | new["extents"]
    }
    return max(old, new, key=_programs) | {"extents": extents}


def _programs(launch: Launch) -> int:
    return -1 if launch["grid"] is None else int(math.prod(launch["grid"]))


def _finite(value: Any) -> bool:
    return isinstance(value, numbers.Real) and math.isfinite(value)


def _option(value: Any) -> Any:
    return json.loads(json.dumps(value, default=str))


def _call_site() -> dict[str, Any] | None:
    """The innermost frame that belongs neither to Triton nor to a library's kernel wrapper."""
    frame: Any = sys._getframe()
    site = None
    while frame:
        file = frame.f_code.co_filename
        if _is_kernel_method(frame):
            site = None
        elif site is None and not is_settled(file) and not _is_generated(file):
            site = {"file": os.path.abspath(file), "line": frame.f_lineno}
        frame = frame.f_back
    return site


def _is_generated(file: str) -> bool:
    """Libraries write launchers into their caches, under hidden folders of the home."""
    return file.startswith(os.path.expanduser("~/.")) and "-packages/" not in file


def _is_kernel_method(frame: Any) -> bool:
    has_self = "self" in frame.f_code.co_varnames + frame.f_code.co_freevars
    return has_self and isinstance(frame.f_locals.get("self"), KernelInterface)
