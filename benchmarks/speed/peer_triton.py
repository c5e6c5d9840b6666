"""Compiles a sweep with `triton.compile` on two threads: `python peer_triton.py SWEEP.json`."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import kernels
import triton
from sweeps import variants
from triton.backends.compiler import GPUTarget

pipeline = json.loads(Path(sys.argv[1]).read_text())
(kernel,) = pipeline["kernels"]
target = GPUTarget("cuda", int(pipeline["targets"][0].removeprefix("cuda:")), 32)
types = {name: kind.removesuffix(":16") for name, kind in kernel["signature"].items()}
divisible = {(position,): [["tt.divisibility", 16]] for position in range(len(types))}


def compile_variant(constexprs, options):
    function = getattr(kernels, kernel["function"])
    signature = types | dict.fromkeys(function.arg_names[len(types) :], "constexpr")
    source = triton.compiler.ASTSource(function, signature, constexprs, divisible)
    return triton.compile(source, target, options).asm["cubin"]


with ThreadPoolExecutor(2) as threads:
    assert all(threads.map(compile_variant, *zip(*variants(pipeline), strict=True)))
