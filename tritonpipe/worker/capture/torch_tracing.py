"""Lets torch trace this process's CPU tensors as the GPU tensors that they stand for."""

from __future__ import annotations

import ctypes
import dataclasses
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any
from unittest import mock

import torch
from torch._dynamo.utils import get_torch_function_mode_stack, set_torch_function_mode_stack
from torch._subclasses import fake_tensor
from torch._subclasses.functional_tensor import FunctionalTensor, FunctionalTensorMode
from torch._subclasses.meta_utils import MetaConverter
from torch.fx.experimental import proxy_tensor
from torch.utils._python_dispatch import (
    TorchDispatchMode,
    _detect_infra_mode,
    _disable_current_modes,
)
from torch.utils._pytree import tree_map_only

from tritonpipe.worker.capture.torch_modes import DeviceMode

_CPU, _GPU, _META = torch.device("cpu"), torch.device("cuda", 0), torch.device("meta")
_DEVICE_GUARDS = "_ZN3c104impl26device_guard_impl_registryE"


def install() -> None:
    fake_tensor.FakeTensorMode.avoid_device_init = True
    fake_tensor.init_gpu_context = lambda _: None
    _put_inputs_on_gpu()
    _track_constants_on_cpu()
    _add_device_guard()
    _trace_backward_without_streams()
    if torch.backends.cuda.is_built():
        # Autograd asks the driver about torch's accelerator, which this makes another device.
        torch.utils.backend_registration._setup_privateuseone_for_python_backend("unused")


def users_modes() -> list[Any]:
    return [mode for mode in get_torch_function_mode_stack() if not isinstance(mode, DeviceMode)]


@contextmanager
def without_device_mode() -> Iterator[None]:
    modes = get_torch_function_mode_stack()
    set_torch_function_mode_stack(users_modes())
    try:
        yield
    finally:
        set_torch_function_mode_stack(modes)


@contextmanager
def without_modes() -> Iterator[None]:
    with without_device_mode(), _disable_current_modes():
        yield


@contextmanager
def computing_on_cpu() -> Iterator[None]:
    with torch._C._EnableTorchFunction(), _CpuFactories():
        yield


class _CpuFactories(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        args, kwargs = tree_map_only(torch.device, lambda _: _CPU, (args, kwargs or {}))
        return func(*args, **kwargs)


def _track_constants_on_cpu() -> None:
    """While tracing, torch really computes with constants such as `torch.tensor(0.5)`."""

    @contextmanager
    def really_computing() -> Iterator[Any]:
        with fake_tensor.unset_fake_temporarily() as mode, computing_on_cpu():
            yield mode

    proxy_tensor.unset_fake_temporarily = really_computing


def _put_inputs_on_gpu() -> None:
    """Only inputs have a source. The others are constants that were made while tracing."""
    stock = MetaConverter.meta_tensor

    def on_gpu(tensor: Any) -> Any:
        if tensor is None or tensor.device.type != "cpu":
            return tensor
        if tensor.ndim == 0 and tensor.dtype == torch.float64:
            return tensor  # Dynamo wraps a Python float in one, on the CPU of any machine.
        parts = {"base": on_gpu(tensor.base), "grad": on_gpu(tensor.grad)}
        return dataclasses.replace(tensor, device=_GPU, **parts)

    def meta_tensor(
        converter: Any, tensor: Any, shapes: Any, callback: Any, source: Any, *rest: Any
    ) -> Any:
        tensor = tensor if source is None else on_gpu(tensor)
        return stock(converter, tensor, shapes, callback, source, *rest)

    MetaConverter.meta_tensor = meta_tensor


def _add_device_guard() -> None:
    """Autograd aborts for a device that has none. That of `meta` does nothing, so it serves."""
    kinds = torch._C._autograd.DeviceType
    library = ctypes.CDLL(os.path.join(os.path.dirname(torch.__file__), "lib", "libc10.so"))
    guards = (ctypes.c_void_p * (int(kinds.Meta) + 1)).in_dll(library, _DEVICE_GUARDS)
    guards[int(kinds.CUDA)] = guards[int(kinds.CUDA)] or guards[int(kinds.Meta)]


def _trace_backward_without_streams() -> None:
    """The autograd engine asks for a stream for each gradient that is on a GPU.

    So the wrappers that it sees are on `meta`. The tensors inside, which are traced, stay put.
    """
    stock = torch.autograd._engine_run_backward
    wrap, dispatch = torch.Tensor._make_wrapper_subclass, FunctionalTensorMode.__torch_dispatch__

    wrapping = partial(mock.patch.object, torch.Tensor, "_make_wrapper_subclass")

    def wrap_on_meta(*args: Any, **kwargs: Any) -> Any:
        return wrap(*(_META if _is(arg, _GPU) else arg for arg in args), **kwargs)

    def dispatch_on_gpu(
        mode: Any, func: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        # A view shares its storage, and so its device, with a tensor that forward saved.
        is_saved = func.is_view and _is(args[0].device, _GPU)
        with wrapping(wrap if is_saved else wrap_on_meta):
            return dispatch(mode, func, types, args, _back_on_gpu(kwargs))

    def run_backward(outputs: Any, gradients: Any, *args: Any, **kwargs: Any) -> Any:
        # An eager flex_attention traces too, with fake tensors that are on the CPU.
        if any(_is(getattr(output, "fake_device", None), _GPU) for output in outputs):
            with _SeemingOnMeta(), torch.autograd.set_multithreading_enabled(False):
                return torch.autograd.graph._engine_run_backward(
                    outputs, gradients, *args, **kwargs
                )
        if not any(isinstance(output, FunctionalTensor) for output in outputs):
            return stock(outputs, gradients, *args, **kwargs)
        tracing = mock.patch.object(FunctionalTensorMode, "__torch_dispatch__", dispatch_on_gpu)
        with wrapping(wrap_on_meta), tracing:
            mode = _detect_infra_mode(torch._C._TorchDispatchModeKey.FUNCTIONAL)
            gradients = tuple(FunctionalTensor(gradient.elem, mode) for gradient in gradients)
            return torch.autograd.graph._engine_run_backward(outputs, gradients, *args, **kwargs)

    torch.autograd._engine_run_backward = run_backward


class _SeemingOnMeta(TorchDispatchMode):  # type: ignore[misc]
    """For a derivative that is traced with no wrappers, as that of flex attention's score is."""

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.ops.prim.device.default:
            return _META
        return func(*args, **_back_on_gpu(kwargs))


def _back_on_gpu(kwargs: Any) -> dict[str, Any]:
    return {name: _GPU if _is(arg, _META) else arg for name, arg in (kwargs or {}).items()}


def _is(value: Any, device: Any) -> bool:
    return isinstance(value, torch.device) and value.type == device.type
