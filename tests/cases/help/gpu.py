"""The help of the rules for GPUs, and of those for every target. It is checked for cuda:100."""

import torch
import triton
import triton.language as tl
from pairs import RAGGED, blank, floats, follows, integers, main, sized


@triton.jit
def swapped(out, AFTER: tl.constexpr):
    part, row = tl.program_id(2 if AFTER else 0), tl.program_id(0 if AFTER else 2)
    tl.store(out + row * 2 + part, row * 10 + part)


@follows(swapped, "grid-limit", "swap axes 0 and 2, in the grid and in tl.program_id")
def _(after):
    rows = sized(66000, 5)
    swapped[(rows, 1, 2) if after else (2, 1, rows)](out := blank(rows, 2), after)
    return out


@triton.jit
def looped(out, blocks, AFTER: tl.constexpr):
    if AFTER:
        for block in range(tl.program_id(1), blocks, tl.num_programs(1)):
            tl.store(out + block, block)
    else:
        tl.store(out + tl.program_id(1), tl.program_id(1))


@follows(looped, "grid-limit", "launch at most 65535 programs on axis 1, and loop over its blocks")
def _(after):
    blocks = sized(66000, 11)
    looped[1, sized(65535, 4) if after else blocks](out := blank(blocks + 1), blocks, after)
    return out


@triton.jit
def fewer_warps(x, AFTER: tl.constexpr):
    r = tl.arange(0, 8192)
    tl.store(x + r, tl.load(x + r) + 1)


@follows(fewer_warps, "thread-limit", "lower num_warps to 32")
def _(after):
    fewer_warps[(1,)](x := floats(8192), after, num_warps=32 if after else 64)
    return x


@triton.jit
def product(
    a, b, c, depth, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr, STAGES: tl.constexpr
):
    m = tl.program_id(0) * M + tl.arange(0, M)[:, None]
    n = tl.arange(0, N)[None, :]
    total = tl.zeros((M, N), tl.float32)
    for start in tl.range(0, depth, K, num_stages=STAGES):
        k = start + tl.arange(0, K)
        left = tl.load(a + m * depth + k[None, :]).to(tl.float16)
        total = tl.dot(left, tl.load(b + k[:, None] * N + n), total)
    tl.store(c + m * N + n, total)


def operands(rows, columns, left=torch.half):
    a, b = floats(rows, 512, dtype=left), floats(512, columns, dtype=torch.half)
    return a, b, blank(rows, columns), 512


@triton.jit
def stages(a, b, c, depth, AFTER: tl.constexpr):
    product(a, b, c, depth, 64, 64, 256, None)


@follows(stages, "shared-memory-overflow", "lower num_stages by 1,")
def _(after):
    stages[(1,)](*(arguments := operands(64, 64)), after, num_stages=3 if after else 4)
    return arguments[2]


@triton.jit
def own_stages(a, b, c, depth, AFTER: tl.constexpr):
    product(a, b, c, depth, 64, 64, 256, 3 if AFTER else 4)


@follows(own_stages, "shared-memory-overflow", "lower num_stages in tl.range by 1,")
def _(after):
    own_stages[(1,)](*(arguments := operands(64, 64)), after)
    return arguments[2]


@triton.jit
def columns(a, b, c, depth, AFTER: tl.constexpr):
    product(a, b, c, depth, 128 if AFTER else 256, 256, 32, 1)


@follows(columns, "tensor-memory-overflow", "make the M or N block of tl.dot smaller and the grid")
def _(after):
    columns[(2 if after else 1,)](
        *(arguments := operands(256, 256, torch.int8)), after, num_warps=8
    )
    return arguments[2]


@triton.jit
def spilled(x, n, AFTER: tl.constexpr):
    r = tl.arange(0, 4096)
    a, b, c = tl.load(x + r), tl.load(x + 4096 + r), tl.load(x + 8192 + r)
    for _ in range(n):
        a, b, c = a * b + c, b * c + a, c * a + b
    tl.store(x + r, a + b + c)


@follows(spilled, "register-spill", "raise num_warps from 1")
def _(after):
    spilled[(1,)](x := floats(3, 4096), 2, after, num_warps=4 if after else 1)
    return x


@triton.jit
def stepped(x, out, n, AFTER: tl.constexpr):
    total = 0.0
    if AFTER:
        for start in range(0, n, 256):
            i = start + tl.arange(0, 256)
            total += tl.sum(tl.load(x + i, i < n, 0.0))
    else:
        for i in range(n):
            total += tl.load(x + i)
    tl.store(out, total)


@follows(stepped, "scalarized-loop", "step by a block and index with `tl.arange`")
def _(after):
    stepped[(1,)](floats(301), out := blank(1), 301, after)
    return out


@triton.jit
def strided(x, out, S: tl.constexpr, AFTER: tl.constexpr):
    r = tl.arange(0, 512)
    tl.store(out + r, tl.load(x + r * S))


@follows(strided, "discrete-access", "store the tensor transposed")
def _(after):
    x = floats(512, 33)
    x = x.T.contiguous().T if after else x
    strided[(1,)](x, out := blank(512), x.stride(0), after)
    return out


@triton.jit
def halves(x, out, AFTER: tl.constexpr):
    r = tl.arange(0, 512)
    if AFTER:
        even, odd = tl.split(tl.reshape(tl.load(x + tl.arange(0, 1024)), (512, 2)))
    else:
        even, odd = tl.load(x + 2 * r), tl.load(x + 2 * r + 1)
    tl.store(out + r, even - odd)


@follows(halves, "discrete-access", "if the program uses both halves, access the whole")
def _(after):
    halves[(1,)](floats(1024), out := blank(512), after)
    return out


