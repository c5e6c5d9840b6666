"""Trains a small model on a GPU with and without `tritonpipe.record`, and checks the recording.

    python benchmarks/gpu_record.py train FOLDER     # needs a GPU, torch and liger-kernel
    python benchmarks/gpu_record.py compare FOLDER   # needs none of them

`compare` compiles the recording with the GPU's version of Triton, and sets each job's PTX against
what the JIT made there.
"""

import contextlib
import gc
import json
import re
import sys
import timeit
from pathlib import Path

from msgspec.structs import replace

import tritonpipe

STEPS, ROWS, WIDTH, VOCABULARY = 20, 256, 1024, 4096
LAUNCHES = 5000


def tuned_kernel():
    import triton
    import triton.language as tl

    @triton.autotune([triton.Config({"BLOCK": size}) for size in (256, 1024)], key=["n"])
    @triton.jit
    def scale(x, out, factor, n, BLOCK: tl.constexpr):
        index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(out + index, tl.load(x + index, mask=index < n) * factor, mask=index < n)

    def launch(x, out, factor):
        scale[lambda meta: (triton.cdiv(meta["n"], meta["BLOCK"]),)](x, out, factor, x.numel())
        return out

    return launch


def losses(scale):
    import torch
    from liger_kernel.transformers import functional as liger

    torch.manual_seed(0)
    shapes = [(WIDTH,), (WIDTH, WIDTH), (WIDTH, WIDTH), (WIDTH, VOCABULARY)]
    weights = [(torch.randn(shape, device="cuda") / 8).requires_grad_() for shape in shapes]
    norm, gate, up, head = weights
    optimizer = torch.optim.Adam(weights)
    x = torch.randn(ROWS, WIDTH, device="cuda")
    labels = torch.randint(VOCABULARY, (ROWS,), device="cuda")
    for _ in range(STEPS):
        hidden = liger.liger_rms_norm(scale(x, torch.empty_like(x), 0.5), norm, 1e-6)
        logits = liger.liger_swiglu(hidden @ gate, hidden @ up) @ head
        loss = liger.liger_cross_entropy(logits, labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        yield loss.item()


def microseconds_per_launch(scale, context):
    import torch

    x = torch.zeros(ROWS, WIDTH, device="cuda")
    with context:
        seconds = min(timeit.repeat(lambda: scale(x, x, 0.5), number=LAUNCHES, repeat=3))
    return seconds / LAUNCHES * 1e6


def train(folder):
    import torch
    import triton

    scale = tuned_kernel()
    with tritonpipe.record(folder) as recording:
        recorded = list(losses(scale))
    plain = list(losses(scale))
    functions = [value for value in gc.get_objects() if type(value) is triton.JITFunction]
    caches = [cache[0] for function in functions for cache in function.device_caches.values()]
    made = [kernel.asm["ptx"] for cache in caches for kernel in cache.values()]
    (folder / "jit.json").write_text(json.dumps({"triton": triton.__version__, "ptx": made}))

    print(f"{torch.cuda.get_device_name()}, Triton {triton.__version__}, {recording.target}")
    for kernel in recording.kernels:
        print(f"{kernel.name} {kernel.grid} at {kernel.declared}")
    print(f"the loss went from {plain[0]} to {plain[-1]}; equal when recorded: {recorded == plain}")
    for name, context in (("plain", contextlib.nullcontext()), ("recorded", tritonpipe.record())):
        print(f"{name}: {microseconds_per_launch(scale, context):.0f} us a launch")
    return recorded == plain


def instructions(ptx):
    """Debug information holds the sources' paths, which differ between machines."""
    return re.split(r"\n\s*\.file\s", re.sub(r"//.*", "", ptx))[0].split()


def compare(folder):
    jit = json.loads((folder / "jit.json").read_text())
    pipeline = tritonpipe.load(folder / "pipeline.yaml")
    report = tritonpipe.run(replace(pipeline, toolchains={f"triton=={jit['triton']}": None}))
    made = [instructions(ptx) for ptx in jit["ptx"]]
    equal = sum(instructions(job.ir("ptx")) in made for job in report.jobs)
    print(f"the JIT compiled {len(made)}, {len(report.jobs)} were recorded, {equal} are equal")
    return equal == len(report.jobs) == len(made)


if __name__ == "__main__":
    command, folder = sys.argv[1:]
    sys.exit(not {"train": train, "compare": compare}[command](Path(folder)))
