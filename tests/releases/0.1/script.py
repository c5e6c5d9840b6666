import triton
import triton.language as tl


@triton.jit
def halved(values):
    return values // 2


@triton.jit
def shrink(ids, out, n, BLOCK: tl.constexpr, KIND: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = halved(tl.load(ids + offsets, mask=offsets < n)) % 7
    tl.store(out + offsets, values.to(KIND), mask=offsets < n)


ids = triton.MockTensor(tl.int32)
for n in (1000, 9000):
    shrink[(triton.cdiv(n, 256),)](ids, ids, n, 256, tl.int32, num_warps=2)
