"""The operations and functions that triton-ascend adds to ttir."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import CASES
from support.emulation import Kernels


@pytest.fixture(scope="module")
def kernels(session, tmp_path_factory):
    folder = tmp_path_factory.mktemp("emulator")
    return Kernels(session, CASES / "emulator/ascend_kernels.py", folder, "Ascend910B3")


def normal(*shape, dtype="f4"):
    return np.random.default_rng(0).standard_normal(shape).astype(dtype)


def test_slices_sort_flip_and_mod_on_odd_shapes(kernels):
    x, out = normal(2, 3, 5), np.zeros((2, 5, 3, 5), "f4")
    kernels.extensions[2](x, out)
    for program, a in enumerate(x):
        inserted = a.copy()
        inserted[program : program + 2, 3:] = a[1:, program : program + 3 : 2] * 2
        largest = np.broadcast_to(a.argmax(1)[:, None], a.shape)
        expected = [inserted, -np.sort(-a) + a[program, 2], a[:, ::-1], a % 0.75, largest]
        assert_array_equal(out[program], expected)


@pytest.mark.parametrize("dtype, tolerance", [("f4", 1e-6), ("f2", 2e-3)])
def test_external_functions(kernels, dtype, tolerance):
    x, out = normal(16, dtype=dtype) * 2, np.zeros((5, 16), dtype)
    kernels.functions[1](x, out)
    a = x.astype("f8")
    scaled = np.arctan(a) * 2 ** np.floor(np.log2(abs(a)))
    assert_allclose(out, [np.tanh(a), abs(a) ** a, a.clip(0) + 1 / a, a < -1, scaled], tolerance)


def test_index_select(kernels):
    x, rows, out = normal(6, 8), np.array([5, 0, 3], "i4"), np.zeros((3, 4), "f4")
    kernels.select_rows[1](x, rows, out)
    assert_array_equal(out, x[rows, 2:6])


@pytest.mark.parametrize("precision, kept", [("ieee", 2**-11 + 2**-14), ("hf32", 2**-11)])
def test_hf32_keeps_11_bits(kernels, precision, kept):
    x, out = np.full((16, 16), 1 + 2**-11 + 2**-14, "f4"), np.zeros((16, 16), "f4")
    kernels.dot[1](x, np.eye(16, dtype="f4"), out, PRECISION=precision)
    assert_array_equal(out, 1 + kept)


def test_the_scales_of_a_dot_are_signed_exponents(kernels):
    x, y, out = normal(16, 32, dtype="f2"), normal(32, 16, dtype="f2"), np.zeros((16, 16), "f4")
    scales = np.arange(-8, 8, dtype="i1")
    kernels.dot_scaled[1](x, scales, y, out)
    assert_allclose(out / 2.0 ** scales[:, None], x.astype("f8") @ y, atol=1e-5)


@pytest.mark.parametrize(
    "source, target, mode, expected",
    [
        ("i4", "i1", "trunc", [44, 56, -3, 100]),
        ("f4", "i1", "trunc", [44, 56, -3, 100]),
        ("i4", "i1", "saturate", [127, -128, -3, 100]),
        ("f4", "i1", "saturate", [127, -128, -3, 100]),
        ("i4", "u1", "saturate", [255, 0, 0, 100]),
    ],
)
def test_a_cast_can_saturate(kernels, source, target, mode, expected):
    out = np.zeros(4, target)
    kernels.narrow[1](np.array([300, -200, -3, 100], source), out, MODE=mode)
    assert_array_equal(out, expected)
