import torch
import triton
import triton.language as tl


@triton.jit
def scale_rows(x, w, w_stride: tl.constexpr, n, B: tl.constexpr):
    row = tl.program_id(0)
    i = tl.program_id(1) * B + tl.arange(0, B)
    s = tl.load(w + row * w_stride)
    p = x + row.to(tl.int64) * n + i
    tl.store(p, tl.load(p, i < n) * s, i < n)


x, w = torch.zeros(8192, 32000, device="cuda"), torch.zeros(8192, device="cuda")
scale_rows[(8192, triton.cdiv(32000, 4096))](x, w, w.stride(0), 32000, B=4096)
