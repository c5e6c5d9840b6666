"""Runs a kernel and its rewrite in Triton's interpreter, on the same data."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np

from tritonpipe.model.launch import Launch
from tritonpipe.worker.bundle.restore import restore
from tritonpipe.worker.interpret import interpreter_api
from tritonpipe.worker.interpret.messages import CompareKernels, Comparison, Side
from tritonpipe.worker.rpc.context import TaskContext

_BUFFER_SIZES = (1 << 17, 1 << 20, 1 << 23)
_SENTINEL_BYTE = 0x55
# Data that is used as an index may be negative, so a pointer starts this far into its buffer.
_MARGIN = 1 << 12


class _OutOfBounds(Exception):
    pass


class _Memory:
    """A buffer for each pointer. Those named in `inputs` hold data, and the others a sentinel."""

    def __init__(self, request: CompareKernels, size: int, inputs: set[str] | None) -> None:
        self.read: set[str] = set()
        self.buffers = {}
        for seed, (name, kind) in enumerate(request.signature.items()):
            if kind.startswith("*"):
                dtype = interpreter_api.numpy_type(kind)
                if inputs is None or name in inputs:
                    self.buffers[name] = _data(dtype, size, seed)
                else:
                    filler = np.full(size * dtype.itemsize, _SENTINEL_BYTE, np.uint8)
                    self.buffers[name] = filler.view(dtype)

    def watch(self, addresses: Any, reads: bool) -> None:
        """Stops the interpreter before it touches memory that is not ours."""
        found = 0
        for name, buffer in self.buffers.items():
            start = buffer.ctypes.data
            inside = np.count_nonzero((addresses >= start) & (addresses < start + buffer.nbytes))
            found += int(inside)
            if inside and reads:
                self.read.add(name)
        if found < addresses.size:
            raise _OutOfBounds("it reaches outside its buffers")


def compare(request: CompareKernels, _: TaskContext) -> Comparison:
    judged, why_not = 0, "the kernel writes nothing at small sizes"
    for launch in request.launches:
        try:
            size, inputs = _needs(request, launch)
            expected = _run(request, request.before, launch, _Memory(request, size, inputs))
        except Exception as error:
            why_not = f"the interpreter cannot run the original: {_cause(error)}"
            continue
        try:
            actual = _run(request, request.after, launch, _Memory(request, size, inputs))
        except Exception as error:
            return Comparison("different", f"the rewrite fails: {_cause(error)}")
        if difference := _difference(expected, actual, request.tolerance):
            return Comparison("different", difference)
        judged += _difference(expected, _Memory(request, size, inputs), 0) is not None
    if not judged:
        return Comparison("unchecked", why_not)
    return Comparison("same", f"{judged} of {len(request.launches)} ragged sizes")


def _needs(request: CompareKernels, launch: Launch) -> tuple[int, set[str]]:
    """How large the original's buffers must be, and which of them it reads."""
    *smaller, largest = _BUFFER_SIZES
    for size in smaller:
        try:
            return size, _run(request, request.before, launch, _Memory(request, size, None)).read
        except Exception as error:
            if not isinstance(_root(error), _OutOfBounds):
                raise
    return largest, _run(request, request.before, launch, _Memory(request, largest, None)).read


def _run(request: CompareKernels, side: Side, launch: Launch, memory: _Memory) -> _Memory:
    restored = restore(side.bundle)
    arguments = {
        name: interpreter_api.constant(restored.value(value))
        for name, value in side.constexprs.items()
    }
    for name, kind in request.signature.items():
        buffer = memory.buffers.get(name)
        value = launch.args[name] if buffer is None else buffer[_MARGIN:].ctypes.data
        arguments[name] = interpreter_api.argument(kind, value)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        interpreter_api.launch(restored.function, launch.grid, arguments, memory.watch)
    return memory


def _data(dtype: Any, size: int, seed: int) -> Any:
    random = np.random.default_rng(seed)
    if dtype.kind == "f":
        return random.standard_normal(size, np.float32).astype(dtype)
    values = random.integers(-100 if dtype.kind == "i" else 0, 100, size, np.int8)
    # Integers are often flags.
    return (values * random.integers(0, 2, size, np.int8)).astype(dtype)


def _difference(expected: _Memory, actual: _Memory, tolerance: float) -> str | None:
    for name, wanted in expected.buffers.items():
        got = actual.buffers[name]
        same = wanted == got
        if wanted.dtype.kind == "f":
            slack = tolerance and max(tolerance, 2 * float(np.finfo(wanted.dtype).eps))
            same = np.isclose(got, wanted, rtol=slack, atol=slack, equal_nan=True)
        if not same.all():
            at = int(np.argmin(same))
            return f"{name}[{at - _MARGIN}] is {got[at]}, where the original gives {wanted[at]}"
    return None


def _root(error: BaseException) -> BaseException:
    return _root(error.__cause__) if error.__cause__ else error


def _cause(error: BaseException) -> str:
    return str(_root(error)).partition("\n")[0] or type(_root(error)).__name__
