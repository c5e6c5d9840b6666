import torch
import triton
import triton.language as tl


@triton.jit
def fill(x, BLOCK: tl.constexpr):
    tl.store(x + tl.arange(0, BLOCK), 1.0)


x = torch.empty(1024, device="cuda")
fill[(1,)](x, 1024, maxnreg=128)
