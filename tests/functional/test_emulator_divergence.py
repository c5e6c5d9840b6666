"""`cross_check` reports what the real compiler gets wrong, and nothing that is honest."""

import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import ROOT
from support.hivm import AscendKernels

from tritonpipe.emulator.divergence import check

SOURCE = ROOT / "tests/cases/emulator/diverging_kernels.py"


@pytest.fixture(scope="module")
def kernels(session, tmp_path_factory):
    return AscendKernels(session, SOURCE, tmp_path_factory.mktemp("divergence"))


@pytest.fixture
def chance():
    return np.random.default_rng(0)


def replacing(old, new):
    return lambda text: text.replace(old, new)


def lines(difference):
    return difference.location.line, difference.store.line


@pytest.mark.parametrize("divisor, wrong", [(-4, 1536), (4, 0)])
def test_a_true_that_becomes_minus_one(kernels, divisor, wrong):
    x, out = np.tile(np.arange(-64, 64, dtype="i4"), 32), np.zeros(4096, "i4")
    differences = kernels.floor_mod[1](x, np.int32([divisor]), out, N=4096).differences
    assert np.count_nonzero(out != x % divisor) == wrong
    assert [(d.argument, d.index, d.expected, d.got, d.count, d.total) for d in differences] == [
        ("out", (1,), -3, -7, 1536, 4096)
    ][: bool(wrong)]
    for difference in differences:
        assert lines(difference) == (kernels.line_of("sign = "), kernels.line_of("i, adjusted"))


def test_an_approximation_that_crosses_a_step(kernels):
    x, out = np.float32([0.5, -0.00034681]), np.zeros(2, "f4")
    (difference,) = kernels.floor_of_cosine[1](x, out, N=2).differences
    assert (difference.index, difference.expected, difference.got) == ((1,), 0, 3)
    assert difference.location.line == kernels.line_of("tl.floor(cosine)")


def shift_launch():
    x, copy, out = (np.zeros((12, 16), "u4") for _ in range(3))
    return "unsigned_shift", (3,), x, copy, out


def test_the_argument_program_and_line_of_a_wrong_element(kernels):
    launch = shift_launch()
    launch[2][9, 5] = launch[2][11, 0] = 2**31
    (difference,) = kernels.launch(*launch, M=4, N=16).differences
    assert (difference.argument, difference.index, difference.offset) == ("out", (9, 5), 149)
    assert (difference.program, difference.count, difference.total) == ((2, 0, 0), 2, 192)
    assert (difference.expected, difference.got) == (3 * 2**27, 0xF8000000 * 3 % 2**32)
    assert lines(difference) == (kernels.line_of("a >> 4"), kernels.line_of("shifted * 3"))


def test_a_write_that_only_hivm_makes(kernels):
    def store_to_x(text):
        x, _, out = re.findall(r"(%arg\d+): memref<\?xi32", text)
        return text.replace(f'reinterpret_cast"({out},', f'reinterpret_cast"({x},')

    launch = shift_launch()
    launch[2][:] = 15
    differences = kernels.launch(*launch, edit=store_to_x, M=4, N=16).differences
    found = {d.argument: (d.expected, d.got, d.count, d.store is None) for d in differences}
    assert found == {"x": (15, 3, 192, True), "out": (3, 0, 192, False)}


@pytest.mark.parametrize(
    "old, new, reason",
    [
        ("hir.vshr", "hir.vnew", "not_emulated"),
        ("value = 0 : i64", "value = 999999 : i64", "failure"),
    ],
)
def test_ttirs_result_stays_if_hivm_cannot_run(kernels, old, new, reason):
    launch = shift_launch()
    launch[2][:] = 2**31
    comparison = kernels.launch(*launch, edit=replacing(old, new), M=4, N=16)
    assert re.search("hivm.hir.vnew|leaves UB", getattr(comparison, reason).message)
    assert comparison.differences == []
    assert_array_equal(launch[4], 3 * 2**27)


def magnified(chance):
    x = chance.standard_normal(512).astype("f4")
    return ("magnified", (1,), x, np.zeros(512, "f4"), np.zeros(2048, "u1")), {"N": 512}


def reordered(chance):
    x = chance.standard_normal((6, 64, 32)).astype("f4") * 1e4
    x[-1, -1] = -x.reshape(-1, 32)[:-1].sum(0)
    outputs = np.zeros(32, "f4"), np.zeros((6, 64), "i4"), np.zeros(4, "i4")
    return ("reordered", (2, 3), x, *outputs), {"M": 64, "N": 32}


def undefined(chance):
    x = chance.standard_normal(64).astype("f4") * 300
    return ("undefined", (1,), x, np.zeros(64, "f4"), np.zeros(64, "f4")), {"N": 64}


@pytest.mark.parametrize(
    "case, differing",
    [
        (magnified, {"out", "packed"}),
        (reordered, {"sums", "ties", "last"}),
        (undefined, {"out", "remainders"}),
    ],
)
def test_honest_differences_are_quiet(kernels, monkeypatch, case, differing):
    launch, constexprs = case(np.random.default_rng(0))
    comparison = kernels.launch(*launch, **constexprs)
    assert (comparison.differences, comparison.failure, comparison.not_emulated) == ([], None, None)
    assert set(comparison.undefined) == (differing if case is undefined else set())
    # With only the tolerance of `assert_close`, each of these would be an alarm.
    monkeypatch.setattr(check, "drop_explained", lambda *_: {})
    launch, constexprs = case(np.random.default_rng(0))
    assert {d.argument for d in kernels.launch(*launch, **constexprs).differences} == differing


@pytest.mark.parametrize(
    "case, old, new, wrong",
    [
        (magnified, "1.000000e+04 : f32", "1.100000e+04 : f32", {"out", "packed"}),
        (reordered, "atomic_kind<add>", "atomic_kind<max>", {"sums"}),
        (reordered, "1.000000e+04 : f32", "-1.000000e+04 : f32", {"ties"}),
    ],
)
def test_a_fault_shows_among_honest_differences(kernels, chance, case, old, new, wrong):
    launch, constexprs = case(chance)
    comparison = kernels.launch(*launch, edit=replacing(old, new), **constexprs)
    assert {difference.argument for difference in comparison.differences} == wrong


def test_what_is_read_outside_a_tensor_is_the_kernels_fault(kernels):
    name, grid, _, copy, out = shift_launch()
    launch = name, grid, np.ones((9, 16), "u4"), copy, out
    comparison = kernels.launch(*launch, edit=replacing("hir.vshr", "hir.vshl"), M=4, N=16)
    assert [(fault.argument, fault.offset) for fault in comparison.faults] == [("x", 144)]
    assert [difference.count for difference in comparison.differences] == [144]
    assert comparison.undefined == {"out": 48}
