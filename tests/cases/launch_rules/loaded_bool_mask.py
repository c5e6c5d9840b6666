"""A mask loaded from a bool tensor is int8 under triton-ascend, so a load that uses it does not compile."""  # noqa: E501

import torch
import torch_npu  # noqa: F401
import triton
import triton.language as tl


@triton.jit
def visible_max(scores, visible, out, n, BLOCK: tl.constexpr):
    row, c = tl.program_id(0), tl.arange(0, BLOCK)
    seen = tl.load(visible + row * n + c, mask=c < n, other=0)
    s = tl.load(scores + row * n + c, mask=(c < n) & seen, other=float("-inf"))
    tl.store(out + row, tl.max(s, 0))


scores = torch.randn(40, 256, device="npu")
visible = scores > -1
visible_max[(40,)](scores, visible, torch.empty(40, device="npu"), 256, BLOCK=256)
