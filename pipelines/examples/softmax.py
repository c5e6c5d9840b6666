"""A softmax for a GPU. Its rows are too long for Ascend, until `tritonpipe fix` splits them."""

import torch
import triton
import triton.language as tl


@triton.jit
def softmax(x, out, n, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    cols = tl.arange(0, BLOCK)
    v = tl.load(x + row * n + cols, mask=cols < n, other=-float("inf")).to(tl.float32)
    e = tl.exp(v - tl.max(v, 0))
    tl.store(out + row * n + cols, e / tl.sum(e, 0), mask=cols < n)


x = torch.randn(40, 50_257, device="cuda")
out = torch.empty_like(x)
softmax[(40,)](x, out, 50_257, BLOCK=65536)
torch.testing.assert_close(out, torch.softmax(x, 1), rtol=1e-4, atol=0)
