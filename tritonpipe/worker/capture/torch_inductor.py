"""Lets Inductor generate its GPU code with no GPU, and records what that code launches."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from unittest import mock

import torch
import triton
from torch._higher_order_ops.triton_kernel_wrap import kernel_side_table
from torch._inductor import compile_fx, config
from torch._inductor.async_compile import AsyncCompile
from torch._inductor.codecache import PyCodeCache
from torch._inductor.codegen.triton import TritonScheduling
from torch._inductor.fx_passes.joint_graph import UniformValueConstantFolder
from torch._inductor.runtime import triton_helpers
from torch._inductor.utils import aggregate_origins

from tritonpipe.model.location import Location
from tritonpipe.worker.bundle import jit_api
from tritonpipe.worker.capture import torch_tracing
from tritonpipe.worker.capture.recorder import Recorder, Specialization
from tritonpipe.worker.capture.stand_ins import StandIns
from tritonpipe.worker.reads import is_framework

_FRAME = re.compile(r'File "([^"]+)", line (\d+)')
# Each of these has Inductor time its choices on the device.
_TIMED = ("max_autotune", "max_autotune_gemm", "coordinate_descent_tuning", "benchmark_fusion")
_SETTINGS = {
    **dict.fromkeys(_TIMED, False),
    **dict.fromkeys(("shape_padding", "triton.cudagraphs", "cpp_wrapper"), False),
    **dict.fromkeys(("fx_graph_cache", "fx_graph_remote_cache"), False),
    **dict.fromkeys(("autotune_local_cache", "autotune_remote_cache"), False),
    "compile_threads": 1,
    "cpp.vec_isa_ok": False,
}


def install(recorder: Recorder, stand_ins: StandIns) -> None:
    origins = _watch_origins()

    def load(_: Any, name: str, source: str, device_str: str = "") -> _GeneratedKernel:
        tuner = getattr(PyCodeCache.load(source), name)
        return _GeneratedKernel(tuner, origins.get(name, ()), recorder)

    triton_helpers.set_driver_to_gpu = lambda: None
    AsyncCompile.triton = load
    AsyncCompile.cpp_pybinding = lambda *_, **__: lambda *_: None
    _apply_settings(stand_ins)
    _run_wrappers_on_cpu()
    _fold_constants_on_cpu()


def _apply_settings(stand_ins: StandIns) -> None:
    """They come after the script's own, and hold for the backward graph too."""
    stock = compile_fx.compile_fx
    torch._functorch.config.enable_autograd_cache = False

    def compile_graph(graph: Any, inputs: Any, *args: Any, **options: Any) -> Any:
        patches = options.pop("config_patches", None) or {}
        if any(patches.get(name, getattr(config, name)) for name in _TIMED):
            effect = "only the default mode's kernels were generated, with no matmul templates"
            stand_ins.note("max-autotune", effect)
        # The backward graph is compiled when it is first run, under the modes.
        options["inner_compile"] = torch_tracing.without_modes()(compile_fx.compile_fx_inner)
        # Given patches, it applies them and calls itself by its global name.
        with mock.patch.object(compile_fx, "compile_fx", stock):
            return stock(graph, inputs, *args, config_patches=patches | _SETTINGS, **options)

    compile_fx.compile_fx = compile_graph


def _watch_origins() -> dict[str, tuple[Location, ...]]:
    """The model's lines behind each kernel, by its name, which a later graph may take over."""
    origins: dict[str, tuple[Location, ...]] = {}
    stock = TritonScheduling.define_kernel

    def define_kernel(scheduling: Any, source: str, nodes: Any, *args: Any, **more: Any) -> Any:
        name = stock(scheduling, source, nodes, *args, **more)
        origins[name] = tuple(sorted(set(_model_lines(nodes))))
        return name

    TritonScheduling.define_kernel = define_kernel
    return origins


def _model_lines(nodes: Any) -> Iterator[Location]:
    for operation in aggregate_origins(list(nodes)):
        frames = _FRAME.findall(operation.meta.get("stack_trace") or "")
        if own := [frame for frame in frames if not is_framework(frame[0])]:
            yield Location(os.path.abspath(own[-1][0]), int(own[-1][1]))


def _run_wrappers_on_cpu() -> None:
    """The Python that Inductor writes around its kernels takes these from torch's C++."""

    def empty(shape: Any, strides: Any, dtype: Any) -> Any:
        return torch.empty_strided(shape, strides, dtype=dtype, device="cpu")

    def lay_out(tensor: Any, shape: Any, strides: Any, *_: Any) -> None:
        """The CPU's version of an operator may lay its result out in another way."""
        if any(size > 1 and a != b for size, a, b in zip(shape, strides, tensor.stride())):
            tensor.data = empty(shape, strides, tensor.dtype)

    torch._C._cuda_getCurrentRawStream = lambda _: 0
    torch._C._dynamo.guards._empty_strided_cuda = empty
    torch._C._dynamo.guards.assert_size_stride = lay_out


def _fold_constants_on_cpu() -> None:
    """Inductor folds uniform tensors by really computing one element of each."""
    for name in ("__init__", "run"):
        method = getattr(UniformValueConstantFolder, name)
        setattr(UniformValueConstantFolder, name, torch_tracing.computing_on_cpu()(method))


class _CompileCalled(BaseException):
    """Inductor would log an `Exception` as a failure."""


class _GeneratedKernel:
    """Takes the place of Inductor's autotuner. Any of its configs may win on a device."""

    def __init__(self, tuner: Any, origins: tuple[Location, ...], recorder: Recorder) -> None:
        self._tuner, self._recorder = tuner, recorder
        self._kernel = _as_written(tuner.fn) if tuner.custom_kernel else tuner.fn
        self._variants = [(each, self._specialize(each).variant) for each in tuner.configs]
        if self._kernel is tuner.fn:
            recorder.mark_generated(self._kernel, origins)

    def run(self, *args: Any, **_: Any) -> None:
        names = [parameter.name for parameter in self._kernel.params if not parameter.is_constexpr]
        group = [variant for _, variant in self._variants]
        for candidate, variant in self._variants:
            _, grid = self._tuner._interpret_args_grid(args, candidate)
            self._recorder.add(variant, grid, dict(zip(names, args)), rivals=group)

    def _specialize(self, candidate: Any) -> Specialization:
        """Inductor works out the signature and the options on its way to `triton.compile`."""

        def stop(source: Any, options: Any, **_: Any) -> None:
            calls.append((source, options))
            raise _CompileCalled

        calls: list[Any] = []
        with mock.patch.object(triton, "compile", stop), suppress(_CompileCalled):
            self._tuner._precompile_config(candidate)
        ((source, options),) = calls
        return self._recorder.specialize(self._kernel, source.spelled(), source.constants, options)


def _as_written(copy: Any) -> Any:
    """Inductor compiles a copy of a user's kernel, and findings belong in the original."""
    originals = map(jit_api.jit_function_in, reversed(kernel_side_table.id_to_kernel.values()))
    same = (kernel for kernel in originals if kernel and kernel.src.strip() == copy.src.strip())
    return next(same, copy)
