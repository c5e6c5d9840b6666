import torch
import triton
import triton.language as tl


@triton.jit
def fill(x, CORES: tl.constexpr, SHARED: tl.constexpr):
    tl.store(x, CORES + SHARED)


p = triton.runtime.driver.active.utils.get_device_properties(0)
cores = (
    p["num_vectorcore"]
    if triton.runtime.driver.active.get_current_target().backend == "npu"
    else p["multiprocessor_count"]
)
fill[(cores,)](torch.empty(1, device="cuda"), cores, p["max_shared_mem"])
