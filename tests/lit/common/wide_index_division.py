# RUN: tritonpipe check %s --target cuda:90 --target Ascend910B3 --until ttir --select wide-index-division --verify-findings

import triton
import triton.language as tl


# tritonpipe: kernel {signature: {x: "*fp32", out: "*fp32", width: i32, long_width: i64}}
@triton.jit
def wide_indices(x, out, width, long_width):
    narrow = tl.program_id(0) * 64 + tl.arange(0, 64)
    i = tl.program_id(0).to(tl.int64) * 64 + tl.arange(0, 64)
    row = i // width  # expected-warning[wide-index-division] {{`//` divides 64 indices in i64}}
    column = i % width  # expected-warning[wide-index-division] {{`%`}}
    by_constant = i // 96  # expected-warning[wide-index-division]
    promoted = narrow % long_width  # expected-warning[wide-index-division]
    in_a_mask = i % 3 == 0  # expected-warning[wide-index-division]
    tl.store(out + by_constant + promoted, tl.load(x + column * width + row), mask=in_a_mask)


# tritonpipe: kernel {signature: {x: "*fp32", ids: "*i64", width: i32, n: i32}}
@triton.jit
def loaded_and_carried(x, ids, width, n):
    i = tl.arange(0, 64)
    page = tl.load(ids + i) // width  # expected-warning[wide-index-division]
    at = i + tl.load(ids)
    for _ in range(n):
        tl.store(x + page, 1.0, mask=at % width > 0)  # expected-warning[wide-index-division]
        at += 64


# tritonpipe: kernel {signature: {x: "*fp32", data: "*i64", width: i32, stride: i64}}
@triton.jit
def cheap_or_not_indices(x, data, width, stride):
    program = tl.program_id(0).to(tl.int64)
    i = tl.arange(0, 64)
    scalars = program // width * stride + program % width
    narrow = (i // width).to(tl.int64) * stride + i % width
    shifts = (program + i) // 16 + (program + i) % 16
    tl.store(x + scalars + narrow + shifts, 0.0)
    tl.store(data + i, (tl.load(data + i) + 1) // stride)
