"""A load whose mask is not a plain range is done in full on Ascend, so the masked lanes read before the tensor."""  # noqa: E501

import torch
import torch_npu  # noqa: F401
import triton
import triton.language as tl


@triton.jit
def delay(x, keep, y, LAG: tl.constexpr, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    source = i - LAG
    wanted = (source >= 0) & (tl.load(keep + i) != 0)
    v = tl.load(x + source, mask=wanted, other=0.0)
    tl.store(y + i, v)


x = torch.randn(40960, device="npu")
keep = torch.ones(40960, device="npu", dtype=torch.int32)
y = torch.empty_like(x)
delay[(40,)](x, keep, y, LAG=512, BLOCK=1024)
assert torch.equal(y[512:], x[:-512])
