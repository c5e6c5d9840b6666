"""Sends every tensor that torch is asked to put on a device to the CPU."""

from __future__ import annotations

import threading
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._device import DeviceContext
from torch.utils._pytree import tree_map_only

ACCELERATORS = ("cuda", "npu")
# CUDA's autocast runs these in fp32, and the CPU's leaves them alone.
_AUTOCAST_TO_FP32 = (
    *("cumprod", "cumsum", "exp", "expm1", "group_norm", "layer_norm", "log", "log10", "log1p"),
    *("log2", "log_softmax", "logsumexp", "norm", "normalize", "pow", "__pow__", "reciprocal"),
    *("rsqrt", "softmax", "softmin", "softplus", "sum"),
)


def enter(device_mode: DeviceMode, dispatch_mode: Any) -> None:
    _default_device_on_cpu()
    _keep_on_in_backward(device_mode)
    _enter_in_every_thread(device_mode, dispatch_mode)


class DeviceMode(TorchFunctionMode):  # type: ignore[misc]
    """Every tensor is on the CPU, and says that it is on the kind of device last asked for."""

    def __init__(self, kind: str) -> None:
        super().__init__()
        self._kind = kind

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = dict(kwargs or {})
        name = getattr(func, "__name__", "")
        if name == "__get__" and not args[0].is_meta:
            asked = getattr(func.__self__, "__name__", "")
            if asked == "device":
                return torch.device(self._kind, 0)
            if asked == "is_cpu":
                return False
        if name in ("cuda", "pin_memory"):
            return args[0].to(self._on_cpu("cuda" if name == "cuda" else "cpu"))
        if name == "get_device":
            return 0
        if name in ("to", "_parse_to"):
            args = tuple(map(self._on_cpu, args))
        if "device" in kwargs:
            kwargs["device"] = self._on_cpu(kwargs["device"])
        kwargs.pop("pin_memory", None)
        if name == "__setitem__" and self._kind == "npu":
            args = (*args[:2], _in_range(args[2], args[0].dtype))
        if torch.is_autocast_enabled("cuda"):
            return _autocast(func, name, args, kwargs)
        return func(*args, **kwargs)

    def _on_cpu(self, device: Any) -> Any:
        if type(device) is int:
            return "cpu"
        kind = str(device).partition(":")[0] if isinstance(device, (str, torch.device)) else None
        if kind in ACCELERATORS:
            self._kind = kind
            return "cpu"
        return device


def _in_range(value: Any, dtype: Any) -> Any:
    """An NPU converts a number that an integer tensor cannot hold, where the CPU refuses it."""
    if type(value) not in (int, float) or dtype.is_floating_point or dtype.is_complex:
        return value
    if dtype == torch.bool or torch.iinfo(dtype).min <= value <= torch.iinfo(dtype).max:
        return value
    return torch.tensor(value, device="cpu").to(dtype)


def _autocast(func: Any, name: str, args: Any, kwargs: dict[str, Any]) -> Any:
    """CUDA's autocast ignores tensors on the CPU, so the CPU's is made to act like it."""

    def widened(tensor: Any) -> Any:
        return tensor.float() if tensor.dtype in (torch.float16, torch.bfloat16) else tensor

    if name in _AUTOCAST_TO_FP32 and kwargs.get("out") is None:
        args, kwargs = tree_map_only(torch.Tensor, widened, (args, kwargs))
    with torch.autocast("cpu", torch.get_autocast_dtype("cuda")):
        return func(*args, **kwargs)


def _keep_on_in_backward(mode: DeviceMode) -> None:
    """A mode is off while it handles a call, and `backward()` is one."""
    stock = torch.autograd._engine_run_backward

    def run_backward(*args: Any, **kwargs: Any) -> Any:
        with mode:
            return stock(*args, **kwargs)

    torch.autograd._engine_run_backward = run_backward


def _enter_in_every_thread(*modes: Any) -> None:
    thread: Any = threading.Thread
    stock = thread._bootstrap_inner

    def enter() -> None:
        for mode in modes:
            mode.__enter__()

    def bootstrap(started: threading.Thread) -> None:
        enter()
        stock(started)

    thread._bootstrap_inner = bootstrap
    enter()


def _default_device_on_cpu() -> None:
    """`torch.set_default_device` puts its mode under ours, where it has the last word.

    `with torch.device(...)` puts it on top, and ours then has to see the device that it names.
    """
    stock = DeviceContext.__torch_function__

    def handle(context: Any, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if context.device.type in ACCELERATORS and not torch._C._len_torch_function_stack():
            return func(*args, **kwargs or {})
        return stock(context, func, types, args, kwargs)

    DeviceContext.__torch_function__ = handle
