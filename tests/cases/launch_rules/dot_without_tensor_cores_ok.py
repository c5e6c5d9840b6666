"""An fp32 tl.dot with TF32 allowed runs on the tensor cores."""

import torch
import triton
import triton.language as tl


@triton.jit
def product(
    a, b, c, N: tl.constexpr, K: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr
):
    m = tl.program_id(0) * BM + tl.arange(0, BM)
    n = tl.program_id(1) * BN + tl.arange(0, BN)
    total = tl.zeros((BM, BN), tl.float32)
    for start in range(0, K, BK):
        k = start + tl.arange(0, BK)
        left = tl.load(a + m[:, None] * K + k[None, :])
        right = tl.load(b + k[:, None] * N + n[None, :])
        total += tl.dot(left, right, allow_tf32=True)
    tl.store(c + m[:, None] * N + n[None, :], total)


a, b = (torch.randn(2048, 2048, device="cuda") for _ in range(2))
product[(32, 32)](a, b, torch.empty_like(a), 2048, 2048, BM=64, BN=64, BK=32)
