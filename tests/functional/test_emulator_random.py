"""The emulator against Triton's interpreter, on random kernels."""

from copy import deepcopy

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import random_programs, write
from support.emulation import Kernels

COUNT, GRID = 16, (5, 2)
ORDER = list(np.ndindex(GRID))
"""The interpreter's, in which the last axis changes fastest."""


@pytest.mark.parametrize(
    "seed, target, toolchain", [(0, "cuda:90", None), (1, "hip:gfx942", "triton==3.6.0")]
)
def test_results_equal_the_interpreters(session, tmp_path, seed, target, toolchain):
    source = write(tmp_path / "generated.py", random_programs.module(COUNT, seed))
    kernels, chance = (
        Kernels(session, source, tmp_path, target, toolchain),
        np.random.default_rng(seed),
    )
    size = random_programs.SIZE
    x = (chance.integers(-(2**31), 2**31, size) >> chance.integers(0, 32, size)).astype("i4")
    values = [
        x,
        chance.standard_normal(size, "f4"),
        *(np.zeros(size, "i4") for _ in range(3)),
        5,
        -7,
    ]
    launches = [(f"random_{index}", GRID, deepcopy(values), {}) for index in range(COUNT)]
    for (name, *_), (expected, _) in zip(launches, kernels.interpret(launches), strict=True):
        for batch_size in (1, 3, 10):
            got = deepcopy(values)
            memory = kernels.launch(name, GRID, *got, batch_size=batch_size, programs=ORDER)
            assert not memory.faults
            for ours, theirs in zip(got, expected, strict=True):
                assert_array_equal(ours, theirs, f"{name} in batches of {batch_size}")
