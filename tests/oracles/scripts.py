"""Runs in a Triton toolchain, and runs whole scripts in Triton's interpreter.

Takes a file to write, and scripts. Each has a function `run`, and in `UNSEEN` the arguments to call
it with. The file gets a pickle of the tensors that each call returned.
"""

import os
import pickle
import runpy
import sys
from pathlib import Path

import numpy as np

os.environ["TRITON_INTERPRET"] = "1"


def results_of(script):
    script = runpy.run_path(str(script))
    sys.modules["arrays"].reseed()
    with np.errstate(all="ignore"):
        return [tensor.array for given in script["UNSEEN"] for tensor in script["run"](*given)]


def main(exchange, *scripts):
    from triton.runtime.interpreter import GridExecutor

    # These copy tensors between a device and the host.
    GridExecutor._init_args_hst = lambda self, args, kwargs: (args, kwargs)
    GridExecutor._restore_args_dev = lambda *_: None
    sys.path.insert(0, str(scripts[0].parent))
    exchange.write_bytes(pickle.dumps(list(map(results_of, scripts))))


main(*map(Path, sys.argv[1:]))
