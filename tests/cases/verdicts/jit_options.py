import torch
import triton
import triton.language as tl


@triton.jit(options={"multibuffer": False})
def increment(x, n, BLOCK: tl.constexpr):
    for start in range(0, n, BLOCK):
        r = start + tl.arange(0, BLOCK)
        tl.store(x + r, tl.load(x + r) + 1)


x = torch.empty(1 << 20, device="npu")
increment[(1,)](x, 1 << 20, 32768)
