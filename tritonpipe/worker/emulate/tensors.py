"""The script's own tensors as the emulator's memory. Nothing is copied."""

import ctypes
from collections.abc import Iterable
from typing import Any

import numpy as np

from tritonpipe.emulator.dtypes import Array
from tritonpipe.emulator.memory import Memory
from tritonpipe.worker.capture.arguments import storages_in
from tritonpipe.worker.capture.recorder import Recorded


def memory_of(recorded: Recorded, addressed: Iterable[Any]) -> Memory:
    """`addressed` are the other storages to which the kernel may have been given a pointer."""
    tensors = recorded.launch.tensors
    by_argument = storages_in(recorded.arguments)
    storages = {tensors[name].storage: storage for name, storage in by_argument.items()}

    def resolve(address: int) -> tuple[int, Array] | None:
        for storage in addressed:
            if 0 <= address - storage.data_ptr() < storage.nbytes():
                return storage.data_ptr(), _bytes_of(storage)
        return None

    return Memory(
        tensors,
        {name: _bytes_of(storage) for name, storage in storages.items()},
        addresses={name: storage.data_ptr() for name, storage in storages.items()},
        resolve=resolve,
    )


def _bytes_of(storage: Any) -> Array:
    """Through ctypes, since `Tensor.numpy` would forbid the script to resize the tensor later."""
    raw = (ctypes.c_uint8 * storage.nbytes()).from_address(storage.data_ptr())
    return np.frombuffer(raw, np.uint8)
