import torch
import triton
import triton.language as tl


@triton.jit
def unit_rows(x, n, B: tl.constexpr):
    i = tl.arange(0, B)
    row = x + tl.program_id(0) * n
    v = tl.load(row + i, i < n, 0.0)
    tl.store(row + i, v / tl.sum(v * v), i < n)


x = torch.zeros(40, 32768, device="cuda")
unit_rows[(40,)](x, 32768, B=triton.next_power_of_2(32768))
