"""Runs in a Triton toolchain, and has `triton.compile` write every stage of some kernels."""

import sys
from pathlib import Path

import triton
from triton.backends.compiler import GPUTarget

sys.path.insert(0, str(Path(__file__).parents[1] / "cases/compile"))
import kernels

TARGETS = {"cuda:90": GPUTarget("cuda", 90, 32), "hip:gfx942": GPUTarget("hip", "gfx942", 64)}
CONSTANT = "constexpr"
SOURCES = [
    (kernels.matmul, ["*fp16"] * 3 + ["i32", "i32", CONSTANT, CONSTANT], {"stride": 1}, range(5)),
    (kernels.softmax, ["*fp32", "*fp32", "i32", CONSTANT], {}, [0]),
    (kernels.squash, ["*fp32", CONSTANT], {}, []),
]

for name, target in TARGETS.items():
    for function, types, constants, divisible in SOURCES:
        source = triton.compiler.ASTSource(
            function,
            dict(zip(function.arg_names, types, strict=True)),
            constants | {"BLOCK": 64},
            {(position,): [["tt.divisibility", 16]] for position in divisible},
        )
        compiled = triton.compile(source, target, {"num_warps": 8})
        for stage, output in compiled.asm.items():
            content = output.encode() if isinstance(output, str) else output
            Path(sys.argv[1], f"{name}-{function.__name__}-{stage}").write_bytes(content)
