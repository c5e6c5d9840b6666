# In the shape of what PyTorch 2.2 wrote: one name for every function, and types by position.
from torch._inductor.codecache import AsyncCompile

async_compile = AsyncCompile()

triton_poi_zero_0 = async_compile.triton('triton_', '''
import triton
import triton.language as tl
from torch._inductor.triton_heuristics import pointwise
from torch._inductor.utils import instance_descriptor

@pointwise(
    size_hints=[8, 4096],
    triton_meta={'signature': {0: '*fp32', 1: 'i32', 2: 'i32'}, 'constants': {}, 'configs': [instance_descriptor(divisible_by_16=(0, 2), equal_to_1=())]},
)
@triton.jit
def triton_(out_ptr0, ynumel, xnumel, YBLOCK : tl.constexpr, XBLOCK : tl.constexpr):
    ynumel = 8
    xnumel = 4096
    yindex = tl.program_id(1) * YBLOCK + tl.arange(0, YBLOCK)[:, None]
    xindex = tl.program_id(0) * XBLOCK + tl.arange(0, XBLOCK)[None, :]
    tl.store(out_ptr0 + xindex + 4096*yindex, 0.0)
''')

triton_per_sum_1 = async_compile.triton('triton_', '''
import triton
import triton.language as tl
from torch._inductor.triton_heuristics import persistent_reduction

@persistent_reduction(
    size_hints=[1, 64],
    reduction_hint=ReductionHint.INNER,
    triton_meta={'signature': {0: '*fp32', 1: 'i32', 2: 'i32'}, 'constants': {1: 1}, 'configs': [AttrsDescriptor.from_dict({'arg_properties': {'tt.divisibility': (0, 2)}})]},
)
@triton.jit
def triton_(in_out_ptr0, xnumel, rnumel, XBLOCK : tl.constexpr):
    RBLOCK: tl.constexpr = 64
    tl.store(in_out_ptr0, tl.sum(tl.load(in_out_ptr0 + tl.arange(0, RBLOCK)), 0))
''')
