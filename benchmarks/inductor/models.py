"""Ordinary uses of `torch.compile` on a GPU. `python models.py NAME` runs one."""

import sys

import torch
import torch.nn.functional as F
import triton
import triton.language as tl
from torch import nn
from torch.nn.attention.flex_attention import create_block_mask, flex_attention
from torch.utils.checkpoint import checkpoint

MODELS = {}


def model(function):
    MODELS[function.__name__] = function
    return function


def randn(*shape, dtype=torch.float32):
    return torch.randn(*shape, device="cuda", dtype=dtype, requires_grad=True)


def tokens(limit, *shape):
    return torch.randint(limit, shape, device="cuda")


def train(function, *inputs):
    torch.compile(function)(*inputs).float().sum().backward()


@model
def mlp():
    layers = nn.Sequential(nn.Linear(512, 1000), nn.GELU(), nn.LayerNorm(1000), nn.Softmax(-1))
    train(layers.cuda(), randn(256, 512))


@model
def encoder():
    layer = nn.TransformerEncoderLayer(256, 4, 1024, batch_first=True)
    train(layer.cuda(), randn(8, 128, 256))


class Decoder(nn.Module):
    def __init__(self, width=512):
        super().__init__()
        self.embedding, self.norm = nn.Embedding(4096, width), nn.RMSNorm(width)
        self.qkv, self.up = nn.Linear(width, 3 * width), nn.Linear(width, 4 * width)
        self.down = nn.Linear(2 * width, width)

    def forward(self, ids):
        x = self.embedding(ids)
        q, k, v = self.qkv(self.norm(x)).unflatten(-1, (3, 8, 64)).permute(2, 0, 3, 1, 4)
        angles = torch.arange(ids.shape[1], device=ids.device)[:, None] * 0.01
        q, k = (t * angles.cos().to(t) + t.flip(-1) * angles.sin().to(t) for t in (q, k))
        x = x + F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2)
        gate, value = self.up(x).chunk(2, -1)
        return x + self.down(F.silu(gate) * value)


@model
def decoder():
    train(Decoder().to("cuda", torch.bfloat16), tokens(4096, 4, 256))


@model
def convolutions():
    layers = nn.Sequential(
        *(nn.Conv2d(3, 64, 3, padding=1), nn.BatchNorm2d(64), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(64, 128, 3), nn.ReLU(), nn.AdaptiveAvgPool2d(1)),
    )
    train(layers.cuda(), randn(16, 3, 32, 32))


@model
def cross_entropy():
    train(F.cross_entropy, randn(512, 32000), tokens(32000, 512))


@model
def autocast():
    layers = nn.Sequential(nn.Linear(256, 512), nn.ReLU(), nn.Dropout(), nn.LayerNorm(512)).cuda()
    with torch.autocast("cuda", torch.bfloat16):
        out = torch.compile(layers)(randn(1024, 256))
    out.sum().backward()


@model
def dynamic_shapes():
    compiled = torch.compile(lambda x: (x - x.mean(-1, keepdim=True)).tanh().sum(0))
    for rows in (64, 100, 300):
        compiled(randn(rows, 768)).sum().backward()


@model
def graph_break():
    def function(x):
        x = x.sin() * 2
        torch._dynamo.graph_break()
        return (x + torch.ones(x.shape[1], device="cuda")).cumsum(1)

    train(function, randn(128, 512))


@triton.autotune([triton.Config({"BLOCK": size}) for size in (256, 1024)], key=["n"])
@triton.jit
def double(x, out, n, BLOCK: tl.constexpr):
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + index, tl.load(x + index, mask=index < n) * 2, mask=index < n)


@model
def own_kernel():
    def function(x):
        out, n = torch.empty_like(x), x.numel()
        double[lambda meta: (triton.cdiv(n, meta["BLOCK"]),)](x.relu(), out, n)
        return out.exp()

    torch.compile(function)(randn(100000).detach())


