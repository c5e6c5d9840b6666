"""Finds the tensors that a script has surely left on the host, and changes nothing that it sees.

Every tensor here says that it is on the device, so a script may skip a move that it would make on
a real machine. A tensor's place is therefore unknown unless nothing could have led to a move.
"""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from functools import wraps
from types import BuiltinFunctionType, MethodDescriptorType
from typing import Any
from weakref import WeakSet

import torch

from tritonpipe.worker.capture.torch_modes import ACCELERATORS, DeviceMode
from tritonpipe.worker.reads import is_framework

_QUESTIONS = ("device", "is_cpu", "get_device")
# Here these may return their argument, where a device would make a copy.
_MOVES = ("to", "cuda", "cpu", "type", "type_as", "pin_memory")
_PLAIN = (torch.Tensor, torch.nn.Parameter)


class _Call(threading.local):
    is_running = False


class HostWatchingMode(DeviceMode):
    """Keeps the storages that are known to be the host's, and those known to be the device's."""

    def __init__(self, kind: str) -> None:
        super().__init__(kind)
        self._on_host: WeakSet[Any] = WeakSet()
        self._on_device: WeakSet[Any] = WeakSet()
        self._call = _Call()
        self._is_watching = True
        # These put tensors on the device, or pin them, with no call that a mode sees.
        torch.set_default_tensor_type = self._giving_up(torch.set_default_tensor_type)
        loader = torch.utils.data.DataLoader
        loader.__init__ = self._giving_up(loader.__init__)
        if hasattr(torch.Tensor, "is_npu"):
            torch.Tensor.is_npu = property(self._is_npu)

    def give_up(self) -> None:
        self._is_watching = False
        self._on_host.clear()

    def left_on_host(self, arguments: dict[str, Any]) -> list[str]:
        """Of a launch's arguments. With none on the device, it may be meant for the interpreter."""
        if not self._on_host:
            return []
        storages = {name: _storage(value) for name, value in arguments.items()}
        # An empty tensor has a null pointer, which Triton takes.
        used = {name: one for name, one in storages.items() if one is not None and one.nbytes()}
        is_mixed = any(storage in self._on_device for storage in used.values())
        return [name for name in used if used[name] in self._on_host] if is_mixed else []

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(func, "__name__", "")
        if name == "__get__":
            name = getattr(func.__self__, "__name__", "")
        if name in _QUESTIONS:
            self._note_question(args[0])
        if not self._is_watching or name in ("backward", "grad"):
            return super().__torch_function__(func, types, args, kwargs)
        # A library's replacement for an operator is called within it, with the host's tensors too.
        is_inner, self._call.is_running = self._call.is_running, True
        try:
            result = super().__torch_function__(func, types, args, kwargs)
        finally:
            self._call.is_running = is_inner
        is_direct = not (is_inner or is_framework(sys._getframe(1).f_code.co_filename))
        if name == "data_ptr" and is_direct and (storage := _storage(args[0])) is not None:
            self._on_host.discard(storage)  # It may be pinned by its address.
        elif (storage := _storage(result)) is not None:
            self._place(storage, func, name, args, kwargs or {}, is_direct)
        return result

    def _place(
        self, storage: Any, func: Any, name: str, args: Any, kwargs: dict[str, Any], is_direct: bool
    ) -> None:
        named = (kwargs.get("device"), kwargs.get("tensor"), *(args[1:2] if name == "to" else ()))
        devices = [one for one in named if not (one is None or isinstance(one, torch.dtype))]
        is_cast = name == "to" and not devices
        if devices or kwargs.get("pin_memory") or (name in _MOVES and not is_cast):
            self._on_host.discard(storage)
            self._on_device.discard(storage)
            if name == "cuda" or any(map(_is_accelerator, devices)):
                self._on_device.add(storage)
            return
        inputs = list(map(_storage, _tensors_in([*args, *kwargs.values()])))
        if any(storage is given for given in inputs):
            return
        if any(given in self._on_device for given in inputs):
            self._on_device.add(storage)
        elif is_direct and _is_plain_call(func) and all(given in self._on_host for given in inputs):
            self._on_host.add(storage)

    def _note_question(self, tensor: Any) -> None:
        """After a wrong answer about one tensor, a script may fail to move any number of them."""
        if self._on_host and _storage(tensor) not in self._on_device:
            self._on_host.clear()

    def _is_npu(self, tensor: Any) -> bool:
        self._note_question(tensor)
        return True

    def _giving_up(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            self.give_up()
            return function(*args, **kwargs)

        return call


def _storage(value: Any) -> Any:
    if type(value) not in _PLAIN:
        return None
    with torch._C.DisableTorchFunction():
        try:
            return value.untyped_storage()
        except RuntimeError:  # Such as a sparse one, or one that `torch.vmap` has wrapped.
            return None


def _tensors_in(values: Any) -> list[Any]:
    if isinstance(values, (list, tuple)):
        return [tensor for value in values for tensor in _tensors_in(value)]
    return [values] if isinstance(values, torch.Tensor) else []


def _is_accelerator(device: Any) -> bool:
    is_named = isinstance(device, (str, torch.device))
    return type(device) is int or (is_named and str(device).partition(":")[0] in ACCELERATORS)


def _is_plain_call(func: Any) -> bool:
    """A custom operator may choose a device. So may a mode under ours, as the default device's."""
    is_built_in = isinstance(func, (BuiltinFunctionType, MethodDescriptorType))
    return is_built_in and not torch._C._len_torch_function_stack()
