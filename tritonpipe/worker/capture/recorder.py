"""Records launches, grouped by the code that they compile to."""

from __future__ import annotations

import json
import operator
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import triton.language as tl
from triton.runtime.jit import JITFunction

from tritonpipe.model.bundle import Bundle
from tritonpipe.model.launch import Condition, Launch
from tritonpipe.model.location import Location
from tritonpipe.worker.bundle import jit_api
from tritonpipe.worker.bundle.lift import Lifter
from tritonpipe.worker.capture.arguments import scalars_in, tensors_in
from tritonpipe.worker.capture.asserts import ASSERTS
from tritonpipe.worker.capture.call_site import call_site
from tritonpipe.worker.capture.launch_log import LaunchLog
from tritonpipe.worker.capture.messages import JournalEntry, Runtime, Variant
from tritonpipe.worker.capture.signatures import constants_in, needs_value, spell
from tritonpipe.worker.capture.stops import LaunchError
from tritonpipe.worker.capture.tunings import Tunings

# These choose where a kernel runs, not how it is compiled.
_NOT_OPTIONS = ("stream", "device", "device_type")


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
        self._generated_from: dict[int, tuple[Location, ...]] = {}
        self.on_launch: Callable[[Recorded], None] = lambda _: None
        self.more_conditions: Callable[[dict[str, Any]], Iterable[Condition]] = lambda _: ()
        """Those that only the sandbox knows of, given a launch's run-time arguments."""
        self.forget_launches()

    def forget_launches(self) -> None:
        """For a forked process, whose parent reports them."""
        self._lock = threading.Lock()
        self._emitted_definitions: dict[int, int] = {}
        self._logs: dict[str, tuple[Variant, LaunchLog]] = {}
        self._unflushed: set[str] = set()
        self._conditions: dict[str, dict[Condition, None]] = {}
        self._tunings = Tunings(self._mark_changed)

    def launch(
        self, kernel: Any, args: tuple[Any, ...], kwargs: dict[str, Any], runtime: Runtime
    ) -> Specialization:
        """Takes the arguments of `JITFunction.run`."""
        named = {name: value for name, value in kwargs.items() if name in kernel.arg_names}
        try:
            bound = kernel.signature.bind(*args, **named)
            bound.apply_defaults()
            values = dict(bound.arguments)
            signature = {
                parameter.name: spell(values[parameter.name], parameter, runtime)
                for parameter in kernel.params
            }
        except (TypeError, OverflowError) as error:
            raise LaunchError(f"{kernel.__name__}(): {error}") from None
        keywords = {name: kwargs[name] for name in kwargs if name not in (*named, "grid", "warmup")}
        keywords = jit_api.with_decorator_options(kernel, keywords)
        options = {name: value for name, value in keywords.items() if name not in _NOT_OPTIONS}
        specialization = self.specialize(kernel, signature, values, options)
        grid = kwargs["grid"] if not kwargs.get("warmup") else None
        grid = grid(values) if callable(grid) else grid
        conditions = _conditions(keywords, specialization, values, launches=grid is not None)
        self.add(specialization.variant, grid, values, conditions)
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
            is_refusal_expected=ASSERTS.expects_refusal,
        )
        return Specialization(kernel, constants, variant)

    def mark_generated(self, kernel: Any, lines: tuple[Location, ...]) -> None:
        self._generated_from[id(kernel)] = lines

    def add(
        self,
        variant: Variant,
        grid: Any,
        values: Mapping[str, Any],
        conditions: Iterable[Condition] = (),
        rivals: Sequence[Variant] = (),
    ) -> None:
        """With no grid, the kernel is only compiled.

        `rivals` are all the configs that it is timed with, by an autotuner that is not Triton's.
        """
        arguments = {name: value for name, value in values.items() if name in variant.signature}
        sizes = None if grid is None else _grid_sizes(grid)
        launch = Launch(call_site(), sizes, scalars_in(arguments), tensors_in(arguments))
        conditions = [*conditions, *(self.more_conditions(arguments) if sizes else ())]
        # Launches with no programs are a job of their own, so that reports show that grid.
        key = json.dumps([vars(variant), launch.programs == 0], sort_keys=True)
        with self._lock:
            if key not in self._logs:
                self._logs[key] = (variant, LaunchLog())
            log = self._logs[key][1]
            self._unflushed.add(key)
            for condition in conditions:
                self._conditions.setdefault(key, {})[replace(condition, site=launch.site)] = None
            if len(rivals) > 1:
                self._tunings.add_to_group(key, rivals)
            else:
                self._tunings.add(key, self._lifters[variant.bundle_id][0], variant)
            if log.add(launch) or _is_power_of_two(log.total):
                self._emit_variant(key)
        bundle = self._lifters[variant.bundle_id][1].bundle
        self.on_launch(Recorded(key, bundle, variant, launch, arguments))

    def flush(self) -> None:
        with self._lock:
            self._tunings.close()
            for key in list(self._unflushed):
                self._emit_variant(key)

    def _mark_changed(self, key: str) -> None:
        self._unflushed.add(key)

    def _emit_variant(self, key: str) -> None:
        self._unflushed.remove(key)
        variant, log = self._logs[key]
        bundle = self._lifters[variant.bundle_id][1].bundle
        # A bundle grows when a launch passes it a function that it has not seen.
        if self._emitted_definitions.get(variant.bundle_id) != len(bundle.definitions):
            self._emitted_definitions[variant.bundle_id] = len(bundle.definitions)
            self._emit(JournalEntry(os.getpid(), variant.bundle_id, bundle=bundle))
        whole = replace(
            variant,
            launches=log.launches,
            omitted_launches=log.omitted,
            conditions=tuple(self._conditions.get(key, ())),
            autotune_groups=self._tunings.groups(key),
            autotune_timing=self._tunings.timings.get(key),
            generated_from=self._generated_from.get(variant.bundle_id),
        )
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


def _grid_sizes(grid: Any) -> tuple[int, ...]:
    """Triton's launcher takes whole numbers only, and never reads past the third."""
    try:
        return (operator.index(grid[0]), *map(operator.index, grid[1:3]))
    except (TypeError, IndexError):
        raise LaunchError(f"a grid is a tuple of one to three integers, not {grid!r}") from None


def _conditions(
    keywords: Iterable[str], specialization: Specialization, values: dict[str, Any], launches: bool
) -> Iterator[Condition]:
    yield from (Condition("keyword", name) for name in keywords)
    constants = specialization.constants
    for name in (name for name in constants if callable(values[name])):
        is_wrapped = isinstance(values[name], tl.constexpr) and not callable(values[name].value)
        yield Condition("wrapped" if is_wrapped else "callable", name)
    if launches and not jit_api.has_allocator():
        yield Condition("no-allocator")


def _is_power_of_two(count: int) -> bool:
    return count & (count - 1) == 0


def _as_json(value: Any) -> Any:
    return json.loads(json.dumps(value, default=str))
