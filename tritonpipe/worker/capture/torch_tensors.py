"""Runs small tensor operations, and gives large ones results that take no time and no memory."""

from __future__ import annotations

import math
import mmap
from typing import Any

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

from tritonpipe.worker.capture.torch_operators import PRODUCTS, OperatorMode

_LARGE_ELEMENTS = 4 << 20
# A CPU takes minutes over a half-precision product that a device does at once.
_LARGE_OPERAND_OF_PRODUCT = 1 << 16
_COUNTING_FACTORIES = ("arange", "eye", "linspace", "randperm")
_MAP_NORESERVE = 0x4000
_META = torch._C.DispatchKey.Meta


class SkipLargeOperations(OperatorMode):
    def run_on_cpu(self, func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        name = func.overloadpacket.__name__
        if not func.is_view and _is_large(func, name, args, kwargs):
            try:
                return True if name == "allclose" else _skip(func, args, kwargs)
            except (NotImplementedError, RuntimeError):
                pass  # The result's shape depends on the data, or the real call will say why not.
        try:
            result = func(*args, **kwargs)
        except NotImplementedError:
            # Inductor's code calls operators that only a GPU has, such as flash attention.
            if func.namespace != "aten" or not func.has_kernel_for_dispatch_key(_META):
                raise
            return _skip(func, args, kwargs)
        # Kernels leave their outputs untouched, and garbage there would make runs differ.
        if "empty" in name:
            result.untyped_storage().fill_(0)
        return result

    def run_higher_order(self, func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        if "attention" not in func.name() or args[1].numel() <= _LARGE_OPERAND_OF_PRODUCT:
            return func(*args, **kwargs)
        with torch._subclasses.FakeTensorMode(allow_non_fake_inputs=True) as mode:
            results = func(*tree_map_only(torch.Tensor, mode.from_tensor, args), **kwargs)
        return tree_map_only(torch.Tensor, _zeros, results)


def _is_large(func: Any, name: str, args: Any, kwargs: dict[str, Any]) -> bool:
    tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
    if name in ("_unsafe_view", "set_") or torch.Tag.inplace_view in func.tags:
        return False
    if any(tensor.is_meta for tensor in tensors) or str(kwargs.get("device")) == "meta":
        return False
    sizes = [tensor.numel() for tensor in tensors]
    if name in PRODUCTS or "attention" in name:
        return bool(max(sizes) > _LARGE_OPERAND_OF_PRODUCT)
    if torch.Tag.pointwise in func.tags:
        sizes.append(_broadcast_size(tensors))
    if name in _COUNTING_FACTORIES:
        counts = [value for value in args if isinstance(value, int)]
        sizes += [count**2 if name == "eye" else count for count in counts]
    for parameter, value in zip(func._schema.arguments, args):
        if parameter.name == "size" and isinstance(value, (list, tuple)):
            sizes.append(math.prod(value))
        elif parameter.name == "repeats" and isinstance(value, (list, tuple)):
            sizes.append(math.prod(value) * sizes[0])
    return bool(max(sizes, default=0) > _LARGE_ELEMENTS)


def _broadcast_size(tensors: list[Any]) -> int:
    rank = max((tensor.dim() for tensor in tensors), default=0)
    shapes = [(1,) * (rank - tensor.dim()) + tuple(tensor.shape) for tensor in tensors]
    return int(math.prod(map(max, zip(*shapes))))


def _skip(func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """Takes the results' shapes from the `meta` device. An operation in place changes nothing."""
    originals: dict[int, Any] = {}

    def to_meta(tensor: Any) -> Any:
        twin = torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype, device="meta")
        originals[id(twin)] = tensor
        return twin

    args, kwargs = tree_map_only(torch.Tensor, to_meta, (args, kwargs))
    if any(parameter.name == "device" for parameter in func._schema.arguments):
        kwargs["device"] = torch.device("meta")
    results = func(*args, **kwargs)
    return tree_map_only(
        torch.Tensor,
        lambda twin: originals[id(twin)] if id(twin) in originals else _zeros(twin),
        results,
    )


def _zeros(twin: Any) -> Any:
    """Pages that are never written are never backed by memory."""
    size = max(twin.untyped_storage().size(), 1)
    pages = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _MAP_NORESERVE)
    storage = torch.frombuffer(pages, dtype=torch.uint8).untyped_storage()
    return torch.empty(0, dtype=twin.dtype).set_(storage, 0, twin.shape, twin.stride())
