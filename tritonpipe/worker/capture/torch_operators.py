"""Calls the operators that Python code registers for a device, though tensors are on the CPU."""

from __future__ import annotations

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import torch

_DEVICE_KEYS = ("CUDA", "NPU", "PrivateUse1", "CompositeExplicitAutograd")


class DeviceOperators:
    """Watches `torch.library` from its creation on: `custom_op`, and replacements of ATen's."""

    def __init__(self) -> None:
        self._functions: dict[str, Callable[..., Any]] = {}
        stock = torch.library.Library.impl

        def impl(library: Any, op_name: Any, fn: Any, dispatch_key: str = "", **more: Any) -> None:
            stock(library, op_name, fn, dispatch_key, **more)
            if dispatch_key in _DEVICE_KEYS and not more.get("with_keyset"):
                self._register(library, op_name, fn)

        torch.library.Library.impl = impl

    def get(self, operator: Any) -> Callable[..., Any] | None:
        return self._functions.get(operator.name())

    def _register(self, library: Any, operator: Any, function: Callable[..., Any]) -> None:
        name = operator if isinstance(operator, str) else operator.name()
        name = name if "::" in name else f"{library.ns}::{name}"
        self._functions[name] = function
        handle = SimpleNamespace(destroy=lambda: self._functions.pop(name, None))
        library._registration_handles.append(handle)
