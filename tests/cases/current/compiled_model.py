import torch
import triton
import triton.language as tl


@triton.jit
def own(x, out, BLOCK: tl.constexpr):
    index = tl.arange(0, BLOCK)
    tl.store(out + index, tl.load(x + index + 1))


@torch.compile(fullgraph=True)
def model(x):
    assert x.is_cuda
    return x[::64].sin() * torch.tensor(0.5, device=x.device)


@torch.compile
def with_own_kernel(x):
    out = torch.empty_like(x)
    own[(1,)](x, out, BLOCK=128, num_warps=2)
    heads = out.view(1, 1, 8, 16)
    return torch.nn.functional.scaled_dot_product_attention(heads, heads, heads)


@torch.compile(options={"post_grad_custom_post_pass": lambda graph: 1 / 0})
def refused(x):
    return x + 1


@torch.compile
def permuted(x):
    grouped = x.view(2, 2, 2, 32, 16).sum(2).transpose(1, 2).contiguous()
    return grouped + x[:, ::2, :, :1].transpose(1, 2)  # tritonpipe: ignore[discrete-access]


x = torch.randn(1 << 20, device="cuda", requires_grad=True)
for _ in range(3):
    with torch.device("cuda"):
        y = model(x)
    y.sum().backward()
if not torch.allclose(x.grad[::64], 1.5 * x[::64].cos()) or y[0] == 0:
    raise ValueError("a compiled function must give its true results")
with_own_kernel(torch.ones(128, device="cuda"))
refused(x.detach())
permuted(torch.ones(2, 32, 4, 16, device="cuda").transpose(1, 2))
