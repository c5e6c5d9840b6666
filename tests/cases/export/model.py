"""Launches with every kind of argument and option that enters Triton's key."""

import collections

import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

SCALE = tl.constexpr(2)
Pair = collections.namedtuple("Pair", ["data", "stride"])


@triton.jit
def twice(value):
    return value * SCALE


@triton.autotune([triton.Config({"B": 128}, num_warps=2), triton.Config({"B": 256})], key=["n"])
@triton.jit(do_not_specialize=["seed"], do_not_specialize_on_alignment=["n"])
def apply(
    x, out, bias, flags, n, seed, factor, flag, F: tl.constexpr, MODE: tl.constexpr, B: tl.constexpr
):
    at = tl.program_id(0) * B + tl.arange(0, B)
    value = F(tl.load(x + at, at < n)) * factor + seed
    if bias is not None:
        value += tl.load(bias)
    if MODE == "Double":
        value = tl.where(tl.load(flags + at, at < n) & flag, value, -value)
    tl.store(out + at, value, at < n)


@triton.jit
def strided(pair, out, sizes, count: tl.int64, DTYPE: tl.constexpr = tl.float16):
    at = tl.arange(0, 64)
    value = tl.load(pair.data + at * pair.stride, at < sizes[0] * sizes[1])
    tl.store(out + at, value.to(DTYPE), at < count)


@triton.jit
def product(a, b, out, K):
    acc = tl.zeros((64, 64), tl.float32)
    for k in range(0, K, 64):
        acc = tl.dot(a.load([0, k]), b.load([0, k]).T, acc)
    tl.store(out + tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64), acc)


def main(device):
    x = torch.randn(1024, device=device)
    out, flags = torch.zeros_like(x), torch.ones(1024, dtype=torch.bool, device=device)

    def grid(config):
        return (triton.cdiv(config["n"], config["B"]),)

    apply[grid](x, out, None, flags, 1024, 16, 0.5, True, twice, "Double")
    assert torch.allclose(out, x + 16)
    apply[grid](x[1:], out, x, flags, 1000, 1, 0.5, False, twice, "plain")

    strided[(1,)](Pair(x, 1), out, (16, 3), 48, num_warps=1, enable_fp_fusion=False)
    assert torch.equal(out[:48], x[:48].half().float())
    strided[(1,)](Pair(x, 2), out, (1, 2**40), 7, DTYPE=tl.bfloat16, debug=True)

    a, b = torch.randn(2, 64, 256, device=device).half()
    result = torch.empty(64, 64, device=device)
    tiles = [TensorDescriptor.from_tensor(matrix, [64, 64]) for matrix in (a, b)]
    product[(1,)](*tiles, result, 256, num_stages=2)
    assert torch.allclose(result, a.float() @ b.float().T, atol=1e-2)


if __name__ == "__main__":
    main("cuda")
