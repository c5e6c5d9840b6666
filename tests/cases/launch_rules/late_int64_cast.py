"""An offset is multiplied in int32 and only then widened, so it wraps on a tensor of more than 2**31 elements."""  # noqa: E501

import torch
import torch_npu  # noqa: F401
import triton
import triton.language as tl


@triton.jit
def decay_states(states, count, SIZE: tl.constexpr):
    for s in range(tl.program_id(0), count, tl.num_programs(0)):
        base = (s * SIZE).to(tl.int64)
        at = states + base + tl.arange(0, SIZE)
        tl.store(at, (tl.load(at).to(tl.float32) * 0.5).to(tl.float16))


chunks, heads = 2560, 64
states = torch.zeros(chunks, heads, 128, 128, device="npu", dtype=torch.float16)
decay_states[(40,)](states, chunks * heads * 2, SIZE=8192)
