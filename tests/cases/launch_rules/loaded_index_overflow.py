"""A token index loaded as int32 is multiplied by a row stride, and wraps on a tensor of more than 2**31 elements."""  # noqa: E501

import torch
import triton
import triton.language as tl


@triton.jit
def first_tokens(q, starts, out, stride, BLOCK: tl.constexpr):
    request = tl.program_id(0)
    c = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    token = tl.load(starts + request)
    row = tl.load(q + token * stride + c)
    tl.store(out + request * stride + c, row)


q = torch.empty(40 * 8192, 8192, device="cuda", dtype=torch.bfloat16)
starts = torch.arange(0, len(q), 8192, device="cuda", dtype=torch.int32)
out = torch.empty(40, 8192, device="cuda", dtype=torch.bfloat16)
first_tokens[(40, 8)](q, starts, out, q.stride(0), BLOCK=1024)
