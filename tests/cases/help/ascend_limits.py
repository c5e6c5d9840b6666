"""The help for what does not build, launch or compute rightly on Ascend."""

import torch
import triton
import triton.language as tl
from pairs import DEVICE, INTERPRETED, RAGGED, blank, floats, follows, integers, main, sized
from triton.language.extra import libdevice

# The interpreter has neither inline assembly nor libdevice, so those pairs are only compiled.
ONLY_TL = tl.constexpr(INTERPRETED)


@triton.jit
def raised_block(x, w, out, w_stride: tl.constexpr, n, B: tl.constexpr, AFTER: tl.constexpr):
    row = tl.program_id(0)
    i = tl.program_id(1) * B + tl.arange(0, B)
    v = tl.load(x + row * n + i, i < n) * tl.load(w + row * w_stride)
    tl.store(out + row * n + i, v, i < n)


@follows(raised_block, "grid-limit", "raise B from 256 to at least 512, with a grid to match;")
def _(after):
    rows, block = sized(20000, 3), 512 if after else 256
    x, out = floats(rows, RAGGED), blank(rows, RAGGED)
    grid = (rows, triton.cdiv(RAGGED, block))
    raised_block[grid](x, floats(rows), out, 1, RAGGED, block, after)
    return out


@triton.jit
def raised_unmasked(out, n, B: tl.constexpr, AFTER: tl.constexpr):
    i = tl.program_id(0) * B + tl.arange(0, B)
    tl.store(out + i, 1.0, i < n if AFTER else None)


@follows(raised_unmasked, "grid-limit", "to at least 64, with a grid to match, and mask the last")
def _(after):
    n, block = 32 * sized(70001, 3), 64 if after else 32
    out = blank(n + 64)
    raised_unmasked[(triton.cdiv(n, block),)](out, n, block, after)
    return out


