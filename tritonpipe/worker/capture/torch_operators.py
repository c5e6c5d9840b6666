"""Calls the operators that Python code registers for a device, though tensors are on the CPU."""

from __future__ import annotations

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

PRODUCTS = ("mm", "bmm", "addmm", "baddbmm", "convolution", "convolution_backward")
_DEVICE_KEYS = ("CUDA", "NPU", "PrivateUse1", "CompositeExplicitAutograd")
# Some of torch's functions trace their arguments even when they run eagerly.
_TRACING = (torch._C._TorchDispatchModeKey.FAKE, torch._C._TorchDispatchModeKey.PROXY)


class OperatorMode(TorchDispatchMode):  # type: ignore[misc]
    """Watches `torch.library` from its creation on: `custom_op`, and replacements of ATen's."""

    supports_higher_order_operators = True

    def __init__(self, device_mode: Any) -> None:
        super().__init__()
        self._device_mode = device_mode
        self._functions: dict[str, Callable[..., Any]] = {}
        stock = torch.library.Library.impl

        def impl(library: Any, op_name: Any, fn: Any, dispatch_key: str = "", **more: Any) -> None:
            stock(library, op_name, fn, dispatch_key, **more)
            if dispatch_key in _DEVICE_KEYS and not more.get("with_keyset"):
                self._register(library, op_name, fn)

        torch.library.Library.impl = impl

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Otherwise the first operation imports torch._dynamo, which takes seconds."""
        return False

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        """`torch.compile` then traces without this mode, and runs the result with it."""
        return True

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if isinstance(func, torch._ops.HigherOrderOperator):
            return self.run_higher_order(func, args, kwargs or {})
        if any(map(torch._C._get_dispatch_mode, _TRACING)):
            return func(*args, **kwargs or {})
        if written_for_device := self.device_function(func):
            # Both modes are off while they handle a call, and this is the user's code again.
            with torch._C._EnableTorchFunction(), self._device_mode, self:
                return written_for_device(*args, **kwargs or {})
        return self.run_on_cpu(func, args, kwargs or {})

    def device_function(self, operator: Any) -> Callable[..., Any] | None:
        return self._functions.get(operator.name())

    def run_on_cpu(self, func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        return func(*args, **kwargs)

    def run_higher_order(self, func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        """Such as `torch.cond` or flex attention, which take functions."""
        return func(*args, **kwargs)

    def _register(self, library: Any, operator: Any, function: Callable[..., Any]) -> None:
        name = operator if isinstance(operator, str) else operator.name()
        name = name if "::" in name else f"{library.ns}::{name}"
        self._functions[name] = function
        handle = SimpleNamespace(destroy=lambda: self._functions.pop(name, None))
        library._registration_handles.append(handle)
