"""Kernels before and after one form of a rule's help was followed.

Each kernel takes AFTER. Under `tritonpipe check` both forms are launched. Under Triton's
interpreter they also run, and the names of those whose results differ are printed.
"""

import json
import os

import torch

INTERPRETED = os.environ.get("TRITON_INTERPRET") == "1"
DEVICE = "cpu" if INTERPRETED else "cuda"
RAGGED = 1003
_pairs = {}


def follows(kernel, rule, words):
    """Marks a function that launches `kernel`, given AFTER, and returns what it computed."""

    def register(launch):
        _pairs[kernel.__name__] = (rule, words, launch)

    return register


def sized(checked, interpreted):
    """The interpreter is too slow for the grids that a device refuses."""
    return interpreted if INTERPRETED else checked


def floats(*shape, dtype=torch.float32):
    return torch.randn(shape, device=DEVICE).to(dtype)


def integers(low, high, *shape, dtype=torch.int32):
    return torch.randint(low, high, shape, device=DEVICE, dtype=dtype)


def blank(*shape, dtype=torch.float32):
    """What a kernel does not write shows as 7."""
    return torch.full(shape, 7, dtype=dtype, device=DEVICE)


def _result(launch, after):
    torch.manual_seed(0)
    return launch(after)


def main():
    outcomes = {}
    for name, (rule, words, launch) in _pairs.items():
        before, after = _result(launch, False), _result(launch, True)
        if INTERPRETED:
            margin = 1e-3 if before.is_floating_point() else 0
            same = torch.allclose(before.double(), after.double(), margin, margin)
            outcomes[name] = [rule, words, same and bool((before != 7).any())]
    print(json.dumps(outcomes))
