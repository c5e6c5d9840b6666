"""Runs rewritten kernels beside their originals on a real GPU, at each launch of some scripts.

    python benchmarks/fix_liger.py benchmarks/liger/core.py --save FOLDER
    python benchmarks/gpu_rewrites.py FOLDER benchmarks/liger/core.py

FOLDER has the rewritten files under their own names. The last step needs only torch, Triton and the
scripts' imports. It prints the figures in docs/fix.md.
"""

import copy
import runpy
import sys
from functools import cache
from pathlib import Path

import torch
import triton
from triton.runtime.jit import JITFunction

FOLDER, *SCRIPTS = map(Path, sys.argv[1:])
CORES = 40
launch, worst = JITFunction.run, {}


@cache
def rewritten_module(name):
    # Under another name, so that a script does not launch its kernels as it is loaded.
    return runpy.run_path(str(FOLDER / name), run_name="rewritten")


def twin_of(kernel):
    name = Path(kernel.fn.__code__.co_filename).name
    twin = rewritten_module(name).get(kernel.__name__) if (FOLDER / name).exists() else None
    while twin is not None and not isinstance(twin, JITFunction):
        twin = twin.fn
    return twin if twin is not None and twin.src != kernel.src else None


def difference(before, after):
    """As a share of the tensor's largest finite value. NaN equals NaN."""
    largest = scale = 0.0
    for old, new in zip(*(t.flatten().split(1 << 27) for t in (before, after)), strict=True):
        old, new = old.double(), new.double()
        is_same = (old == new) | (old.isnan() & new.isnan())
        distances = torch.where(is_same, 0, (old - new).abs()).nan_to_num(float("inf"))
        largest = max(largest, distances.max().item())
        scale = max(scale, old.nan_to_num(0, 0, 0).abs().max().item())
    return largest and largest / (scale or 1)


def run_both(kernel, *args, grid, warmup, **kwargs):
    if (twin := twin_of(kernel)) is None:
        return launch(kernel, *args, grid=grid, warmup=warmup, **kwargs)
    given = dict(zip(kernel.arg_names, args, strict=False)) | kwargs
    tensors = {name: value.detach() for name, value in given.items() if torch.is_tensor(value)}
    # One copy of them all keeps the tensors that share memory together.
    copies = copy.deepcopy(tensors)
    # A loop over programs takes its old grid as more arguments.
    axes = twin.arg_names[len(kernel.arg_names) :]
    old_grid = dict(zip(axes, grid, strict=False)) if axes else {}
    launch(twin, grid=(CORES,) if axes else grid, warmup=warmup, **given | copies | old_grid)
    result = launch(kernel, grid=grid, warmup=warmup, **given)
    for name, tensor in tensors.items():
        key = kernel.__name__, str(tensor.dtype).removeprefix("torch.")
        worst[key] = max(worst.get(key, 0), difference(tensor, copies[name]))
    return result


if __name__ == "__main__":
    torch.manual_seed(0)
    JITFunction.run = run_both
    print(f"{torch.cuda.get_device_name()}, Triton {triton.__version__}\n")
    print("| kernel | tensors | largest difference |\n| --- | --- | --- |")
    for script in SCRIPTS:
        sys.path.insert(0, str(script.parent))
        try:
            runpy.run_path(str(script), run_name="__main__")
        finally:
            for (name, dtype), largest in worst.items():
                print(f"| `{name}` | {dtype} | {largest:.2g} |", flush=True)
            worst.clear()
