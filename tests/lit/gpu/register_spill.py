# RUN: tritonpipe check %s -t cuda:80 -t hip:gfx942 --select register-spill --verify-findings \
# RUN:   --format json | FileCheck %s
# RUN: tritonpipe check %s -t cuda:80 -t hip:gfx942 --toolchain triton==3.6.0 -k 'capped_*' \
# RUN:   --format json | FileCheck %s

# CHECK-DAG: "help": "raise maxnreg from 24, or use smaller blocks {{.*}}, or raise num_warps from 4"
# CHECK-DAG: "help": "lower waves_per_eu from 8, or use smaller blocks {{.*}}, or raise num_warps from 4"

import triton
import triton.language as tl


@triton.jit
def scale(x, B: tl.constexpr):
    r = tl.arange(0, B)
    row = tl.load(x + r)
    tl.store(x + r, row * tl.sum(row))


# tritonpipe: kernel {signature: {x: "*fp64:16"}, options: {maxnreg: 24}, targets: [cuda:80]}
@triton.jit
def capped_on_nvidia(x):  # expected-warning[register-spill] {{bytes of registers to memory}}
    scale(x, 2048)


# tritonpipe: kernel {signature: {x: "*fp64:16"}, options: {waves_per_eu: 8}, targets: [hip:gfx942]}
@triton.jit
def capped_on_amd(x):  # expected-warning[register-spill] {{bytes of registers to memory}}
    scale(x, 8192)


# tritonpipe: kernel {signature: {x: "*fp64:16"}}
@triton.jit
def ok_uncapped(x):
    scale(x, 8192)
