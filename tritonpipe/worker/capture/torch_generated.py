"""Records the kernels that Inductor generates, in place of compiling, timing and running them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any
from unittest import mock

import torch
import triton
from torch._higher_order_ops.triton_kernel_wrap import kernel_side_table
from torch._inductor import select_algorithm
from torch._inductor.async_compile import AsyncCompile
from torch._inductor.codecache import PyCodeCache
from torch._inductor.codegen.triton import TritonScheduling
from torch._inductor.utils import aggregate_origins
from torch._inductor.virtualized import V
from torch._subclasses.fake_tensor import unset_fake_temporarily

from tritonpipe.model.location import Location
from tritonpipe.worker.bundle import jit_api
from tritonpipe.worker.capture.messages import Variant
from tritonpipe.worker.capture.recorder import Recorder, Specialization
from tritonpipe.worker.reads import is_framework

_FRAME = re.compile(r'File "([^"]+)", line (\d+)')


class GeneratedKernels:
    """Making it installs it."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._origins: dict[str, tuple[Location, ...]] = {}
        self._loaded: list[GeneratedKernel] = []
        AsyncCompile.triton = self._load
        self._watch_origins()
        self._record_templates()

    def take_loaded(self) -> list[GeneratedKernel]:
        loaded, self._loaded = self._loaded, []
        return loaded

    def _load(self, name: str, source: str, device_str: str = "") -> GeneratedKernel:
        tuner = getattr(PyCodeCache.load(source), name)
        self._loaded.append(GeneratedKernel(tuner, self._origins.get(name, ()), self._recorder))
        return self._loaded[-1]

    def _watch_origins(self) -> None:
        """By the kernel's name, which a later graph may take over."""
        stock = TritonScheduling.define_kernel

        def define_kernel(scheduling: Any, source: str, nodes: Any, *args: Any, **more: Any) -> Any:
            name = stock(scheduling, source, nodes, *args, **more)
            self._origins[name] = _model_lines(aggregate_origins(list(nodes)))
            return name

        TritonScheduling.define_kernel = define_kernel

    def _record_templates(self) -> None:
        """Inductor would time every choice for an operator. Here a library wins, or the first."""
        stock = select_algorithm.AlgorithmSelectorCache.__call__

        def select(selector: Any, name: str, choices: Any, *args: Any, **more: Any) -> Any:
            choices = list(filter(None, choices))
            if len(choices) > 1:
                self._launch_rivals(choices)
                choices = [selector.pick_deterministic_choice(choices)]
            return stock(selector, name, choices, *args, **more)

        select_algorithm.AlgorithmSelectorCache.__call__ = select

    def _launch_rivals(self, choices: list[Any]) -> None:
        template = select_algorithm.TritonTemplateCaller
        requests = [choice.bmreq for choice in choices if isinstance(choice, template)]
        origins = _model_lines([V.graph.current_node])
        kernels = [GeneratedKernel(_tuner_of(one), origins, self._recorder) for one in requests]
        rivals = [variant for kernel in kernels for variant in kernel.variants]
        with unset_fake_temporarily():
            for kernel, request in zip(kernels, requests):
                kernel.run(*_arguments_of(request), rivals=rivals)


def _model_lines(operations: Iterable[Any]) -> tuple[Location, ...]:
    lines = set()
    for operation in operations:
        frames = _FRAME.findall(operation.meta.get("stack_trace") or "")
        if own := [frame for frame in frames if not is_framework(frame[0])]:
            lines.add(Location(os.path.abspath(own[-1][0]), int(own[-1][1])))
    return tuple(sorted(lines))


def _tuner_of(request: Any) -> Any:
    module = PyCodeCache.load_by_key_path(request.module_cache_key, request.module_path)
    return getattr(module, request.kernel_name)


def _arguments_of(request: Any) -> Iterator[Any]:
    """The tensors are never touched, so they take no memory."""
    for meta in (*request.input_tensor_meta, request.output_tensor_meta):
        span = torch._prims_common.compute_required_storage_length(
            meta.sizes, meta.strides, meta.offset
        )
        yield torch.empty(span, dtype=meta.dtype).as_strided(meta.sizes, meta.strides)
    for extra in request.extra_args:
        is_workspace = isinstance(extra, str)
        yield torch.empty(request.workspace_size, dtype=torch.uint8) if is_workspace else extra


class _CompileCalled(BaseException):
    """Inductor would log an `Exception` as a failure."""


class GeneratedKernel:
    """Takes the place of Inductor's autotuner. Any of its configs may win on a device."""

    def __init__(self, tuner: Any, origins: tuple[Location, ...], recorder: Recorder) -> None:
        self._tuner, self._recorder = tuner, recorder
        self._kernel = _as_written(tuner.fn) if tuner.custom_kernel else tuner.fn
        self._is_recorded = False
        self.variants = [self._specialize(config).variant for config in tuner.configs]
        if self._kernel is tuner.fn:
            recorder.mark_generated(self._kernel, origins)

    def run(self, *args: Any, rivals: Sequence[Variant] = (), **_: Any) -> None:
        self._is_recorded = True
        names = [parameter.name for parameter in self._kernel.params if not parameter.is_constexpr]
        for config, variant in zip(self._tuner.configs, self.variants):
            _, grid = self._tuner._interpret_args_grid(args, config)
            values = dict(zip(names, args))
            self._recorder.add(variant, grid, values, rivals=rivals or self.variants)

    def record_if_unused(self) -> None:
        """A GPU compiles both branches of a `torch.cond`, whichever it takes."""
        for variant in () if self._is_recorded else self.variants:
            self._recorder.add(variant, None, {}, rivals=self.variants)
        self._is_recorded = True

    def _specialize(self, config: Any) -> Specialization:
        """Inductor works out the signature and the options on its way to `triton.compile`."""

        def stop(source: Any, options: Any, **_: Any) -> None:
            calls.append((source, options))
            raise _CompileCalled

        calls: list[Any] = []
        with mock.patch.object(triton, "compile", stop), suppress(_CompileCalled):
            self._tuner._precompile_config(config)
        ((source, options),) = calls
        return self._recorder.specialize(self._kernel, source.spelled(), source.constants, options)


def _as_written(copy: Any) -> Any:
    """Inductor compiles a copy of a user's kernel, and findings belong in the original."""
    originals = map(jit_api.jit_function_in, reversed(kernel_side_table.id_to_kernel.values()))
    same = (kernel for kernel in originals if kernel and kernel.src.strip() == copy.src.strip())
    return next(same, copy)
