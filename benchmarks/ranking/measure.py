"""Compiles every sweep, and times it if there is a GPU. It needs torch and Triton.

    python benchmarks/ranking/measure.py FOLDER [SWEEP...]

`compiled.json.xz` gets each config's ttgir, figures and launches, which is all that the model
reads. `timings.json` gets the times, and the programs to a core that the CUDA driver counts.
"""

import base64
import contextlib
import functools
import io
import json
import lzma
import multiprocessing
import os
import re
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import attention  # noqa: F401
import elementwise  # noqa: F401
import matmul  # noqa: F401
import reduction  # noqa: F401
import torch
import triton
from sweep import SWEEPS
from triton.backends.compiler import GPUTarget

from tritonpipe.model.target import TritonTarget
from tritonpipe.worker.compile.triton_api import Compiler, generic_form, ptxas_log_printed

HAS_GPU = Path("/dev/nvidiactl").exists()
REPEATS = 9
CACHE_BYTES = 256 * 2**20


def label(values):
    return " ".join(f"{name}={value}" for name, value in values.items())


def size_label(size):
    return "x".join(map(str, size))


def use_no_device():
    torch.set_default_device("meta")
    driver = SimpleNamespace(
        get_current_target=lambda: GPUTarget("cuda", 90, 32),
        get_current_device=lambda: 0,
        get_current_stream=lambda device: 0,
    )
    triton.runtime.driver.set_active(driver)


def describe(kernel, ptxas_log):
    compiler = Compiler(TritonTarget("cuda", 90, 32), {}, SimpleNamespace(reads=set()))
    ttgir = next(path for path in kernel.metadata_group.values() if path.endswith(".ttgir"))
    return {
        "ttgir": generic_form(compiler.parse(ttgir)),
        "metrics": {
            "registers": int(re.search(r"Used (\d+) registers", ptxas_log)[1]),
            "spill_bytes": int(re.search(r"(\d+) bytes spill stores", ptxas_log)[1]),
            "shared_bytes": kernel.metadata.shared,
            "threads": kernel.metadata.num_warps * 32,
        },
        "launches": {},
        # For `replay.py`.
        "cubin": "" if HAS_GPU else base64.b64encode(kernel.asm["cubin"]).decode(),
        "scratch_bytes": kernel.metadata.global_scratch_size,
    }


def compile_config(name, config):
    """Sizes that Triton specializes differently give several variants."""
    sweep, variants = SWEEPS[name], {}
    for size in sweep.sizes:
        arguments, grid = sweep.launch(*size)
        with ptxas_log_printed(), contextlib.redirect_stdout(io.StringIO()) as log:
            kernel = sweep.kernel.warmup(*arguments, grid=grid, **config)
        if kernel.hash not in variants:
            variants[kernel.hash] = describe(kernel, log.getvalue())
        passed = [
            (parameter.name, value)
            for parameter, value in zip(sweep.kernel.params, arguments, strict=False)
            if not parameter.is_constexpr
        ]
        variants[kernel.hash]["launches"][size_label(size)] = {
            "grid": grid(config),
            "arguments": {
                name: [value.element_size(), *value.shape] if torch.is_tensor(value) else value
                for name, value in passed
            },
        }
    return list(variants.values())


def use_gpu():
    torch.set_default_device("cuda")
    triton.set_allocator(lambda size, *_: torch.empty(size, dtype=torch.int8))


@functools.lru_cache(maxsize=8)
def problem(name, size):
    """The list takes the first config's output, which the others must agree with."""
    return *SWEEPS[name].launch(*size), []


def microseconds(run):
    """As the autotuner times: L2 is cleared before each run, and the median counts."""
    cache = torch.empty(CACHE_BYTES, dtype=torch.int8)
    events = [[torch.cuda.Event(enable_timing=True) for _ in range(2)] for _ in range(REPEATS)]
    torch.cuda._sleep(2_000_000)  # So the host is ahead, and its delays are not timed.
    for start, end in events:
        cache.zero_()
        start.record()
        run()
        end.record()
    torch.cuda.synchronize()
    return round(statistics.median(start.elapsed_time(end) for start, end in events) * 1000, 1)


def time_launch(name, size, run):
    """None if the output differs from that of the first config."""
    arguments, _, outputs = problem(name, size)
    out = arguments[SWEEPS[name].kernel.arg_names.index("out")].zero_()
    run()
    outputs[:] = outputs or [out.float().clone()]
    if (out.float() - outputs[0]).norm() <= 0.02 * outputs[0].norm():
        return microseconds(run)
    print(f"{name} {size}: an output differs", flush=True)
    return None


def resident(function, threads, shared_bytes):
    from cuda.bindings import driver

    count = driver.cuOccupancyMaxActiveBlocksPerMultiprocessor
    return count(driver.CUfunction(int(function)), threads, shared_bytes)[1]


def time_config(name, config):
    """By size: the time, and the driver's count. A config that cannot launch has neither."""
    sweep, results = SWEEPS[name], {}
    for size in sweep.sizes:
        arguments, grid, _ = problem(name, size)
        run = functools.partial(sweep.kernel[grid], *arguments, **config)
        with contextlib.suppress(triton.OutOfResources):
            kernel = run()
            if taken := time_launch(name, size, run):
                used = kernel.metadata.num_warps * 32, kernel.metadata.shared
                results[size_label(size)] = [taken, resident(kernel.function, *used)]
    return results


def pool(workers, initializer):
    return ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), initializer)


def save(folder, compiled, timings):
    (folder / "compiled.json.xz").write_bytes(
        lzma.compress(json.dumps(compiled).encode(), preset=2)
    )
    if timings:
        (folder / "timings.json").write_text(json.dumps(timings))


def main(folder, names):
    folder.mkdir(parents=True, exist_ok=True)
    compilers, timer = pool(max(os.cpu_count() - 1, 1), use_no_device), pool(1, use_gpu)
    jobs = {
        name: [(config, compilers.submit(compile_config, name, config)) for config in sweep.configs]
        for name, sweep in SWEEPS.items()
        if name in names or not names
    }
    compiled, timings, started = {}, {}, time.monotonic()
    try:
        for name, futures in jobs.items():
            sweep = SWEEPS[name]
            compiled[name] = {"family": sweep.family, "held_out": sweep.held_out, "configs": {}}
            try:
                for config, future in futures:
                    compiled[name]["configs"][label(config)] = future.result()
                    if HAS_GPU:
                        timed = timer.submit(time_config, name, config).result()
                        timings.setdefault(name, {})[label(config)] = timed
            except Exception as error:  # A fault spoils the CUDA context, so start a new one.
                print(f"{name} {label(config)}: {error!r:.300}")
                timer = pool(1, use_gpu)
            print(f"{name}: {len(futures)} configs, {time.monotonic() - started:.0f} s", flush=True)
    finally:
        save(folder, compiled, timings)
        compilers.shutdown(wait=False, cancel_futures=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:  # ptxas prints its figures only when it runs.
        os.environ["TRITON_CACHE_DIR"] = cache
        main(Path(sys.argv[1]), sys.argv[2:])
