"""Records launches, grouped by the code that they compile to."""

from __future__ import annotations

import json
import os
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

from triton.runtime.jit import JITFunction, KernelInterface

from tritonpipe.model.bundle import Bundle
from tritonpipe.model.installed import installed_package
from tritonpipe.model.launch import Launch
from tritonpipe.model.location import Location
from tritonpipe.worker.bundle.lift import Lifter
from tritonpipe.worker.capture.arguments import scalars_in, tensors_in
from tritonpipe.worker.capture.launch_log import LaunchLog
from tritonpipe.worker.capture.messages import JournalEntry, Runtime, Variant
from tritonpipe.worker.capture.signatures import constants_in, needs_value, spell
from tritonpipe.worker.reads import is_framework

# These choose where a kernel runs, not how it is compiled.
_NOT_OPTIONS = ("grid", "warmup", "stream", "device", "device_type")


class Specialization(NamedTuple):
    """A variant with its live function. It keeps no tensor alive."""

    kernel: Any
    constants: dict[str, Any]
    """As the script gave them, where `variant` has their JSON form."""
    variant: Variant


class Recorded(NamedTuple):
    """A launch that has just been recorded, with its live arguments."""

    key: str
    """The id of its variant in the journal."""
    bundle: Bundle
    variant: Variant
    launch: Launch
    arguments: dict[str, Any]


class Recorder:
    """Hands `emit` what is new at once, and counts now and then. `flush` makes those exact."""

    def __init__(
        self, emit: Callable[[JournalEntry], None], variables: Callable[[], dict[str, str]]
    ) -> None:
        self._emit = emit
        self._variables = variables
        self._lifters: dict[int, tuple[Any, Lifter]] = {}
        self.on_launch: Callable[[Recorded], None] = lambda _: None
        self.forget_launches()

    def forget_launches(self) -> None:
        """For a forked process, whose parent reports them."""
        self._lock = threading.Lock()
        self._emitted_definitions: dict[int, int] = {}
        self._logs: dict[str, tuple[Variant, LaunchLog]] = {}
        self._unflushed: set[str] = set()

    def launch(
        self, kernel: Any, args: tuple[Any, ...], kwargs: dict[str, Any], runtime: Runtime
    ) -> Specialization:
        """Takes the arguments of `JITFunction.run`."""
        named = {name: value for name, value in kwargs.items() if name in kernel.arg_names}
        try:
            bound = kernel.signature.bind(*args, **named)
        except TypeError as error:
            raise TypeError(f"{kernel.__name__}(): {error}") from None
        bound.apply_defaults()
        values = dict(bound.arguments)
        signature = {
            parameter.name: spell(values[parameter.name], parameter, runtime)
            for parameter in kernel.params
        }
        options = {"debug": True} if getattr(kernel, "debug", None) else {}
        options |= {name: kwargs[name] for name in kwargs if name not in (*named, *_NOT_OPTIONS)}
        specialization = self.specialize(kernel, signature, values, options)
        grid = None if kwargs.get("warmup") else kwargs["grid"]
        self.add(specialization.variant, grid(values) if callable(grid) else grid, values)
        return specialization

    def specialize(
        self,
        kernel: Any,
        signature: dict[str, Any],
        values: dict[str, Any],
        options: dict[str, Any],
    ) -> Specialization:
        if id(kernel) not in self._lifters:
            # Holding the kernel keeps its id from being reused.
            self._lifters[id(kernel)] = (kernel, Lifter(kernel))
        lifter = self._lifters[id(kernel)][1]
        constants = {
            name: constants_in(values.get(name), spelling)
            for name, spelling in signature.items()
            if needs_value(values.get(name), spelling)
        }
        variant = Variant(
            bundle_id=id(kernel),
            signature={name: kind for name, kind in signature.items() if kind != "constexpr"},
            constexprs=lifter.values(constants),
            options={name: _as_json(value) for name, value in options.items() if value is not None},
            env=self._variables(),
        )
        return Specialization(kernel, constants, variant)

    def add(self, variant: Variant, grid: Any, values: Mapping[str, Any]) -> None:
        """With no grid, the kernel is only compiled."""
        arguments = {name: value for name, value in values.items() if name in variant.signature}
        sizes = None if grid is None else tuple(map(int, grid))
        launch = Launch(_call_site(), sizes, scalars_in(arguments), tensors_in(arguments))
        # Launches with no programs are a job of their own, so that reports show that grid.
        key = json.dumps([vars(variant), launch.programs == 0], sort_keys=True)
        with self._lock:
            if key not in self._logs:
                self._logs[key] = (variant, LaunchLog())
            log = self._logs[key][1]
            self._unflushed.add(key)
            if log.add(launch) or _is_power_of_two(log.total):
                self._emit_variant(key)
        bundle = self._lifters[variant.bundle_id][1].bundle
        self.on_launch(Recorded(key, bundle, variant, launch, arguments))

    def flush(self) -> None:
        with self._lock:
            for key in list(self._unflushed):
                self._emit_variant(key)

    def _emit_variant(self, key: str) -> None:
        self._unflushed.remove(key)
        variant, log = self._logs[key]
        bundle = self._lifters[variant.bundle_id][1].bundle
        # A bundle grows when a launch passes it a function that it has not seen.
        if self._emitted_definitions.get(variant.bundle_id) != len(bundle.definitions):
            self._emitted_definitions[variant.bundle_id] = len(bundle.definitions)
            self._emit(JournalEntry(os.getpid(), variant.bundle_id, bundle=bundle))
        whole = replace(variant, launches=log.launches, omitted_launches=log.omitted)
        self._emit(JournalEntry(os.getpid(), key, variant=whole))


@contextmanager
def intercepted(run: Callable[..., Any]) -> Iterator[None]:
    """Every launch goes to `run(stock_run, kernel, args, kwargs)`."""
    stock = JITFunction.run
    JITFunction.run = lambda self, *args, **kwargs: run(stock, self, args, kwargs)
    try:
        yield
    finally:
        JITFunction.run = stock


def _is_power_of_two(count: int) -> bool:
    return count & (count - 1) == 0


def _as_json(value: Any) -> Any:
    return json.loads(json.dumps(value, default=str))


def _call_site() -> Location | None:
    """The innermost frame that belongs neither to Triton nor to a library's kernel wrapper."""
    frame: Any = sys._getframe()
    site = None
    while frame:
        file = frame.f_code.co_filename
        if _is_kernel_method(frame):
            site = None
        elif site is None and not is_framework(file) and not _is_generated(file):
            site = Location(os.path.abspath(file), frame.f_lineno)
        frame = frame.f_back
    return site


def _is_generated(file: str) -> bool:
    """Libraries write launchers into their caches, under hidden folders of the home."""
    return file.startswith(os.path.expanduser("~/.")) and installed_package(file) is None


def _is_kernel_method(frame: Any) -> bool:
    has_self = "self" in frame.f_code.co_varnames + frame.f_code.co_freevars
    return has_self and isinstance(frame.f_locals.get("self"), KernelInterface)
