import triton
import triton.language as tl


# Three live 128x256 fp32 accumulators: 768 columns of tensor memory, of 512.
# tritonpipe: kernel {signature: {a: "*fp16:16", b: "*fp16:16", c: "*fp32:16", n: i32}, options: {num_warps: 8, num_stages: 1}, targets: cuda}
@triton.jit
def tmem(a, b, c, n):
    m, k, j = tl.arange(0, 128), tl.arange(0, 16), tl.arange(0, 256)
    p = tl.zeros((128, 256), tl.float32)
    q = tl.zeros((128, 256), tl.float32)
    r = tl.zeros((128, 256), tl.float32)
    for i in range(n):
        x = tl.load(a + i * 2048 + m[:, None] * 16 + k[None, :])
        y = b + i * 12288 + k[:, None] * 256 + j[None, :]
        p = tl.dot(x, tl.load(y), p)
        q = tl.dot(x, tl.load(y + 4096), q)
        r = tl.dot(x, tl.load(y + 8192), r)
    tl.store(c + m, tl.sum(p, 1))
    tl.store(c + 128 + m, tl.sum(q, 1))
    tl.store(c + 256 + m, tl.sum(r, 1))


# 2048 threads: 64 warps of 32 on NVIDIA.
# tritonpipe: kernel {signature: {x: "*fp32:16"}, options: {num_warps: 64}, targets: cuda}
@triton.jit
def threads_nv(x):
    tl.store(x + tl.arange(0, 8192), 0.0)


# 2048 threads: 32 waves of 64 on AMD.
# tritonpipe: kernel {signature: {x: "*fp32:16"}, options: {num_warps: 32}, targets: hip}
@triton.jit
def threads_amd(x):
    tl.store(x + tl.arange(0, 8192), 0.0)


# CUDA's grid has at most 65535 along y.
# tritonpipe: kernel {signature: {x: "*fp32:16"}, grid: [1, 100000], targets: cuda}
@triton.jit
def grid_y(x):
    tl.store(x + tl.program_id(1) * 512 + tl.arange(0, 512), 0.0)
