"""Lets Inductor generate its GPU code with no GPU, and runs that code on the CPU."""

from __future__ import annotations

from typing import Any
from unittest import mock

import torch
from torch._inductor import compile_fx, config
from torch._inductor.async_compile import AsyncCompile
from torch._inductor.fx_passes.joint_graph import UniformValueConstantFolder
from torch._inductor.runtime import triton_helpers

from tritonpipe.worker.capture import torch_tracing
from tritonpipe.worker.capture.recorder import Recorder
from tritonpipe.worker.capture.stand_ins import StandIns
from tritonpipe.worker.capture.torch_generated import GeneratedKernels
from tritonpipe.worker.capture.torch_results import Results

# Each of these has Inductor time its choices on the device.
_TIMED = ("max_autotune", "max_autotune_gemm", "coordinate_descent_tuning", "benchmark_fusion")
_UNTIMED = (
    "nothing was timed, so templates with fused epilogues, and the configs that coordinate "
    "descent would find, were not checked"
)
_SETTINGS = {
    **dict.fromkeys(("benchmark_fusion", "benchmark_epilogue_fusion"), False),
    **dict.fromkeys(("shape_padding", "triton.cudagraphs", "cpp_wrapper"), False),
    **dict.fromkeys(("fx_graph_cache", "fx_graph_remote_cache"), False),
    **dict.fromkeys(("autotune_local_cache", "autotune_remote_cache"), False),
    "compile_threads": 1,
    "cpp.vec_isa_ok": False,
}


def install(recorder: Recorder, stand_ins: StandIns) -> None:
    triton_helpers.set_driver_to_gpu = lambda: None
    AsyncCompile.cpp_pybinding = lambda *_, **__: lambda *_: None
    _apply_settings(_graph_compiler(GeneratedKernels(recorder), stand_ins), stand_ins)
    _run_wrappers_on_cpu()
    _fold_constants_on_cpu()


def _graph_compiler(kernels: GeneratedKernels, stand_ins: StandIns) -> Any:
    def compile_graph(module: Any, *args: Any, **options: Any) -> Any:
        results = Results(module, stand_ins)
        # The backward graph is compiled when it is first run, under the modes.
        with torch_tracing.without_modes():
            compiled = compile_fx.compile_fx_inner(module, *args, **options)
        # A graph with nothing to compute comes back as a plain function, which needs no help.
        if generated := getattr(compiled, "current_callable", None):
            loaded = kernels.take_loaded()

            def run(inputs: list[Any]) -> Any:
                outputs = generated(inputs)
                for kernel in loaded:
                    kernel.record_if_unused()
                return outputs

            compiled.current_callable = results.added_to(run)
        return compiled

    return compile_graph


def _apply_settings(inner_compile: Any, stand_ins: StandIns) -> None:
    """They come after the script's own, and hold for the backward graph too."""
    stock = compile_fx.compile_fx
    torch._functorch.config.enable_autograd_cache = False

    def compile_graph(graph: Any, inputs: Any, *args: Any, **options: Any) -> Any:
        patches = options.pop("config_patches", None) or {}
        if any(patches.get(name, getattr(config, name)) for name in _TIMED):
            stand_ins.note("max-autotune", _UNTIMED)
        options["inner_compile"] = inner_compile
        # Given patches, it applies them and calls itself by its global name.
        with mock.patch.object(compile_fx, "compile_fx", stock):
            return stock(graph, inputs, *args, config_patches=patches | _SETTINGS, **options)

    compile_fx.compile_fx = compile_graph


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
