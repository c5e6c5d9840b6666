"""As much of torch's tensors as a launch needs, on numpy. A script without torch loads faster."""

import os

import numpy as np

_random = np.random.default_rng(0)


class Tensor:
    def __init__(self, array, whole=None):
        self.array, self.shape, self.dtype, self.device = array, array.shape, str(array.dtype), None
        self._whole = array if whole is None else whole

    def __getitem__(self, index):
        return Tensor(self.array[index], self._whole)

    def numel(self):
        return self.array.size

    def data_ptr(self):
        return self.array.ctypes.data

    def stride(self):
        return tuple(step // self.array.itemsize for step in self.array.strides)

    def storage_offset(self):
        return (self.data_ptr() - self._whole.ctypes.data) // self.array.itemsize

    def untyped_storage(self):
        return Tensor(self._whole)

    def nbytes(self):
        return self.array.nbytes


def reseed():
    global _random
    _random = np.random.default_rng(0)


def noise(*shape, dtype="float32"):
    """Only the interpreter reads the data. Without it a huge tensor takes no memory."""
    if not os.environ.get("TRITON_INTERPRET"):
        return Tensor(np.empty(shape, dtype))
    return Tensor((_random.normal(size=shape) * 50).astype(dtype))
