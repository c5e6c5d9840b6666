"""Times the cubins that `measure.py` made with no GPU, through the CUDA driver alone.

    python benchmarks/ranking/replay.py FOLDER

This times the code of a Triton that the GPU's machine lacks. It adds `timings.json` to the folder.
"""

import base64
import ctypes
import functools
import json
import lzma
import math
import sys
from pathlib import Path

import torch
from cuda.bindings import driver
from measure import SWEEPS, problem, resident, size_label, time_launch, use_gpu

DYNAMIC_SHARED = driver.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES


def call(function, *arguments):
    status, *results = function(*arguments)
    if status != driver.CUresult.CUDA_SUCCESS:
        raise RuntimeError(f"{function.__name__} failed with {status!r}")
    return results[0] if results else None


def time_variant(name, variant):
    sweep = SWEEPS[name]
    threads, shared = variant["metrics"]["threads"], variant["metrics"]["shared_bytes"]
    for size in sweep.sizes:
        if not (launch := variant["launches"].get(size_label(size))):
            continue
        given = dict(zip(sweep.kernel.arg_names, problem(name, size)[0], strict=False))
        module = call(driver.cuModuleLoadData, base64.b64decode(variant["cubin"]))
        function = call(driver.cuModuleGetFunction, module, sweep.kernel.__name__.encode())
        driver.cuFuncSetAttribute(function, DYNAMIC_SHARED, shared)
        if shared > 227 * 1024 or not (count := resident(function, threads, shared)):
            continue
        # Triton compiles in an argument that equals 1, and adds two scratch pointers.
        scratch = torch.empty(
            variant["scratch_bytes"] * math.prod(launch["grid"]) + 1, dtype=torch.int8
        )
        passed = [given[key] for key, value in launch["arguments"].items() if value != 1]
        passed += [scratch, scratch]
        values = tuple(value.data_ptr() if torch.is_tensor(value) else value for value in passed)
        types = tuple(
            ctypes.c_void_p if torch.is_tensor(value) else ctypes.c_int32 for value in passed
        )
        shape = (*(*launch["grid"], 1, 1)[:3], threads, 1, 1)
        run = functools.partial(
            call, driver.cuLaunchKernel, function, *shape, shared, 0, (values, types), 0
        )
        if taken := time_launch(name, size, run):
            yield size_label(size), [taken, count]


def main(folder):
    use_gpu()
    timings = {}
    for name, sweep in json.loads(
        lzma.decompress((folder / "compiled.json.xz").read_bytes())
    ).items():
        timings[name] = {
            config: dict(pair for variant in variants for pair in time_variant(name, variant))
            for config, variants in sweep["configs"].items()
        }
        (folder / "timings.json").write_text(json.dumps(timings))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