@model
def optimizer():
    layers = nn.Sequential(nn.Linear(256, 512), nn.Linear(512, 64)).cuda()
    layers(randn(8, 256)).sum().backward()
    torch.compile(torch.optim.AdamW(layers.parameters()).step)()


@model
def group_norm():
    layers = nn.Sequential(nn.GroupNorm(8, 64), nn.SiLU(), nn.Upsample(scale_factor=2))
    train(layers.cuda(), randn(4, 64, 32, 32))


@model
def written_attention():
    def function(q, k, v):
        mask = torch.ones(256, 256, dtype=torch.bool, device=q.device).triu(1)
        return (q @ k.mT * 0.125).masked_fill(mask, -torch.inf).softmax(-1) @ v

    train(function, *(randn(2, 8, 256, 64, dtype=torch.float16) for _ in "qkv"))


@model
def routing():
    def function(x, scores, table):
        weights, experts = scores.softmax(-1).topk(2)
        return (table[experts] * weights[..., None]).sum(1) * x

    train(function, randn(2048, 256), randn(2048, 16), randn(16, 256))


@model
def large_reductions():
    train(
        lambda x: x.var() + x.abs().amax(0).sum() + x.T.contiguous()[::2].sum(), randn(4096, 2048)
    )


@model
def inference():
    layer = nn.TransformerDecoderLayer(512, 8, batch_first=True).to("cuda", torch.float16).eval()
    with torch.no_grad():
        torch.compile(layer)(*(randn(4, size, 512, dtype=torch.float16) for size in (64, 200)))


@model
def cuda_graphs():
    layers = nn.Sequential(nn.Conv1d(32, 32, 5, groups=32), nn.GLU(1), nn.InstanceNorm1d(16))
    torch.compile(layers.cuda(), mode="reduce-overhead")(randn(8, 32, 1000)).sum().backward()


def train_language_model(name, dtype, **sizes):
    import transformers

    config = transformers.AutoConfig.for_model(name, vocab_size=1024, **sizes)
    layers = transformers.AutoModelForCausalLM.from_config(config).to("cuda", dtype)
    ids = tokens(1024, 2, 128)
    torch.compile(layers)(input_ids=ids, labels=ids).loss.backward()


@model
def llama():
    sizes = {"hidden_size": 256, "intermediate_size": 512, "num_hidden_layers": 2}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2}
    train_language_model("llama", torch.bfloat16, **sizes, **heads)


@model
def gpt2():
    train_language_model("gpt2", torch.float32, n_embd=128, n_layer=1, n_head=2)


@model
def flex():
    mask = create_block_mask(lambda batch, head, row, column: row >= column, None, None, 512, 512)

    def function(q, k, v):
        return flex_attention(q, k, v, lambda score, *_: score.tanh(), mask)

    train(function, *(randn(2, 4, 512, 64, dtype=torch.float16) for _ in "qkv"))


@model
def flex_decoding():
    inputs = (randn(2, 4, size, 64, dtype=torch.bfloat16).detach() for size in (1, 1024, 1024))
    torch.compile(flex_attention)(*inputs)


@model
def max_autotune():
    function = torch.compile(lambda a, b: (a @ b).relu(), mode="max-autotune")
    function(*(randn(512, 512, dtype=torch.float16).detach() for _ in "ab"))


@model
def checkpointing():
    layers = nn.Sequential(nn.Linear(128, 384), nn.Mish(), nn.Dropout(), nn.Linear(384, 128)).cuda()
    train(lambda x: checkpoint(layers, x, use_reentrant=False) + x, randn(64, 128))


@model
def branch():
    def function(x):
        x = x.exp()
        return x.log_softmax(-1) if x.sum() > 1 else x.sinh()

    train(function, randn(32, 300))


@model
def momentum():
    layers = nn.Sequential(nn.Linear(100, 200), nn.Linear(200, 10)).cuda()
    step = torch.compile(torch.optim.RMSprop(layers.parameters(), momentum=0.9).step)
    for _ in range(2):
        layers(randn(8, 100)).sum().backward()
        step()


if __name__ == "__main__":
    MODELS[sys.argv[1]]()
