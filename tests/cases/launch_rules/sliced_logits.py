"""Rows are addressed by the width, but the tensor is a slice with a larger row stride, so the wrong values are read."""  # noqa: E501

import torch
import triton
import triton.language as tl


@triton.jit
def row_peak(logits, out, vocab, BLOCK: tl.constexpr):
    row, c = tl.program_id(0), tl.arange(0, BLOCK)
    values = tl.load(logits + row * vocab + c, mask=c < vocab, other=float("-inf"))
    tl.store(out + row, tl.max(values, 0))


logits = torch.randn(64, 4096, device="cuda")[:, :4000]
out = torch.empty(64, device="cuda")
row_peak[(64,)](logits, out, 4000, BLOCK=4096)
assert torch.equal(out, logits.amax(1))
