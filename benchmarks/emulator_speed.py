"""Times the emulator beside Triton's interpreter, in CPU seconds, and compares their results.

OPENBLAS_NUM_THREADS=1 python benchmarks/emulator_speed.py
"""

import sys
import tempfile
import time
from copy import deepcopy
from pathlib import Path

import numpy as np

from tritonpipe import Session
from tritonpipe.emulator.hivm import HivmKernel

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.emulation import Kernels
from support.hivm import AscendKernels

SOURCE = Path(__file__).with_name("emulator_kernels.py")
REPEATS = 3


def launches():
    """Each is a function, a grid, its values and its constexprs."""
    chance = np.random.default_rng(0)

    def arrays(count, shape, dtype):
        return [chance.standard_normal(shape).astype(dtype) for _ in range(count)]

    rows, squares = arrays(2, (1024, 1000), "f4"), arrays(3, (1024, 1024), "f2")
    heads = arrays(4, (32, 512, 64), "f2")
    return [
        ("softmax", (1024,), [*rows, 1000, 1000], {"BLOCK": 1024}),
        ("matmul", (256,), [*squares, 1024, 1024, 1024], {"BLOCK": 64, "BLOCK_K": 32}),
        ("attention", (8, 32), [*heads, 512, 0.125], {"BLOCK": 64, "HEAD": 64}),
    ]


def run_ttir(session, folder, function, grid, values, constexprs):
    kernel, given = Kernels(session, SOURCE, folder).prepare(function, grid, *values, **constexprs)
    start = time.process_time()
    kernel.run(given.launch, given.signature, given.memory())
    return time.process_time() - start


def run_hivm(session, folder, function, grid, values, constexprs):
    kernels = AscendKernels(session, SOURCE, folder)
    _, module, given = kernels.modules(function, grid, *values, **constexprs)
    kernel, start = HivmKernel(module), time.process_time()
    kernel.run(given.launch, given.signature, given.memory())
    return time.process_time() - start


EMULATORS = {"ttir": run_ttir, "HIVM": run_hivm}
"""Each runs a launch in place, and returns its seconds without the compile."""


def main():
    print("| Kernel | Programs | Interpreter |", " | ".join(EMULATORS), "|")
    print("| --- " * (3 + len(EMULATORS)) + "|")
    with tempfile.TemporaryDirectory() as folder, Session(jobs=1) as session:
        for function, grid, values, constexprs in launches():
            repeated = [(function, grid, values, constexprs)] * REPEATS
            runs = Kernels(session, SOURCE, folder).interpret(repeated)
            expected, baseline = min(runs, key=lambda run: run[1])
            cells = [function, str(np.prod(grid)), f"{baseline:.2f} s"]
            for emulate in EMULATORS.values():
                ours = deepcopy(values)
                launch = function, grid, ours, constexprs
                seconds = min(emulate(session, folder, *launch) for _ in range(REPEATS))
                for got, wanted in zip(ours, expected, strict=True):
                    np.testing.assert_allclose(got, wanted, rtol=2e-3, atol=1e-3)
                cells.append(f"{seconds:.3f} s ({baseline / seconds:.1f}x)")
            print("|", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
