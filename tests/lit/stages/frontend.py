# RUN: tritonpipe show %s --target cuda:90 --stage frontend --locations | FileCheck %s

import triton
import triton.language as tl


@triton.jit
def doubled(values):
    return values + values


# The signature's hints and the constexprs are applied, and nothing is inlined yet.
# CHECK:      tt.func public @double(%x: !tt.ptr<f16> {tt.divisibility = 16 : i32}
# CHECK-SAME: %n: i32 loc
# CHECK:      tt.make_range {end = 128 : i32
# CHECK:      tt.call @{{.*}}doubled
# tritonpipe: kernel {signature: {x: "*fp16:16", n: i32}, constexprs: {BLOCK: 128}}
@triton.jit
def double(x, n, BLOCK: tl.constexpr):
    offsets = tl.arange(0, BLOCK)
    # CHECK: loc("{{.*}}frontend.py":[[@LINE+1]]:
    tl.store(x + offsets, doubled(tl.load(x + offsets)), mask=offsets < n)
