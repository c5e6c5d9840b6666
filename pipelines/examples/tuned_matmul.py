"""A matmul with an autotuner, to rank with `--device H100`."""

import torch
import triton
import triton.language as tl

CONFIGS = [
    triton.Config({"BM": rows, "BN": columns}, num_warps=warps, num_stages=stages)
    for rows, columns, warps in [(32, 64, 4), (64, 64, 4), (128, 128, 4), (128, 256, 8)]
    for stages in (2, 4)
]


@triton.autotune(CONFIGS, key=["n"])
@triton.jit
def matmul(a, b, out, n, BM: tl.constexpr, BN: tl.constexpr):
    rows = tl.program_id(0) * BM + tl.arange(0, BM)[:, None]
    columns = tl.program_id(1) * BN + tl.arange(0, BN)
    acc = tl.zeros((BM, BN), tl.float32)
    for start in range(0, n, 64):
        k = start + tl.arange(0, 64)
        acc = tl.dot(tl.load(a + rows * n + k), tl.load(b + k[:, None] * n + columns), acc)
    tl.store(out + rows * n + columns, acc)


def multiply(a, b):
    out, n = torch.empty_like(a), len(a)
    matmul[lambda config: (n // config["BM"], n // config["BN"])](a, b, out, n)
    return out


if __name__ == "__main__":
    multiply(*torch.randn(2, 4096, 4096, device="cuda", dtype=torch.float16))
