"""Runs in a Triton toolchain, and launches kernels in Triton's interpreter.

Takes a file of kernels, and a pickle of (function, grid, values, constexprs) launches. Replaces
the pickle with each launch's values afterwards, and the CPU seconds that it took.
"""

import importlib
import os
import pickle
import sys
import time
from pathlib import Path

import numpy as np

os.environ["TRITON_INTERPRET"] = "1"


class Tensor:
    """As much of a torch tensor as the interpreter uses."""

    def __init__(self, array):
        self.array, self.dtype, self.device = array, str(array.dtype), None

    def data_ptr(self):
        return self.array.ctypes.data


def main(source, exchange):
    from triton.runtime.interpreter import GridExecutor

    # These copy tensors between a device and the host.
    GridExecutor._init_args_hst = lambda self, args, kwargs: (args, kwargs)
    GridExecutor._restore_args_dev = lambda *_: None
    sys.path.insert(0, str(source.parent))
    module, results = importlib.import_module(source.stem), []
    for function, grid, values, constexprs in pickle.loads(exchange.read_bytes()):
        given = [Tensor(value) if isinstance(value, np.ndarray) else value for value in values]
        start = time.process_time()
        with np.errstate(all="ignore"):
            getattr(module, function)[grid](*given, **constexprs)
        results.append((values, time.process_time() - start))
    exchange.write_bytes(pickle.dumps(results))


main(*map(Path, sys.argv[1:]))
