"""Runs a cubin that tritonpipe compiled, through the CUDA driver alone, and checks its output.

It takes the cubin of `matmul` in `gpu_kernels.py`, and needs a GPU, numpy and cuda-bindings:

    python benchmarks/gpu_load_cubin.py matmul.cubin
"""

import ctypes
import sys
from pathlib import Path

import numpy as np
from cuda.bindings import driver

SIDE = 1024
THREADS = 8 * 32


def call(function, *arguments):
    status, *results = function(*arguments)
    if status != driver.CUresult.CUDA_SUCCESS:
        sys.exit(f"{function.__name__} failed with {status!r}")
    return results[0] if results else None


def upload(array):
    pointer = call(driver.cuMemAlloc, array.nbytes)
    call(driver.cuMemcpyHtoD, pointer, array.ctypes.data, array.nbytes)
    return pointer


def main(cubin):
    call(driver.cuInit, 0)
    device = call(driver.cuDeviceGet, 0)
    call(driver.cuCtxSetCurrent, call(driver.cuDevicePrimaryCtxRetain, device))
    module = call(driver.cuModuleLoadData, cubin.read_bytes())
    kernel = call(driver.cuModuleGetFunction, module, b"matmul")

    most = driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN
    dynamic = driver.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
    shared_bytes = call(driver.cuDeviceGetAttribute, most, device)
    call(driver.cuFuncSetAttribute, kernel, dynamic, shared_bytes)

    a, b = np.random.default_rng().standard_normal((2, SIDE, SIDE)).astype(np.float16)
    c = np.full((SIDE, SIDE), np.nan, np.float16)
    pointers = [upload(array) for array in (a, b, c)]
    # Triton adds two scratch pointers to every kernel's arguments. This kernel uses neither.
    values = (*map(int, pointers), SIDE, SIDE, 0, 0)
    types = (ctypes.c_void_p,) * 3 + (ctypes.c_int32,) * 2 + (ctypes.c_void_p,) * 2
    grid, block = (SIDE // 128, SIDE // 256, 1), (THREADS, 1, 1)
    call(driver.cuLaunchKernel, kernel, *grid, *block, shared_bytes, 0, (values, types), 0)
    call(driver.cuCtxSynchronize)
    call(driver.cuMemcpyDtoH, c.ctypes.data, pointers[2], c.nbytes)

    expected = a.astype(np.float64) @ b.astype(np.float64)
    distance = np.linalg.norm(c - expected) / np.linalg.norm(expected)
    print(f"relative error {distance:.1e}; the device allows {shared_bytes} bytes of shared memory")
    return 0 if distance < 1e-3 else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
