# In the shape of what TorchInductor writes. Running it would fail: there is no GPU.
import torch
from torch._inductor.async_compile import AsyncCompile

raise SystemExit("this file was executed")
async_compile = AsyncCompile()

triton_poi_scale_0 = async_compile.triton('triton_poi_scale_0', '''
import triton
import triton.language as tl

from torch._inductor.runtime import triton_helpers, triton_heuristics
from torch._inductor.runtime.triton_helpers import libdevice, math as tl_math
triton_helpers.set_driver_to_gpu()

@triton_heuristics.pointwise(
    size_hints={'x': 64},
    filename=__file__,
    triton_meta={'signature': {'in_ptr0': '*fp32', 'out_ptr0': '*fp32', 'ks0': 'i64', 'xnumel': 'i32', 'XBLOCK': 'constexpr'}, 'device': DeviceProperties(type='cuda', cc=90), 'constants': {}, 'disable_ftz': True, 'configs': [{(0,): [['tt.divisibility', 16]], (1,): [['tt.divisibility', 16]], (3,): [['tt.divisibility', 16]]}]},
    inductor_meta={'grid_type': 'Grid1D', 'autotune_hints': set()},
)
@triton.jit
def triton_poi_scale_0(in_ptr0, out_ptr0, ks0, xnumel, XBLOCK : tl.constexpr):
    xindex = tl.program_id(0) * XBLOCK + tl.arange(0, XBLOCK)
    tmp0 = tl.load(in_ptr0 + xindex, xindex < xnumel)
    tmp1 = (ks0.to(tl.float64)).to(tl.float32)
    tmp2 = libdevice.floor(tl.full([], 0.5, tl.float64) + tmp1)
    tl.store(out_ptr0 + xindex, tl_math.abs(tmp0) * tmp2.to(tl.float32), xindex < xnumel)
''', device_str='cuda')

triton_red_largest_1 = async_compile.triton('triton_red_largest_1', '''
import triton
import triton.language as tl

from torch._inductor.runtime import triton_helpers, triton_heuristics

@triton_heuristics.reduction(
    size_hints={'x': 128, 'r0_': 8192},
    reduction_hint=ReductionHint.INNER,
    triton_meta={'signature': {'in_ptr0': '*fp32', 'out_ptr0': '*fp32', 'xnumel': 'i32', 'r0_numel': 'i32', 'XBLOCK': 'constexpr', 'R0_BLOCK': 'constexpr'}, 'constants': {}, 'configs': [{(0,): [['tt.divisibility', 16]], (1,): [['tt.divisibility', 16]]}]},
    inductor_meta={'grid_type': 'Grid1D'},
)
@triton.jit
def triton_red_largest_1(in_ptr0, out_ptr0, xnumel, r0_numel, XBLOCK : tl.constexpr, R0_BLOCK : tl.constexpr):
    xnumel = 96
    r0_numel = 8192
    xindex = tl.program_id(0) * XBLOCK + tl.arange(0, XBLOCK)[:, None]
    largest = tl.zeros([XBLOCK, R0_BLOCK], tl.float32)
    for r0_offset in range(0, r0_numel, R0_BLOCK):
        r0_index = r0_offset + tl.arange(0, R0_BLOCK)[None, :]
        largest = triton_helpers.maximum(largest, tl.load(in_ptr0 + 8192*xindex + r0_index))
    tl.store(out_ptr0 + xindex, triton_helpers.max2(largest, 1)[:, None])
''', device_str='cuda')

triton_tem_fill_2 = async_compile.triton('triton_tem_fill_2', '''
import triton
import triton.language as tl

@triton_heuristics.template(
    num_stages=2,
    num_warps=2,
    triton_meta={'signature': {'out_ptr0': '*fp16'}, 'constants': {}, 'configs': [{(0,): [['tt.divisibility', 16]]}]},
    inductor_meta={'grid_type': 'FixedGrid', 'fixed_grid': ['_grid_0', '_grid_1', '_grid_2']},
)
@triton.jit
def triton_tem_fill_2(out_ptr0):
    BLOCK : tl.constexpr = 512
    tl.store(out_ptr0 + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), 1.0)
''', device_str='cuda')

own_kernel_3 = async_compile.triton('own_kernel', '''
import triton
import triton.language as tl

@triton_heuristics.user_autotune(
    configs=[{'BLOCK': 128, 'num_warps': 1, 'num_stages': 3}, {'kwargs': {'BLOCK': 256}, 'num_warps': 2, 'num_stages': 3}],
    triton_meta={'signature': {'out': '*fp32', 'step': 'constexpr', 'BLOCK': 'constexpr'}, 'constants': {'step': 1}, 'configs': [{(0,): [['tt.divisibility', 16]]}]},
    inductor_meta={'grid_type': 'PrecomputedGrid'},
)
@triton.jit
def own_kernel(out, step, BLOCK: tl.constexpr):
    tl.store(out + step * tl.arange(0, BLOCK), doubled(START))

@triton.jit
def doubled(value):
    return value * 2

START = tl.constexpr(1.5)
''', device_str='cuda')

async_compile.wait(globals())


def call(args):
    buf0 = torch.empty(3584, device='cuda')
    triton_tem_fill_2.run(buf0, 7, 1, 1, stream=None)
