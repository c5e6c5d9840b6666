"""The mask is right, but with `i > 0` triton-ascend 3.2.0 drops it, and reads before and after the tensor."""  # noqa: E501

import torch
import torch_npu  # noqa: F401
import triton
import triton.language as tl


@triton.jit
def lengths_from_ends(ends, lengths, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = i < n
    start = tl.load(ends + i - 1, mask=inside & (i > 0), other=0)
    tl.store(lengths + i, tl.load(ends + i, mask=inside) - start, mask=inside)


ends = torch.arange(3, 3 * 2500 + 1, 3, device="npu", dtype=torch.int32)
lengths = torch.empty_like(ends)
lengths_from_ends[(40,)](ends, lengths, 2500, BLOCK=64)
assert (lengths == 3).all()
