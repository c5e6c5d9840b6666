"""Runs a script with Triton's real JIT and no device, and prints what it found in its cache.

python -O cache_hits.py SCRIPT BACKEND ARCH WARP_SIZE
"""

import json
import runpy
import sys
from types import SimpleNamespace

import triton
from triton.backends.compiler import GPUTarget

script, backend, arch, warp_size = sys.argv[1:]
target = GPUTarget(backend, int(arch) if arch.isdigit() else arch, int(warp_size))
driver = SimpleNamespace(
    get_current_target=lambda: target,
    get_current_device=lambda: 0,
    get_current_stream=lambda device: 0,
    get_benchmarker=lambda: lambda call, quantiles: call() or [1.0] * 3,
)
triton.runtime.driver.set_active(driver)

run = triton.JITFunction.run
triton.JITFunction.run = lambda *args, **kwargs: run(*args, **kwargs | {"warmup": True})
compiles = []


def listen(src, metadata, cache_hit, **_):
    compiles.append({"name": src.name, "hit": cache_hit, "metadata": metadata})


triton.knobs.compilation.listener = listen
runpy.run_path(script)["main"]("cpu")
print(json.dumps(compiles, default=vars))
