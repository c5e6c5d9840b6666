"""The contents of the tensors that two kernels are compared on. The same recipe gives the same."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import ml_dtypes
import numpy as np

from tritonpipe.emulator.dtypes import BOOL, SIGNATURE_DTYPES, Array, DType, is_float
from tritonpipe.emulator.storage import PAGE
from tritonpipe.model.launch import Tensor
from tritonpipe.worker.prove.messages import Flavour

_PERIOD = 65521
"""Storages repeat a table of this length. It is prime, so that no two rows are likely to agree."""
_MAX_BOUNDS = 6


@dataclass(frozen=True)
class Recipe:
    flavour: Flavour = "random"
    is_positive: bool = False
    """Whether floats lie between 0 and 1, for a kernel that takes their logarithm or root."""
    index_bound: int = 0
    """If not 0, integers of 32 and 64 bits are indices below it."""
    is_sorted: bool = False
    """Whether those rise from 0 to the bound, as the offsets of sequences do."""
    markers: tuple[int, ...] = ()
    is_moderate: bool = False
    """Whether to leave out floats so large that the order of a sum decides if it overflows."""

    def fill(self, name: str, tensor: Tensor, start: int, stop: int) -> Array:
        dtype = SIGNATURE_DTYPES[tensor.dtype]
        if self.is_sorted and holds_indices(tensor):
            steps = max(tensor.span - 1, 1)
            return (
                np.clip(np.arange(start, stop) - tensor.offset, 0, steps)
                * self.index_bound
                // steps
            )
        at = (start + zlib.crc32(name.encode())) % _PERIOD
        values = _table(self, dtype)[at : at + stop - start]
        if self.flavour == "masked-out" and is_float(dtype):
            # A row that starts with a whole sub-block of these breaks a careless online softmax.
            width = tensor.shape[-1] if tensor.shape else 1
            columns = (np.arange(start, stop) - tensor.offset) % max(width, 1)
            return np.where(columns < width // 3, np.float32(-np.inf).astype(dtype), values)
        return values


def holds_indices(tensor: Tensor) -> bool:
    """Whether its type is one that indices have."""
    return _is_index_type(SIGNATURE_DTYPES[tensor.dtype])


def _is_index_type(dtype: DType) -> bool:
    return dtype.kind in "iu" and dtype.itemsize >= 4


def index_recipes(sizes: tuple[int, ...]) -> Iterator[Recipe]:
    """Ways to fill index tensors, those that reach furthest first."""
    bounds = sizes[:_MAX_BOUNDS]
    yield from (Recipe(index_bound=bound) for bound in bounds)
    yield from (Recipe(index_bound=bound, is_sorted=True) for bound in bounds)
    yield from (Recipe(index_bound=bound) for bound in (2, 1))


@lru_cache(maxsize=64)
def _table(recipe: Recipe, dtype: DType) -> Array:
    random = np.random.default_rng(0)
    values: Array
    if dtype == BOOL:
        values = random.random(_PERIOD) < 0.5
    elif is_float(dtype):
        values = _floats(recipe, dtype, random)
    elif recipe.index_bound and _is_index_type(dtype):
        values = random.integers(0, recipe.index_bound, _PERIOD)
        values = _mixed(values, [recipe.index_bound - 1], 0.2, random)
        if recipe.flavour != "random":
            values = _mixed(values, [0, *recipe.markers * 2], 0.5, random)
    else:
        values = _integers(recipe, dtype, random)
    return np.resize(values.astype(dtype), _PERIOD + PAGE)


def _floats(recipe: Recipe, dtype: DType, random: np.random.Generator) -> Array:
    values = random.uniform(0.01, 1, _PERIOD) if recipe.is_positive else random.normal(size=_PERIOD)
    if recipe.flavour == "non-finite":
        return _mixed(values, [np.inf, -np.inf, np.nan], 0.01, random)
    if recipe.flavour != "extremes":
        return values
    info = ml_dtypes.finfo(dtype)  # type: ignore[no-untyped-call]
    # 1 + 2**-11 + 2**-30 and its like round differently in one step and in two.
    ties = [1 + 2.0**-half + 2.0**-rest for half in (8, 11, 24) for rest in (22, 30, 50)]
    edges = [
        0.0,
        0.5,
        1.0,
        100.0,
        float(info.smallest_normal),
        float(info.smallest_subnormal),
        *ties,
    ]
    edges += [] if recipe.is_moderate else [float(info.max)]
    edges += [] if recipe.is_positive else [-edge for edge in edges]
    return _mixed(values, edges, 0.1, random)


def _integers(recipe: Recipe, dtype: DType, random: np.random.Generator) -> Array:
    info = np.iinfo(dtype)
    small = random.integers(max(info.min, -100), 100, _PERIOD, dtype)
    # Integers are often flags.
    values = _mixed(small, [0, 0, 1], 0.4, random)
    if recipe.flavour == "random":
        return values
    edges = [info.min, info.min + 1, info.max - 1, info.max, info.max // 2 + 1]
    return _mixed(values, edges, 0.1, random)


def _mixed(values: Array, others: Array, share: float, random: np.random.Generator) -> Array:
    chosen = random.choice(np.array(others, values.dtype), values.size)
    return np.where(random.random(values.size) < share, chosen, values)
