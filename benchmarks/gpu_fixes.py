"""Runs the kernels that `fix` rewrote against their originals, on a real GPU.

    cp -r tests/cases/fix FOLDER && cp tests/cases/scripts/replace_huge.py FOLDER
    tritonpipe fix FOLDER/tiled.yaml --write
    tritonpipe fix FOLDER/rewrites.yaml --write --unsafe
    tritonpipe fix FOLDER/replace_huge.py --write --target Ascend910B3
    python benchmarks/gpu_fixes.py FOLDER

The last step needs only torch and Triton. It prints the table in docs/fix.md.
"""

import runpy
import sys
from pathlib import Path

import torch
import triton

CASES = Path(__file__).resolve().parent.parent / "tests/cases"
TILED = """tutorial advanced_pointers with_helper in_place range_in_helper clipped_end hinted
    all_in_helper conditional_update"""
# Ragged, but multiples of 8, which one rewrite assumes.
SIZES = (8, 5000, 32776, 100_008, (1 << 24) + 40)
SPARE = 1 << 16
REWRITTEN = {
    "lane_parity": (torch.int32, ()),
    "grouped": (torch.int32, ()),
    "paged": (torch.int32, (16,)),
    "wide_offsets": (torch.float32, ()),
    "round_trip": (torch.float16, ()),
    "round_trip_bf16": (torch.bfloat16, ()),
    "copy": (torch.int32, ()),
    "scaled": (torch.float32, (0.3,)),
    "tiny_epsilon": (torch.float32, ()),
}


def data(size, dtype=torch.float32):
    return (torch.randn(size + SPARE, device="cuda") * 9).to(dtype)


def largest_difference(kernels, blocks, inputs_for, extra=()):
    """Over all sizes, with sentinels in the output and past its end."""
    largest = 0.0
    for size in SIZES:
        inputs, outputs = inputs_for(size), []
        for kernel, block in zip(kernels, blocks, strict=True):
            outputs.append(torch.full_like(inputs[0], 85))
            kernel[(triton.cdiv(size, block),)](*inputs, outputs[-1], size, *extra, block)
        before, after = (output.double() for output in outputs)
        assert (before[:size] != 85).any()
        assert (after[size:] == 85).all()
        distances = torch.where(before == after, 0, (before - after).abs())
        largest = max(largest, distances.nan_to_num(float("inf")).max().item())
    return largest


def rows(fixed):
    def versions(case):
        return [runpy.run_path(str(path)) for path in (CASES / case, fixed / Path(case).name)]

    def both(modules, name):
        kernels = [module[name] for module in modules]
        assert kernels[0].src != kernels[1].src, f"{name} was not rewritten"
        return kernels

    def flagged(size):
        return data(size), (data(size) > 0).int(), -1.0

    kernels = both(versions("scripts/replace_huge.py"), "replace_where")
    yield "replace_where", largest_difference(kernels, (4096, 32768), flagged)
    modules = versions("fix/elementwise.py")
    for name in TILED.split():
        kernels = both(modules, name)
        yield name, largest_difference(kernels, (1024, 32768), lambda n: (data(n), data(n)))
    modules = versions("fix/rewrites.py")
    for name, (dtype, extra) in REWRITTEN.items():
        kernels = both(modules, name)
        yield name, largest_difference(kernels, (512, 512), lambda n, t=dtype: (data(n, t),), extra)


if __name__ == "__main__":
    torch.manual_seed(0)
    print(f"{torch.cuda.get_device_name()}, Triton {triton.__version__}\n")
    print("| kernel | largest difference |\n| --- | --- |")
    for name, difference in rows(Path(sys.argv[1])):
        print(f"| `{name}` | {difference:.2g} |", flush=True)
