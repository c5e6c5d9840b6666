import torch
import triton
import triton.language as tl


@triton.jit
def bump(lock, total):
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    i = tl.arange(0, 64)
    tl.store(total + i, tl.load(total + i) + 1)
    tl.atomic_xchg(lock, 0)


bump[(40,)](torch.zeros(1, device="cuda", dtype=torch.int32), torch.zeros(64, device="cuda"))
