"""What a sweep is: a kernel, its configs, and the sizes that it is timed at."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

import torch

SWEEPS = {}


@dataclass(frozen=True)
class Sweep:
    family: str
    held_out: bool
    """The model's form and constants were chosen without looking at these kernels' timings."""
    kernel: object
    configs: list[dict]
    sizes: list[tuple]
    launch: Callable
    """From a size to the kernel's arguments and its grid."""


def sweep(kernel, configs, sizes, *, held_out=False):
    def register(launch):
        SWEEPS[launch.__name__] = Sweep(launch.__module__, held_out, kernel, configs, sizes, launch)

    return register


def product(keep=lambda **config: True, **axes):
    configs = (dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values()))
    return [config for config in configs if keep(**config)]


def rand(*shape, dtype=torch.float16):
    return torch.randn(shape).to(dtype)


def rand32(*shape):
    return torch.randn(shape)
