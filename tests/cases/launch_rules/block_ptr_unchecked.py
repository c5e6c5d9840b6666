"""A 64-wide block pointer over rows of 60 has no boundary_check, so each row takes in 4 values of the next."""  # noqa: E501

import torch
import torch_npu  # noqa: F401
import triton
import triton.language as tl


@triton.jit
def row_energy(x, out, rows, WIDTH: tl.constexpr, BR: tl.constexpr, BW: tl.constexpr):
    first = tl.program_id(0) * BR
    p = tl.make_block_ptr(x, (rows, WIDTH), (WIDTH, 1), (first, 0), (BR, BW), (1, 0))
    tile = tl.load(p)
    tl.store(out + first + tl.arange(0, BR), tl.sum(tile * tile, 1))


x = torch.randn(1280, 60, device="npu")
out = torch.empty(1280, device="npu")
row_energy[(40,)](x, out, 1280, WIDTH=60, BR=32, BW=64)
assert torch.allclose(out, (x * x).sum(1), rtol=1e-4)
