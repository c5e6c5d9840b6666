import torch
import triton
import triton.language as tl


@triton.jit
def relu(v):
    return tl.maximum(v, 0.0)


@triton.jit
def apply(x, ACT: tl.constexpr, BLOCK: tl.constexpr):
    r = tl.arange(0, BLOCK)
    tl.store(x + r, ACT(tl.load(x + r)))


x = torch.empty(1024, device="cuda")
apply[(1,)](x, relu, 1024)
