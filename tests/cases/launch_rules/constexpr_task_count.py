"""A count that changes with every batch is a tl.constexpr, so every new batch size compiles the kernel again."""  # noqa: E501

import torch
import torch_npu  # noqa: F401
import triton
import triton.language as tl


@triton.jit
def halve_rows(x, y, tasks: tl.constexpr, WIDTH: tl.constexpr):
    for task in range(tl.program_id(0), tasks, tl.num_programs(0)):
        at = task * WIDTH + tl.arange(0, WIDTH)
        tl.store(y + at, tl.load(x + at) * 0.5)


for tokens in (41, 57, 64, 90, 113, 128, 171, 200, 233, 256, 301, 377):
    x = torch.randn(tokens, 1024, device="npu")
    halve_rows[(40,)](x, torch.empty_like(x), tokens, WIDTH=1024)
