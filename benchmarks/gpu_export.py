"""Runs a script on a GPU, and counts the kernels that Triton compiles and those that it finds.

TRITON_CACHE_DIR=FOLDER python benchmarks/gpu_export.py SCRIPT
"""

import runpy
import sys
import time
from pathlib import Path

import torch
import triton

hits = []
triton.knobs.compilation.listener = lambda cache_hit, **_: hits.append(cache_hit)
torch.zeros(1, device="cuda")
sys.path.insert(0, str(Path(sys.argv[1]).parent))
started = time.perf_counter()
runpy.run_path(sys.argv[1], run_name="__main__")
torch.cuda.synchronize()
print(
    f"{torch.cuda.get_device_name()}, Triton {triton.__version__}: {hits.count(True)} found, "
    f"{hits.count(False)} compiled, {time.perf_counter() - started:.1f} s"
)
