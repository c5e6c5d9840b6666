"""Seeded scripts: a kernel that breaks a limit of Ascend, with one of many ways to launch it."""

import random

SCRIPT = """import triton
import triton.language as tl
from arrays import noise

UNSEEN = {unseen}


@triton.jit
def kernel(x, out, n, BLOCK: tl.constexpr):
    row = tl.program_id(1)
    i = {index}
    {guard}
    x += row * n
    value = tl.load(x + {source}, i < n, other=0)
    tl.store(out + row * n + i, {result}, i < n)


def run(rows, n, used):
    x = noise(rows, n, dtype="{dtype}")
    out = {out}
    block = {block}
    kernel[{grid}](x, out, n, BLOCK=block)
    return [out, {extra}]


if __name__ == "__main__":
    run{seen}
"""
INDICES = [
    "tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)",
    "tl.arange(0, BLOCK) + BLOCK * tl.program_id(axis=0)",
]
GUARDS = ["# Every row counts.", "if row == 1:\n        return"]
RESULTS = [
    "value * 2 + 1",
    "value + row",
    "value + tl.program_id(0)",
    "tl.where(value > 0, value, BLOCK)",
    "tl.maximum(value, tl.num_programs(0))",
]
GRIDS = [
    "(triton.cdiv(n, block), rows)",
    "(triton.cdiv(used, block), rows)",
    "((n + block - 1) // block, rows)",
    "(n // block, rows)",
    "(2, rows)",
    'lambda meta: (triton.cdiv(n, meta["BLOCK"]), rows)',
]


def random_script(seed):
    """Even seeds overflow UB, and odd ones have too many programs."""
    choose = random.Random(seed).choice
    is_wide = seed % 2 == 0
    size = 65536 if is_wide else 256
    in_place = choose([False, False, True])
    return SCRIPT.format(
        index=choose(INDICES),
        guard=choose(GUARDS),
        source="i" if in_place else choose(["i", "i", "n - 1 - i"]),
        result=choose(RESULTS),
        dtype=choose(["float32", "int32"]),
        out="x" if in_place else "noise(rows, n)",
        block=choose([size, size, f"min(triton.next_power_of_2(n), {size})"]),
        grid=choose(GRIDS),
        extra=choose(["x", "x", "x[:, :block]"]),
        seen=(2 if is_wide else 40000, 2 * size, 2 * size),
        unseen=[(3, size + 4321, size // 3), (1, 77, 77), (2, 3 * size - 1, size + 1)],
    )
