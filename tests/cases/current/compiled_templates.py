import torch
from torch.nn.attention.flex_attention import flex_attention


def halves(*shape, **options):
    return torch.ones(*shape, device="cuda", dtype=torch.float16, **options)


@torch.compile(mode="max-autotune")
def product(a, b):
    return a @ b


@torch.compile
def attention(q):
    return flex_attention(q, q, q, lambda score, *_: score.tanh())


@torch.compile
def either(x):
    return torch.cond(x.sum() > 0, torch.acos, torch.asin, (x,))


if product(halves(16, 16), halves(16, 16))[0, 0] != 16 or either(halves(8))[0] != 0:
    raise ValueError("a compiled function must give its true results")
q = halves(1, 1, 128, 16, requires_grad=True)
attention(q).sum().backward()
with torch.autocast("cuda"):
    eager = flex_attention(q, q, q).float() @ torch.ones(16, 16, device="cuda")
    if (eager.dtype, eager.softmax(-1).dtype) != (torch.float16, torch.float32):
        raise ValueError("autocast must hold outside compiled functions too")
