"""Launches that break a limit of Ascend 910B. They need no torch, and so run fast."""

import triton
import triton.language as tl

HUGE = 1 << 30
out = x = triton.MockTensor(tl.float32)


@triton.autotune(
    configs=[
        triton.Config({"BLOCK": 1024}),
        triton.Config({"BLOCK": 4096}),
        triton.Config({"BLOCK": 131072}),  # too large for UB
    ],
    key=["n"],
)
@triton.jit
def tuned(x, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(x + i, i < n) * 2, i < n)


@triton.jit
def scale_rows(x, out, n, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    at = tl.program_id(0) * n + columns
    tl.store(out + at, tl.load(x + at, columns < n) * 3, columns < n)


@triton.jit
def softmax(x, out, n, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    at = tl.program_id(0) * n + columns
    row = tl.exp(tl.load(x + at, columns < n, other=-float("inf")))
    tl.store(out + at, row / tl.sum(row), columns < n)


@triton.jit
def running_total(x, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, tl.cumsum(tl.load(x + i, i < n, other=0.0), 0), i < n)


@triton.jit
def row_sums(x, out, n, BLOCK: tl.constexpr):
    total = tl.zeros((BLOCK,), tl.float32)
    for start in range(0, n, BLOCK):
        columns = start + tl.arange(0, BLOCK)
        total += tl.load(x + tl.program_id(0) * n + columns, columns < n, other=0.0)
    tl.store(out + tl.program_id(0), tl.sum(total))


@triton.jit
def block_sums(x, out, n, BLOCK: tl.constexpr):
    for start in range(0, n, BLOCK):
        i = start + tl.arange(0, BLOCK)
        tl.store(out + start // BLOCK, tl.sum(tl.load(x + i, i < n, other=0.0)))


@triton.jit
def fill(out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, 1.0, i < n)


def fill_twice():
    block = 2048
    grid = (triton.cdiv(HUGE, block),)
    fill[grid](out, HUGE, block)
    fill[grid](x, HUGE, BLOCK=block)


def launch_all():
    tuned[lambda meta: (triton.cdiv(1 << 20, meta["BLOCK"]),)](x, out, 1 << 20)
    scale_rows[(40,)](x, out, 50000, triton.next_power_of_2(50000))
    softmax[(40,)](x, out, 50000, 65536)
    running_total[(HUGE // 1024,)](x, out, HUGE, 1024)
    row_sums[(40,)](x, out, 100000, BLOCK=32768)
    block_sums[(1,)](x, out, 100000, BLOCK=65536)
    fill_twice()


if __name__ == "__main__":
    launch_all()
