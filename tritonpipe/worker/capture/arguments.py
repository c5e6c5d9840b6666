"""Describes the run-time arguments of a launch, and keeps none of them alive."""

from __future__ import annotations

import numbers
from collections.abc import Iterator, Mapping
from typing import Any

from tritonpipe.model.launch import Tensor
from tritonpipe.worker.capture.signatures import element_type


def scalars_in(arguments: Mapping[str, Any]) -> dict[str, float]:
    """A tensor descriptor's settings count too, where they are not the default."""
    scalars = {}
    for name, value in _flat(arguments):
        if isinstance(value, numbers.Real):
            scalars[name] = _plain(value)
        elif hasattr(value, "block_shape"):
            if getattr(value, "padding", None) == "nan":
                scalars[f"{name}.pads_with_nan"] = True
            if getattr(value, "round_f32_to_tf32", False):
                scalars[f"{name}.round_f32_to_tf32"] = True
    return scalars


def tensors_in(arguments: Mapping[str, Any]) -> dict[str, Tensor]:
    """A storage is named after the first argument that lies in it."""
    storage_names: dict[int, str] = {}
    tensors = {}
    for name, value in _flat(arguments):
        if (base := _tensor_in(value)) is None:
            continue
        is_descriptor = hasattr(value, "block_shape")
        storage = base.untyped_storage()
        address, size = storage.data_ptr(), storage.nbytes()
        tensors[name] = Tensor(
            dtype=element_type(value.base if is_descriptor else value),
            shape=tuple(map(int, value.shape if is_descriptor else base.shape)),
            strides=tuple(map(int, value.strides if is_descriptor else base.stride())),
            offset=_storage_offset(base),
            storage=storage_names.setdefault(address, name) if address and size else name,
            storage_bytes=size,
        )
    return tensors


def storages_in(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """torch's storage behind each argument that has one."""
    tensors = {name: _tensor_in(value) for name, value in _flat(arguments)}
    return {name: base.untyped_storage() for name, base in tensors.items() if base is not None}


def _storage_offset(tensor: Any) -> int:
    """A library's own view of a tensor, such as FlagGems' `StridedBuffer`, has only an address."""
    if hasattr(tensor, "storage_offset"):
        return int(tensor.storage_offset())
    return int((tensor.data_ptr() - tensor.untyped_storage().data_ptr()) // tensor.element_size())


def _tensor_in(value: Any) -> Any:
    # A tensor descriptor and `triton.reinterpret` each wrap a tensor, or one wraps the other.
    base = getattr(value, "base", value)
    base = getattr(base, "base", base)
    return base if hasattr(base, "untyped_storage") else None


def _flat(arguments: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in arguments.items():
        if isinstance(value, tuple):
            yield from _flat({f"{name}.{at}": member for at, member in enumerate(value)})
        else:
            yield name, value


def _plain(number: Any) -> float:
    if isinstance(number, bool):
        return number
    return int(number) if isinstance(number, numbers.Integral) else float(number)
