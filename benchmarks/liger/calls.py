"""Tensors and calls for the scripts beside this one."""

import torch

TOKENS, VOCABULARY = 8192, 128256


def constant(*shape):
    return torch.randn(shape, device="cuda", dtype=torch.bfloat16)


def tensor(*shape):
    return constant(*shape).requires_grad_()


def labels():
    return torch.randint(VOCABULARY, (TOKENS,), device="cuda")


def train(operator, *arguments):
    results = operator.apply(*arguments)
    results = results if isinstance(results, tuple) else (results,)
    outputs = [result for result in results if result is not None and result.requires_grad]
    torch.autograd.backward(outputs, [torch.randn_like(output) for output in outputs])