@triton.jit
def looped_rows(x, out, total, W: tl.constexpr, AFTER: tl.constexpr):
    r = tl.arange(0, W)
    if AFTER:
        for row in range(tl.program_id(0), total // W, tl.num_programs(0)):
            tl.store(out + row, tl.sum(tl.load(x + row * W + r)))
    else:
        tl.store(out + tl.program_id(0), tl.sum(tl.load(x + tl.program_id(0) * W + r)))


@follows(looped_rows, "grid-limit", "have each program loop over the work of 2 or more; or set "
         "TRITON_ALL_BLOCKS_PARALLEL=1, which can deadlock")  # fmt: skip
def _(after):
    rows = sized(70001, 7)
    x, out = floats(rows * 64), blank(rows)
    looped_rows[(triton.cdiv(rows, 2) if after else rows,)](x, out, rows * 64, 64, after)
    return out


@triton.jit
def empty_grid(out, n, AFTER: tl.constexpr):
    tl.store(out + tl.program_id(0), n)


@follows(empty_grid, "grid-limit", "skip the launch when there is nothing to do")
def _(after):
    out = blank(5)
    for n in (3, 0):
        if n or not after:
            empty_grid[(n,)](out, n, after)
    return out


@triton.jit
def one_for_each_core(x, out, n, B: tl.constexpr, AFTER: tl.constexpr):
    for block in range(tl.program_id(0), tl.cdiv(n, B), tl.num_programs(0)):
        i = block * B + tl.arange(0, B)
        tl.store(out + i, tl.load(x + i, i < n) * 2, i < n)


@follows(one_for_each_core, "grid-occupancy", "launch 40 programs and loop over the blocks")
def _(after):
    out = blank(RAGGED + 16)
    grid = (40 if after else triton.cdiv(RAGGED, 16),)
    one_for_each_core[grid](floats(RAGGED), out, RAGGED, 16, after)
    return out


@triton.jit
def smaller_block(x, out, n, B: tl.constexpr, AFTER: tl.constexpr):
    i = tl.program_id(0) * B + tl.arange(0, B)
    tl.store(out + i, tl.load(x + i, i < n) * 2, i < n)


@follows(smaller_block, "ub-overflow", "make the block 2x smaller (B), with the grid")
def _(after):
    n, block = 70001, 32768 if after else 65536
    out = blank(n + 9)
    smaller_block[(triton.cdiv(n, block),)](floats(n), out, n, block, after)
    return out


@triton.jit
def whole_row(x, n, B: tl.constexpr, AFTER: tl.constexpr):
    row = x + tl.program_id(0) * n
    if AFTER:
        total = 0.0
        for start in range(0, n, B):
            i = start + tl.arange(0, B)
            v = tl.load(row + i, i < n, 0.0)
            total += tl.sum(v * v)
        for start in range(0, n, B):
            i = start + tl.arange(0, B)
            tl.store(row + i, tl.load(row + i, i < n) * n / total, i < n)
    else:
        i = tl.arange(0, B)
        v = tl.load(row + i, i < n, 0.0)
        tl.store(row + i, v * n / tl.sum(v * v), i < n)


@follows(whole_row, "ub-overflow", "loop over the row in parts of at most 16384 elements")
def _(after):
    x = floats(2, 30001)
    whole_row[(2,)](x, 30001, 16384 if after else 32768, after)
    return x


@triton.jit
def padded_column(x, out, S: tl.constexpr, AFTER: tl.constexpr):
    i = tl.arange(0, 8192)
    tl.store(out + i, tl.load(x + i * S) + 1)


@follows(padded_column, "ub-overflow", "lay out the tensors of the padded accesses")
def _(after):
    column, out = floats(8192, 3)[:, 0], blank(8192)
    column = column.contiguous() if after else column
    padded_column[(1,)](column, out, column.stride(0), after)
    return out


@triton.jit
def two_copies(x, n, B: tl.constexpr, AFTER: tl.constexpr):
    for start in range(0, n, B):
        i = start + tl.arange(0, B)
        tl.store(x + i, tl.load(x + i, i < n) + 1, i < n)


@follows(two_copies, "multi-buffer-disabled", "make the loop's block and its step smaller")
def _(after):
    x = floats(70001)
    two_copies[(1,)](x, 70001, 8192 if after else 32768, after)
    return x


@triton.jit
def product(a, b, c, size, depth, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    m = tl.program_id(0) * M + tl.arange(0, M)[:, None]
    n = tl.program_id(1) * N + tl.arange(0, N)[None, :]
    total = tl.zeros((M, N), tl.float32)
    for start in range(0, depth, K):
        k = start + tl.arange(0, K)
        left = tl.load(a + m * depth + k[None, :])
        total = tl.dot(left, tl.load(b + k[:, None] * size + n), total)
    tl.store(c + m * size + n, total)


def multiplied(kernel, size, depth, m, n, k, after):
    a, b = floats(size, depth, dtype=torch.half), floats(depth, size, dtype=torch.half)
    c = blank(size, size)
    kernel[size // m, size // n](a, b, c, size, depth, m, n, k, after)
    return c


@triton.jit
def result_tile(
    a, b, c, size, depth, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr, AFTER: tl.constexpr
):
    product(a, b, c, size, depth, M, N, K)


@follows(result_tile, "l0c-overflow", "make M x N 2x smaller, with more programs")
def _(after):
    return multiplied(result_tile, 256, 64, 128 if after else 256, 256, 32, after)


@triton.jit
def shared_axis(
    a, b, c, size, depth, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr, AFTER: tl.constexpr
):
    product(a, b, c, size, depth, M, N, K)


@follows(shared_axis, "l1-overflow", "make them 2x smaller, best by looping over the shared (K)")
def _(after):
    return multiplied(shared_axis, 128, 4096, 128, 128, 1024 if after else 2048, after)


@triton.jit
def magnitude(a, b):
    return tl.maximum(tl.abs(a), tl.abs(b))


@triton.jit
def work_outside(x, out, AFTER: tl.constexpr):
    v = tl.load(x + tl.arange(0, 64))
    tl.store(out, tl.max(tl.abs(v), 0) if AFTER else tl.reduce(v, 0, magnitude))


@follows(work_outside, "dropped-combiner", "do the element-wise work before or after")
def _(after):
    work_outside[(1,)](floats(64) - 1, out := blank(1), after)
    return out


@triton.jit
def compound(a, b):
    return a + b + a * b


@triton.jit
def last_of_scan(x, out, AFTER: tl.constexpr):
    r = tl.arange(0, 64)
    v = tl.load(x + r)
    if AFTER:
        tl.store(out, tl.sum(tl.where(r == 63, tl.associative_scan(v, 0, compound), 0.0)))
    else:
        tl.store(out, tl.reduce(v, 0, compound))


@follows(last_of_scan, "dropped-combiner", "use the last element of a `tl.associative_scan`")
def _(after):
    last_of_scan[(1,)](floats(64) / 10, out := blank(1), after)
    return out


@triton.jit
def winner(a, i, b, j):
    first = (a > b) | ((a == b) & (i < j))
    return tl.where(first, a, b), tl.where(first, i, j)


@triton.jit
def position(x, out, base, AFTER: tl.constexpr):
    i = base + tl.arange(0, 64)
    v = tl.load(x + i)
    tl.store(out, base + tl.argmax(v, 0) if AFTER else tl.reduce((v, i), 0, winner)[1])


@follows(position, "dropped-combiner", "take `tl.argmax`, then add the base")
def _(after):
    position[(1,)](floats(200), out := blank(1, dtype=torch.int32), 100, after)
    return out


@triton.jit
def shifted(x, out, AFTER: tl.constexpr):
    r = tl.arange(0, 64)
    v = tl.load(x + r)
    tl.store(out + r, v >> 2 if AFTER else v // 4)


@follows(shifted, "inexact-division", "if the values are not negative, write `>> 2`")
def _(after):
    shifted[(1,)](integers(0, 2**30, 64), out := blank(64, dtype=torch.int32), after)
    return out


@triton.jit
def same_sign(x, out, d, AFTER: tl.constexpr):
    r = tl.arange(0, 64)
    a, b = tl.load(x + r) < 0, d < 0
    same, different = (~(a ^ b), a ^ b) if AFTER else (a == b, a != b)
    tl.store(out + r, tl.where(same, 1.0, 0.0) + tl.where(different, 2.0, 0.0))


@follows(same_sign, "miscompiled", "write `a ^ b` for `a != b`, and `~(a ^ b)` for `a == b`")
def _(after):
    same_sign[(1,)](integers(-9, 9, 64), out := blank(64), -3, after)
    return out


@triton.jit
def wide_quotient(x, out, AFTER: tl.constexpr):
    r = tl.arange(0, 64)
    v = tl.load(x + r)
    tl.store(out + r, (v.to(tl.int64) // 3).to(tl.int32) if AFTER else v // 3)


@follows(wide_quotient, "inexact-division", "divide in i64")
def _(after):
    wide_quotient[(1,)](integers(-(2**30), 2**30, 64), out := blank(64, dtype=torch.int32), after)
    return out


@triton.jit
def kept_values(x, out, n, AFTER: tl.constexpr):
    r = tl.arange(0, 1024)
    v = tl.load(x + r, r < n)
    if AFTER:
        tl.store(out + r, tl.where(v > 0, v, tl.load(out + r, r < n)), r < n)
    else:
        tl.store(out + r, v, (r < n) & (v > 0))


@follows(kept_values, "unlocked-masked-store", "load the old values, and choose with `tl.where`")
def _(after):
    kept_values[(1,)](floats(RAGGED), out := blank(1024), RAGGED, after)
    return out


@triton.jit
def shared_block(x, out, AFTER: tl.constexpr):
    r = tl.arange(0, 64)
    own = (r & 1) == tl.program_id(0)
    if AFTER:
        tl.atomic_add(out + r, tl.load(x + r), own)
    else:
        tl.store(out + r, tl.load(x + r), own)


@follows(shared_block, "unlocked-masked-store", "zero it first and use `tl.atomic_add`")
def _(after):
    shared_block[(2,)](floats(64), out := blank(64) * (not after), after)
    return out


@triton.jit
def flags(x, seen, AFTER: tl.constexpr):
    r = tl.arange(0, 64)
    v = tl.load(x + tl.program_id(0) * 64 + r)
    if AFTER:
        tl.atomic_max(seen + r, v)
    else:
        tl.atomic_or(seen + r, v)


@follows(flags, "locked-atomic", "for flags of 0 and 1, the last two are `or` and `and`")
def _(after):
    flags[(2,)](integers(0, 2, 2, 64), seen := blank(64, dtype=torch.int32) * 0, after)
    return seen


@triton.jit
def own_parts(x, out, AFTER: tl.constexpr):
    r = tl.arange(0, 64)
    v = tl.load(x + tl.program_id(0) * 64 + r) * 3
    if AFTER:
        tl.store(out + tl.program_id(0) * 64 + r, v)
    else:
        tl.atomic_xor(out + r, v)


@follows(own_parts, "locked-atomic", "let each program store its own part")
def _(after):
    own_parts[(2,)](integers(0, 99, 2, 64), out := blank(2, 64, dtype=torch.int32) * 0, after)
    return out[0] ^ out[1]


@triton.jit
def double(x, out, AFTER: tl.constexpr):
    r = tl.arange(0, 64)
    v = tl.load(x + r).to(tl.float32 if AFTER else tl.float64)
    tl.store(out + r, (v * v + v).to(tl.float32))


@follows(double, "unsupported", "use tl.float32")
def _(after):
    double[(1,)](floats(64), out := blank(64), after)
    return out


@triton.jit
def integer_table(x, index, out, AFTER: tl.constexpr):
    r = tl.arange(0, 64)
    v, i = tl.load(x + r), tl.load(index + r)
    if AFTER:
        picked = tl.gather(v.to(tl.float32, bitcast=True), i, 0).to(tl.int32, bitcast=True)
    else:
        picked = tl.gather(v, i, 0)
    tl.store(out + r, picked)


@follows(integer_table, "unsupported", "bitcast 32-bit integers to tl.float32, gather")
def _(after):
    out = blank(64, dtype=torch.int32)
    integer_table[(1,)](integers(-(2**30), 2**30, 64), integers(0, 64, 64), out, after)
    return out


@triton.jit
def integer_sort(x, out, AFTER: tl.constexpr):
    r = tl.arange(0, 16)
    v = tl.load(x + r)
    tl.store(out + r, tl.sort(v.to(tl.float32)).to(tl.int32) if AFTER else tl.sort(v))


@follows(integer_sort, "unsupported", "sort as tl.float32")
def _(after):
    integer_sort[(1,)](integers(-(2**24), 2**24, 16), out := blank(16, dtype=torch.int32), after)
    return out


@triton.jit
def unsigned(x, out, AFTER: tl.constexpr):
    r = tl.arange(0, 64)
    v = tl.load(x + r).to(tl.uint32, bitcast=True)
    below = v.to(tl.int64) < 2**30 if AFTER else v < 2**30
    tl.store(out + r, tl.where(below, 1.0, 2.0))


@follows(unsigned, "unsupported", "and otherwise to tl.int64")
def _(after):
    unsigned[(1,)](integers(-(2**31), 2**31 - 1, 64), out := blank(64), after)
    return out


@triton.jit
def chosen_pointer(x, y, out, which, AFTER: tl.constexpr):
    r = tl.arange(0, 64)
    if AFTER:
        v = tl.load(x + r) if which > 2 else tl.load(y + r)
    else:
        v = tl.load(tl.where(r < which * 64 - 128, x + r, y + r))
    tl.store(out + r, v)


@follows(chosen_pointer, "unsupported", "load in each branch and choose between the values")
def _(after):
    chosen_pointer[(1,)](floats(64), floats(64), out := blank(64), 3, after)
    return out


@triton.jit
def moved_pointer(x, n, AFTER: tl.constexpr):
    r = tl.arange(0, 64)
    if AFTER:
        offset = 0
        for _ in range(n):
            tl.store(x + offset + r, 1.0)
            offset += 64
        tl.store(x + offset + r, 2.0)
    else:
        p = x + r
        for _ in range(n):
            tl.store(p, 1.0)
            p += 64
        tl.store(p, 2.0)


@follows(moved_pointer, "unsupported", "move an integer offset in the loop")
def _(after):
    moved_pointer[(1,)](out := blank(300), 3, after)
    return out


@triton.jit
def sums(a, b, c, d, e, f):
    return a + d, b + e, c + f


@triton.jit
def three_at_once(x, out, AFTER: tl.constexpr):
    v = tl.load(x + tl.arange(0, 64))
    if AFTER:
        a, b, c = tl.sum(v), tl.sum(v * v), tl.sum(v * v * v)
    else:
        a, b, c = tl.reduce((v, v * v, v * v * v), 0, sums)
    tl.store(out, a + b * c)


@follows(three_at_once, "unsupported", "reduce them one at a time")
def _(after):
    three_at_once[(1,)](floats(64), out := blank(1), after)
    return out


@triton.jit
def chain(out, a, b, c, AFTER: tl.constexpr):
    if AFTER:
        every = (a > 2 and b > 2) and c > 2  # fmt: skip
    else:
        every = a > 2 and b > 2 and c > 2
    tl.store(out, tl.where(every, 1.0, 2.0))


@follows(chain, "unsupported", "add parentheses")
def _(after):
    chain[(1,)](out := blank(1), 3, 4, 2, after)
    return out


@triton.jit
def precision(x, out, AFTER: tl.constexpr):
    at = tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)[None, :]
    v = tl.load(x + at)
    tl.store(out + at, tl.dot(v, v) if AFTER else tl.dot(v, v, input_precision="tf32"))


@follows(precision, "unsupported", "leave it out for full precision")
def _(after):
    precision[(1,)](floats(256), out := blank(256), after)
    return out


@triton.jit
def assembly(x, out, AFTER: tl.constexpr):
    r = tl.arange(0, 64)
    v = tl.load(x + r)
    if AFTER or ONLY_TL:
        v = v << 3
    else:
        v = tl.inline_asm_elementwise("shl.b32 $0, $1, 3;", "=r,r", [v], tl.int32, True, 1)
    tl.store(out + r, v)


@follows(assembly, "gpu-assembly", "write it with tl operations")
def _(after):
    assembly[(1,)](integers(0, 999, 64), out := blank(64, dtype=torch.int32), after)
    return out


@triton.jit
def eight_bits(x, out, AFTER: tl.constexpr):
    r = tl.arange(0, 64)
    v = tl.load(x + r).to(tl.float32)
    tl.store(out + r, v.to(tl.float16 if AFTER else tl.float8e5).to(tl.float32))


@follows(eight_bits, "unsupported", "use tl.float16 or tl.bfloat16")
def _(after):
    eight_bits[(1,)](integers(1, 8, 64), out := blank(64), after)
    return out


@triton.jit
def addressed(addresses, out, AFTER: tl.constexpr):
    if AFTER:
        for i in range(8):
            tl.store(out + i, tl.load(tl.load(addresses + i).to(tl.pointer_type(tl.float32))))
    else:
        r = tl.arange(0, 8)
        tl.store(out + r, tl.load(tl.load(addresses + r).to(tl.pointer_type(tl.float32))))


@follows(addressed, "unsupported", "loop over the addresses and cast one at a time")
def _(after):
    parts = [floats(4) for _ in range(8)]
    addresses = torch.tensor([part.data_ptr() for part in parts], device=DEVICE)
    addressed[(1,)](addresses, out := blank(8), after)
    return out


@triton.jit
def built_up(x, out, AFTER: tl.constexpr):
    r = tl.arange(0, 64)
    v = tl.load(x + r)
    tl.store(
        out + r, 0.5 + 0.5 * tl.erf(v * 0.5**0.5) if AFTER or ONLY_TL else libdevice.normcdf(v)
    )


@follows(built_up, "unsupported", "build it from the functions in tl.math")
def _(after):
    built_up[(1,)](floats(64), out := blank(64), after)
    return out


main()
