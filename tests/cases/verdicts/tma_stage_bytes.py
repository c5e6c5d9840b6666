import triton
import triton.language as tl


# tritonpipe: kernel {signature: {a: "*fp16:16", c: "*fp32:16", n: "i32:16"}, options: {num_stages: 8}}
@triton.jit
def gram(a, c, n):
    d = tl.make_tensor_descriptor(a, [128, n], [n, 1], [128, 64])
    acc = tl.zeros((128, 128), tl.float32)
    for k in tl.range(0, n, 64, warp_specialize=True):
        acc = tl.dot(d.load([0, k]), d.load([128, k]).T, acc)
    r = tl.arange(0, 128)
    tl.store(c + r[:, None] * 128 + r[None, :], acc)
