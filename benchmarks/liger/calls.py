"""Tensors and calls for the scripts beside this one. Their data does not matter."""

import torch

TOKENS, VOCABULARY = 8192, 128256


def constant(*shape):
    return torch.empty(shape, device="cuda", dtype=torch.bfloat16)


def tensor(*shape):
    return constant(*shape).requires_grad_()


def labels():
    return torch.zeros(TOKENS, device="cuda", dtype=torch.int64)


def train(operator, *arguments):
    results = operator.apply(*arguments)
    results = results if isinstance(results, tuple) else (results,)
    outputs = [result for result in results if result is not None and result.requires_grad]
    torch.autograd.backward(outputs, [torch.empty_like(output) for output in outputs])
