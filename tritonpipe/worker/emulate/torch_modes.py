"""Makes torch on the CPU keep the host's tensors apart from the device's, as a test expects.

A test often copies a tensor to the device, changes it there, and compares it with the original.
"""

from __future__ import annotations

import functools
import threading
from typing import Any
from weakref import WeakSet

import torch
from torch.utils import _device
from torch.utils._pytree import tree_leaves, tree_map_only

from tritonpipe.worker.capture import torch_modes
from tritonpipe.worker.capture.torch_operators import PRODUCTS, OperatorMode

_DEVICE_PROPERTIES = ("device", "is_cpu")
_HALVES = (torch.float16, torch.bfloat16)
_MAX_POISONED_BYTES = 256 << 20


def install(kind: str) -> PlacementMode:
    mode = PlacementMode(kind)
    torch_modes.enter(mode, _RunningMode(mode))
    # Some results are made where no mode sees it, so their place is not always known.
    torch.testing.assert_close = functools.partial(torch.testing.assert_close, check_device=False)
    from_numpy = torch.from_numpy
    torch.from_numpy = lambda array: _put_on_host(from_numpy(array))
    if hasattr(torch.Tensor, "is_npu"):
        torch.Tensor.is_npu = property(lambda tensor: not is_on_host(tensor))
    return mode


def is_on_host(tensor: Any) -> bool:
    return _is_host_storage(_storage(tensor))


def _is_host_storage(storage: Any) -> bool:
    return getattr(storage, "_is_on_host", False)


def _put_on_host(tensor: Any) -> Any:
    if (storage := _storage(tensor)) is not None:
        storage._is_on_host = True
    return tensor


def _storage(tensor: Any) -> Any:
    with torch._C.DisableTorchFunction():
        has_one = torch._C._has_storage(tensor) and not tensor.is_meta
        return tensor.untyped_storage() if has_one else None


class _Call(threading.local):
    is_on_host = False


class PlacementMode(torch_modes.DeviceMode):
    """A tensor is on the device unless its storage is marked as the host's."""

    def __init__(self, kind: str) -> None:
        super().__init__(kind)
        self.addressed: WeakSet[Any] = WeakSet()
        """Storages whose addresses the script has read, as for a table of pointers."""
        self.call = _Call()
        self._has_used_device = False

    def left_on_host(self, storages: dict[str, Any]) -> list[str]:
        """Of a launch's arguments. A test for Triton's interpreter leaves all there on purpose."""
        used = {name: storage for name, storage in storages.items() if storage.nbytes()}
        names = [name for name, storage in used.items() if _is_host_storage(storage)]
        return names if self._has_used_device and len(names) < len(used) else []

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, name = kwargs or {}, getattr(func, "__name__", "")
        if name == "__get__" and getattr(func.__self__, "__name__", "") in _DEVICE_PROPERTIES:
            return (
                func(*args) if is_on_host(args[0]) else super().__torch_function__(func, (), args)
            )
        if name == "_parse_to":
            # `Module.to` moves each parameter to the device that this gives.
            device, *rest = super().__torch_function__(func, types, args, kwargs)
            is_device = _destination_is_host("to", (None, *args), kwargs) is False
            is_device = is_device and device.type == "cpu"
            return (torch.device(self._kind, 0) if is_device else device, *rest)
        if name == "data_ptr" and (storage := _storage(args[0])) is not None:
            self.addressed.add(storage)
        inputs = _tensors_in((args, kwargs))
        to_host = _destination_is_host(name, args, kwargs)
        on_host = _stays_on_host(inputs) if to_host is None else to_host
        self._has_used_device |= not on_host and (to_host is False or not inputs)
        outer, self.call.is_on_host = self.call.is_on_host, on_host
        try:
            result = super().__torch_function__(func, types, args, kwargs)
            if to_host is not None and _needs_copy(name, args, result, to_host):
                result = result.clone()
        finally:
            self.call.is_on_host = outer
        if on_host:
            given = {id(_storage(tensor)) for tensor in inputs}
            for tensor in _tensors_in(result):
                if id(_storage(tensor)) not in given:
                    _put_on_host(tensor)
        return result


def _tensors_in(values: Any) -> list[Any]:
    return [leaf for leaf in tree_leaves(values) if isinstance(leaf, torch.Tensor)]


def _destination_is_host(name: str, args: Any, kwargs: dict[str, Any]) -> bool | None:
    """None for a call that names no device. A kernel can read pinned memory."""
    if name in ("cuda", "pin_memory") or kwargs.get("pin_memory"):
        return False
    if name == "cpu":
        return True
    if name == "type" and args[1:] and not isinstance(args[1], torch.dtype):
        return False  # `torch.cuda.FloatTensor` and `torch.FloatTensor` are one class here.
    for place in (kwargs.get("device"), *(args[1:2] if name in ("to", "type_as") else ())):
        if isinstance(place, torch.Tensor):
            return is_on_host(place)
        if isinstance(place, (str, int, torch.device)):
            return str(place).startswith("cpu")
    return None


def _stays_on_host(inputs: list[Any]) -> bool:
    if inputs:
        return all(map(is_on_host, inputs))
    return _device.CURRENT_DEVICE is None or _device.CURRENT_DEVICE.type == "cpu"


def _needs_copy(name: str, args: Any, result: Any, to_host: bool) -> bool:
    """Whether the call crossed between host and device, and torch saw nothing to do."""
    if not args or not isinstance(result, torch.Tensor):
        return False
    if not isinstance(args[0], torch.Tensor):
        return name in ("as_tensor", "asarray") and not to_host
    storage = _storage(result)
    return storage is not None and storage is _storage(args[0]) and is_on_host(result) != to_host


class _RunningMode(OperatorMode):
    def device_function(self, operator: Any) -> Any:
        """A library that replaces torch's operators is tested against their results on the host."""
        is_stock = self._device_mode.call.is_on_host and operator.namespace == "aten"
        return None if is_stock else super().device_function(operator)

    def run_on_cpu(self, func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        name = func.overloadpacket.__name__
        if name in PRODUCTS and args[0].dtype in _HALVES and "out" not in kwargs:
            return _in_fp32(func, args, kwargs)
        result = func(*args, **kwargs)
        if "empty" in name:
            _poison(result)
        return result


def _in_fp32(func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """As a device sums a half-precision product. A CPU would take minutes over it."""
    dtype = args[0].dtype
    result = func(*tree_map_only(torch.Tensor, torch.Tensor.float, args), **kwargs)
    return tree_map_only(torch.Tensor, lambda tensor: tensor.to(dtype), result)


def _poison(tensor: Any) -> None:
    """NaN or -1, so that an element which no kernel wrote does not pass as zero."""
    storage = _storage(tensor)
    if storage is not None and storage.nbytes() <= _MAX_POISONED_BYTES:
        storage.fill_(1 if tensor.dtype == torch.bool else 0xFF)
