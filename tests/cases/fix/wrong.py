"""Launches whose results are wrong as they are written."""

import torch
import triton
import triton.language as tl


@triton.jit
def copy_rows(x, out, stride, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    columns = tl.arange(0, BLOCK)
    tl.store(out + row * BLOCK + columns, tl.load(x + row * stride + columns) * row)


@triton.jit
def hashed(out, stride, BLOCK: tl.constexpr):
    at = tl.program_id(0) * stride + tl.arange(0, BLOCK)
    tl.store(out + at, (at * 3 >> 28).to(tl.int8))


@triton.autotune([triton.Config({"BLOCK": 256}), triton.Config({"BLOCK": 512})], key=["n"])
@triton.jit
def total(x, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.atomic_add(out, tl.sum(tl.load(x + i, i < n, other=0.0)))


wide = torch.empty(40000, 65536, dtype=torch.int8, device="cuda")
copy_rows[(40000,)](wide, torch.empty(40000, 512, device="cuda"), 65536, 512)
hashed[(40000,)](wide, 65536, 512)
x, out = torch.empty(4096, device="cuda"), torch.zeros(1, device="cuda")
total[lambda meta: (triton.cdiv(4096, meta["BLOCK"]),)](x, out, 4096)
