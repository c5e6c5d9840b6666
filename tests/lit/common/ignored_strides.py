# RUN: tritonpipe check %s -t cuda:90 --until ignored-strides --select ignored-strides --verify-findings

import torch
import triton
import triton.language as tl


def empty(*shape, dtype=torch.float32):
    return torch.empty(*shape, dtype=dtype, device="cuda")


wide, rows = empty(64, 256), empty(64)


@triton.jit
def flat_copy(x, y, n, B: tl.constexpr, CASE: tl.constexpr):
    i = tl.program_id(0) * B + tl.arange(0, B)
    if CASE == "sliced":
        # expected-error@+1[ignored-strides] {{stride of 256 on axis 0}}
        v = tl.load(x + i, mask=i < n)
    elif CASE == "every other":
        v = tl.load(x + i, mask=i < n)  # expected-error[ignored-strides] {{stride of 2}}
    elif CASE == "expanded":
        v = tl.load(x + i, mask=i < n)  # expected-error[ignored-strides] {{stride of 0}}
    elif CASE == "transposed":
        v = tl.load(x + i, mask=i < n)  # expected-error[ignored-strides]
    else:
        v = tl.load(x + i, mask=i < n)
    tl.store(y + i, tl.exp(v) * 2, mask=i < n)


VIEWS = {
    "sliced": wide[:, :200],
    "every other": wide.view(-1)[::2],
    "expanded": empty(256).expand(64, 256),
    "transposed": empty(64, 64).t(),
    "some rows": wide[8:24],
    "one row": wide[:1, :200],
}
for case, x in VIEWS.items():
    flat_copy[(triton.cdiv(x.numel(), 256),)](x, empty(x.shape), x.numel(), 256, case)
flat_copy[(256,)](wide.t(), torch.empty_like(wide.t()), wide.numel(), 64, "same order")


@triton.jit
def row_sums(x, y, n, B: tl.constexpr):
    row, c = tl.program_id(0), tl.arange(0, B)
    v = tl.load(x + row * n + c, mask=c < n, other=0)  # expected-error[ignored-strides] {{by 200}}
    tl.store(y + row, tl.sum(v))


@triton.jit
def strided_row_sums(x, y, n, outer, inner, B: tl.constexpr):
    row, c = tl.program_id(0), tl.arange(0, B)
    tl.store(y + row, tl.sum(tl.load(x + row * outer + c * inner, mask=c < n, other=0)))


@triton.jit
def doubles_rows(x, n, B: tl.constexpr):
    at = tl.program_id(0) * n + tl.arange(0, B)
    inside = tl.arange(0, B) < n
    tl.store(x + at, tl.load(x + at, mask=inside) * 2, mask=inside)


@triton.jit
def total(x, y, n, B: tl.constexpr):
    i = tl.program_id(0) * B + tl.arange(0, B)
    tl.atomic_add(y, tl.sum(tl.load(x + i, mask=i < n, other=0)))


row_sums[(64,)](empty(200, 64).t(), rows, 200, 256)
for x in (empty(200, 64).t(), wide[:, :200], empty(200).expand(64, 200), wide.t()[:64, :50]):
    strided_row_sums[(64,)](x, rows, x.shape[1], *x.stride(), 256)
doubles_rows[(64,)](empty(200, 64).t(), 200, 256)
total[(256,)](wide.t(), rows, wide.numel(), 64)


@triton.jit
def heads(q, H: tl.constexpr, D: tl.constexpr):
    at = (tl.program_id(0) * H + tl.program_id(1)) * D + tl.arange(0, D)
    tl.store(q + at, 0.0)  # expected-error[ignored-strides] {{stride of 768}}


@triton.jit
def look_up(table, index, y, D: tl.constexpr):
    at = tl.load(index + tl.program_id(0)) * D + tl.arange(0, D)
    tl.store(y, tl.sum(tl.load(table + at)))  # expected-error[ignored-strides]


@triton.jit
def by_position(q, table, S: tl.constexpr, D: tl.constexpr):
    within = tl.program_id(1) * D + tl.arange(0, D)
    at = q + tl.program_id(0) * S * D + within
    v = tl.load(at)  # expected-error[ignored-strides] {{stride of 64 on axis 1}}
    tl.store(at, v * tl.load(table + within))  # expected-error[ignored-strides]


@triton.jit
def tiles_of_rows(q, ROWS: tl.constexpr, D: tl.constexpr):
    at = q + (tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]) * D + tl.arange(0, D)
    tl.store(at, tl.load(at) / tl.sum(tl.load(at), 1)[:, None])


heads_first = empty(2, 32, 8, 64).transpose(1, 2)
by_position[(16, 32)](heads_first, empty(32, 64), 32, 64)
tiles_of_rows[(16,)](heads_first, 32, 64)
heads[(32, 4)](empty(32, 3, 4, 64)[:, 0], 4, 64)
look_up[(8,)](wide[:, :128], empty(8, dtype=torch.int64), rows, 128)