@triton.jit
def edge(x, out, n, AFTER: tl.constexpr):
    start = tl.program_id(0) * 512
    r = start + tl.arange(0, 512)
    if AFTER and start + 512 <= n:
        tl.store(out + r, tl.load(x + r) * 2)
    else:
        tl.store(out + r, tl.load(x + r, r < n) * 2, r < n)


@follows(edge, "unaligned-access", "mask only the last block")
def _(after):
    edge[(2,)](floats(RAGGED), out := blank(1024), RAGGED, after)
    return out


@triton.jit
def pitch(x, out, stride, AFTER: tl.constexpr):
    r = tl.arange(0, 512)
    tl.store(out + tl.program_id(0) * 512 + r, tl.load(x + tl.program_id(0) * stride + r))


@follows(pitch, "unaligned-access", "pad the tensors so that you can pass a multiple of 16")
def _(after):
    x = torch.nn.functional.pad(floats(3, RAGGED), (0, 5 if after else 0))
    pitch[(3,)](x, out := blank(3, 512), x.stride(0), after)
    return out


@triton.jit
def inclusive(x, out, end, AFTER: tl.constexpr):
    r = tl.arange(0, 1024)
    tl.store(out + r, tl.load(x + r), r < end if AFTER else r <= end - 1)


@follows(inclusive, "unaligned-access", "write the mask as `offsets < end`")
def _(after):
    inclusive[(1,)](floats(1024), out := blank(1024), 992, after)
    return out


@triton.jit
def hinted(x, starts, out, AFTER: tl.constexpr):
    r, start = tl.arange(0, 512), tl.load(starts)
    tl.store(out + r, tl.load(x + (tl.multiple_of(start, 16) if AFTER else start) + r))


@follows(hinted, "unaligned-access", "wrap it in `tl.multiple_of(value, 16)`")
def _(after):
    hinted[(1,)](floats(RAGGED), integers(32, 33, 1), out := blank(512), after)
    return out


@triton.jit
def offset_view(x, out, AFTER: tl.constexpr):
    r = tl.arange(0, 512)
    tl.store(out + r, tl.load(x + r))


@follows(offset_view, "unaligned-access", "pass tensors that start on a 16-byte boundary")
def _(after):
    x = floats(RAGGED)[1:]
    offset_view[(1,)](x.clone() if after else x, out := blank(512), after)
    return out


@triton.jit
def one_program(x, out, AFTER: tl.constexpr):
    r, row = tl.arange(0, 512), tl.program_id(0)
    tl.store(out + r, tl.load(x + r if AFTER else x + row + r))


@follows(one_program, "unaligned-access", "drop the program id if its axis has one program")
def _(after):
    one_program[(1,)](floats(512), out := blank(512), after)
    return out


@triton.jit
def shifted_start(x, out, AFTER: tl.constexpr):
    r = tl.arange(0, 512)
    tl.store(out + r, tl.load(x + (4 if AFTER else 1) + r))


@follows(shifted_start, "unaligned-access", "pad or shift the data so that each row of the block")
def _(after):
    x = torch.nn.functional.pad(floats(RAGGED), (3 if after else 0, 0))
    shifted_start[(1,)](x, out := blank(512), after)
    return out


@triton.jit
def fixed_end(x, out, AFTER: tl.constexpr):
    r = tl.arange(0, 1024)
    if AFTER:
        v = tl.where(r < 1003, tl.load(x + r, r < 1008), 0.0)
    else:
        v = tl.load(x + r, r < 1003, 0.0)
    tl.store(out + r, v)


@follows(fixed_end, "unaligned-access", "pad the data to a multiple of 16 elements, and mask")
def _(after):
    x = torch.nn.functional.pad(floats(RAGGED), (0, 5 if after else 0), value=9)
    fixed_end[(1,)](x, out := blank(1024), after)
    return out


@triton.jit
def one_cast(x, out, AFTER: tl.constexpr):
    r = tl.arange(0, 128)
    v = tl.load(x + r)
    tl.store(out + r, v.to(tl.float32) if AFTER else v.to(tl.float64).to(tl.float32))


@follows(one_cast, "cast-chain", "if it stays within 2**53, cast it straight to fp32")
def _(after):
    one_cast[(1,)](integers(0, 2**50, 128, dtype=torch.int64), out := blank(128), after)
    return out


@triton.jit
def one_load(x, out, AFTER: tl.constexpr):
    r = tl.arange(0, 128)
    v = tl.load(x + r)
    tl.store(out + r, v * 2)
    tl.store(out + 128 + r, (v if AFTER else tl.load(x + r)) / 2)


@follows(one_load, "repeated-load", "load it once and keep the value")
def _(after):
    one_load[(1,)](floats(128), out := blank(256), after)
    return out


@triton.jit
def scaled(x, out, scale: tl.float64, AFTER: tl.constexpr):
    r = tl.arange(0, 128)
    tl.store(out + r, tl.load(x + r) * (tl.cast(scale, tl.float32) if AFTER else scale))


@follows(scaled, "unintended-fp64", "write `scale.to(tl.float32)`")
def _(after):
    scaled[(1,)](floats(128), out := blank(128), 0.3, after)
    return out


@triton.jit
def narrow_index(out, width, AFTER: tl.constexpr):
    i = tl.program_id(0).to(tl.int64) * 128 + tl.arange(0, 128)
    tl.store(out + i, (i.to(tl.int32) // width).to(tl.int64) if AFTER else i // width)


@follows(narrow_index, "wide-index-division", "if they stay below 2**31, divide in i32")
def _(after):
    narrow_index[(2,)](out := blank(256, dtype=torch.int64), 13, after)
    return out


main()
