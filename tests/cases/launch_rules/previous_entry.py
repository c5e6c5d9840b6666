"""tl.where is used to guard a load of the entry before each index, so lane 0 still reads before the tensor."""  # noqa: E501

import torch
import torch_npu  # noqa: F401
import triton
import triton.language as tl


@triton.jit
def lengths_from_ends(ends, lengths, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = i < n
    start = tl.where(i == 0, 0, tl.load(ends + i - 1, mask=inside))
    tl.store(lengths + i, tl.load(ends + i, mask=inside) - start, mask=inside)


ends = torch.arange(3, 3 * 2500 + 1, 3, device="npu", dtype=torch.int32)
lengths = torch.empty_like(ends)
lengths_from_ends[(40,)](ends, lengths, 2500, BLOCK=64)
assert (lengths == 3).all()
