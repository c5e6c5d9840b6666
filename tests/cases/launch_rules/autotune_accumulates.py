"""An autotuned kernel adds into its output with no reset_to_zero, so the timing runs end up in the first result."""  # noqa: E501

import torch
import triton
import triton.language as tl


@triton.autotune([triton.Config({"BLOCK": b}) for b in (512, 2048)], key=["n"])
@triton.jit
def sum_of_squares(x, total, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    v = tl.load(x + i, mask=i < n, other=0.0)
    tl.atomic_add(total, tl.sum(v * v))


x = torch.randn(16384, device="cuda")
total = torch.zeros(1, device="cuda")
sum_of_squares[lambda meta: (triton.cdiv(len(x), meta["BLOCK"]),)](x, total, len(x))
assert torch.allclose(total, (x * x).sum(), rtol=1e-3)
