"""Real HIVM against numpy. Every launch is also compared with its ttir, and must agree."""

import re
import time

import numpy as np
import pytest
from ml_dtypes import bfloat16
from numpy.testing import assert_allclose, assert_array_equal
from support import ROOT
from support.hivm import AscendKernels

from tritonpipe.emulator.errors import AssertionFailed, EmulationError, NotEmulated, TimedOut
from tritonpipe.emulator.observer import Observer

SOURCE = ROOT / "tests/cases/emulator/hivm_kernels.py"


@pytest.fixture(scope="module")
def kernels(session, tmp_path_factory):
    return AscendKernels(session, SOURCE, tmp_path_factory.mktemp("hivm"))


def normal(*shape, dtype="f4", seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(dtype)


def whole(*shape, dtype="i4", seed=0, low=None, high=None):
    limits = np.iinfo(dtype)
    bounds = limits.min if low is None else low, limits.max if high is None else high
    return np.random.default_rng([seed, *shape]).integers(*bounds, shape, dtype)


def assert_agrees(kernels, comparison, *operations):
    """Also that the HIVM still has the operations that the test is for."""
    assert (comparison.not_emulated, comparison.failure) == (None, None)
    assert (comparison.differences, comparison.undefined, comparison.faults) == ([], {}, [])
    assert [name for name in operations if f'{name}"' not in kernels.hivm] == []


def scaled_sum(n=1000):
    x, y, out = normal(1000), normal(1000, seed=1), np.zeros(1000, "f4")
    return ("scaled_sum", (4,), x, y, out, n, 0.5), {"BLOCK": 256, "STEP": 64}, x * 0.5 + y, out


def test_a_double_buffered_loop_with_a_masked_tail(kernels):
    launch, constexprs, expected, out = scaled_sum()
    assert_agrees(kernels, kernels.launch(*launch, **constexprs), "pointer_cast", "affine.min")
    assert re.search(r'"arith.select".*address_space<ub>', kernels.hivm)
    assert_array_equal(out, expected)


def test_float_arithmetic_and_rounding(kernels):
    a, b, out = normal(200), normal(200, seed=1), np.zeros((5, 200), "f4")
    a[:4] = 0.25, -0.25, 0.75, -1.25
    names = "vdiv", "vabs", "vexp", "vln", "vsqrt", "vcmp", "vsel", "vmax", "vcast"
    assert_agrees(kernels, kernels.floats[1](a, b, out, N=200), *names)
    assert_array_equal(out[0], a / b - abs(a))
    assert_allclose(out[1], np.exp(a) + np.log(abs(b)) + abs(a), atol=2e-6)
    assert_array_equal(out[2], np.where((a > b) | (a > 0), np.maximum(a, b), -a))
    away = np.trunc(a * 2 + np.copysign(0.5, a))
    assert_array_equal(out[3], np.floor(a * 4) + np.ceil(b * 4) + away)
    assert_array_equal(out[4], a.astype(bfloat16).astype("f4") + b.astype("f2"))


def test_integers_wrap_in_vector_and_scalar_code(kernels):
    a, b, out = whole(96), whole(96, seed=1), np.zeros((3, 96), "i4")
    narrow, wide = np.zeros(96, "i1"), np.zeros(96, "i8")
    names = "vshr", "vshl", "vand", "vnot", "memref.load", "arith.remsi"
    assert_agrees(kernels, kernels.integers[1](a, b, out, narrow, wide, N=96), *names)
    assert_array_equal(out[0], a * b + (a >> 3) - (b << 2))
    assert_array_equal(out[1], (a ^ b) & ~a | np.minimum(a, b))
    assert_array_equal(out[2], np.fmod(a, b & 255 | 1))
    assert_array_equal(narrow, a.astype("i1"))
    assert_array_equal(wide, np.where(a < b, a.astype("i8") * b, -1))


def test_reductions_scans_and_sorting(kernels):
    a = whole(16, 32, low=-9, high=9).astype("f4")
    sums, positions, scans = np.zeros(48, "f4"), np.zeros(48, "i4"), np.zeros((3, 16, 32), "f4")
    comparison = kernels.reductions[1](a, sums, positions, scans, M=16, N=32)
    assert_agrees(kernels, comparison, "vreduce", "vcumsum", "vsort")
    assert_array_equal(sums, [*a.sum(1), *a.max(0)])
    assert_array_equal(positions, [*a.argmax(1), *a.argmin(0)])
    assert_array_equal(scans, [a[::-1].cumsum(0)[::-1], np.sort(a, 1)[:, ::-1], a.cumsum(1)])


def test_a_loop_whose_trips_depend_on_each_other_runs_in_turn(kernels):
    x, out = whole(64, dtype="i8", low=-99, high=99), np.zeros((2, 64), "i8")
    assert_agrees(kernels, kernels.wide_sums[1](x, out, N=64), "memref.store")
    assert_array_equal(out, [x * x, np.full(64, (x * x).sum())])


def test_moving_elements(kernels):
    a, indices, out = normal(16, 32), whole(16, 32, low=0, high=32), np.zeros((4, 512), "f4")
    names = "vtranspose", "vflip", "vgather", "vinterleave", "vdeinterleave"
    assert_agrees(kernels, kernels.moves[1](a, indices, out, M=16, N=32), *names)
    moved = a.T, a[:, ::-1], np.take_along_axis(a, indices, 1), a.reshape(-1, 2)[:, ::-1]
    assert_array_equal(out, [array.ravel() for array in moved])


@pytest.mark.parametrize("low, high", [(3, 13), (11, 20), (2, 2)])
def test_padded_strided_and_indexed_loads(kernels, low, high):
    a, indices, out = normal(8, 45), whole(8, 20, low=0, high=360), np.zeros((3, 8, 20), "f4")
    comparison = kernels.windows[1](a, indices, out, low, high, 45, M=8, N=20)
    assert_agrees(kernels, comparison, "vbrc", "memref.load")
    inside = (np.arange(20) >= low) & (np.arange(20) < high)
    assert_array_equal(out, [np.where(inside, a[:, :20], 7), a[:, :40:2], a.ravel()[indices]])


@pytest.mark.parametrize("env", [{}, {"TRITON_ALL_BLOCKS_PARALLEL": "1"}])
def test_a_grid_of_three_axes(session, tmp_path, env):
    kernels, out = AscendKernels(session, SOURCE, tmp_path, env=env), np.zeros((3, 4, 5), "i4")
    assert_agrees(kernels, kernels.program_ids[3, 4, 5](out), "get_block_idx")
    assert ("autoblockify" in kernels.hivm) == bool(env)
    assert_array_equal(out, np.tensordot([100, 10, 1], np.indices(out.shape), 1))
    out[:] = 0
    kernels.run_hivm("program_ids", (3, 4, 5), out, programs=[(2, 3, 1), 4])
    assert out[out != 0].tolist() == [110, 231]


def test_atomics_in_hardware_and_under_a_lock(kernels):
    a, (total, most, bits) = whole(5, 24, low=-999, high=999), (np.ones(24, "i4") for _ in "abc")
    assert_agrees(kernels, kernels.atomics[5](a, total, most, bits, N=24), "sync_block_lock")
    assert_array_equal([total, most], [a.sum(0) + 1, np.maximum(a.max(0), 1)])
    assert_array_equal(bits, np.bitwise_xor.reduce(a) ^ 1)


def test_a_barrier_across_programs(kernels):
    shared, out = np.zeros((4, 16), "i4"), np.zeros((4, 16), "i4")
    assert_agrees(kernels, kernels.exchange[4](shared, out, N=16), "sync_block_wait")
    assert_array_equal(out, np.roll(np.arange(64).reshape(4, 16), -1, 0))


def test_prints_and_asserts(session, tmp_path):
    kernels = AscendKernels(session, SOURCE, tmp_path, env={"TRITON_DEBUG": "1"})
    printed = []
    observer = Observer(printed=printed.append)
    with pytest.raises(AssertionFailed, match="a must be positive") as raised:
        kernels.run_hivm("talkative", (1,), np.int32([3, 2, 1, 0]), N=4, observer=observer)
    assert raised.value.location.line == kernels.line_of("device_assert")
    assert "[3 2 1 0]" in printed[0].text


@pytest.mark.parametrize("source, result", [("f2", "f2"), ("f4", "f4"), ("i1", "i4")])
def test_the_cube_on_ragged_tiles(kernels, source, result):
    a, b = (whole(*shape, low=-4, high=5).astype(source) for shape in ((70, 100), (100, 50)))
    out = np.zeros((70, 50), result)
    comparison = kernels.matmul[3, 2](a, b, out, 70, 50, 100, BLOCK=32)
    assert_agrees(kernels, comparison, "nd2nz", "mmadL1", "fixpipe")
    assert_array_equal(out, a.astype("f8") @ b.astype("f8"))


def test_the_cube_with_transposes_and_a_bias(kernels):
    a, b, bias = normal(32, 16, dtype="f2"), normal(48, 32, dtype="f2"), normal(48)
    out = np.zeros((16, 48), "f4")
    assert_agrees(kernels, kernels.linear[1](a, b, bias, out, M=16, N=48, K=32), "mmadL1")
    assert "a_transpose" in kernels.hivm and "b_transpose" in kernels.hivm
    assert_allclose(out, a.T.astype("f8") @ b.T + bias, atol=1e-5)


def attention():
    q, k, v = (normal(2, 96, 16, dtype="f2", seed=seed) for seed in range(3))
    return ("attention", (3, 2), q, k, v, np.zeros(q.shape, "f4"), 96), {"BLOCK": 32, "HEAD": 16}


def test_attention_on_a_cube_and_two_vector_cores(kernels):
    launch, constexprs = attention()
    names = "mmadL1", "vexp", "sync_block_set", "get_sub_block_idx"
    assert_agrees(kernels, kernels.launch(*launch, **constexprs), *names)
    q, k, v, out = launch[2:6]
    weights = np.exp(q.astype("f8") @ k.swapaxes(1, 2) / 4)
    assert_allclose(out, weights / weights.sum(2, keepdims=True) @ v, atol=1e-3)


def test_a_flag_that_nobody_sets_is_a_deadlock(kernels):
    launch, constexprs = attention()

    def silence(text):
        return re.sub(r'.*"hivm.hir.sync_block_set".*PIPE_FIX.*\n', "", text)

    with pytest.raises(EmulationError, match=r"waits for flag \d+, which never comes"):
        kernels.run_hivm(*launch, edit=silence, **constexprs)


def test_what_was_never_loaded_is_poison(kernels):
    launch, constexprs, _, out = scaled_sum()
    kernels.run_hivm(
        *launch, edit=lambda text: re.sub('.*"hivm.hir.load".*\n', "", text), **constexprs
    )
    assert np.isnan(out[:960]).all()


def test_buffers_at_one_address_overwrite_each_other(kernels):
    launch, constexprs, expected, out = scaled_sum()
    edit = moving_buffers_to(0)
    kernels.run_hivm(*launch, edit=edit, **constexprs)
    assert np.isfinite(out).all() and not np.isclose(out, expected).any()


def test_a_buffer_past_the_end_of_ub(kernels):
    launch, constexprs, *_ = scaled_sum()
    with pytest.raises(EmulationError, match="leaves UB"):
        kernels.run_hivm(*launch, edit=moving_buffers_to(192 * 1024 - 32), **constexprs)


def moving_buffers_to(address):
    def edit(text):
        for name in re.findall(r'pointer_cast"\((%\d+)\)', text):
            text = re.sub(
                rf'({name} = "arith.constant"\(\) <{{value = )\d+', rf"\g<1>{address}", text
            )
        return text

    return edit


def test_an_access_outside_a_tensor_is_a_fault(kernels):
    launch, constexprs, expected, out = scaled_sum(n=1010)
    faults = kernels.run_hivm(*launch, **constexprs).faults
    assert [(f.kind, f.argument, f.program, f.offset, f.count) for f in faults] == [
        (kind, name, (3, 0, 0), 1000, 10)
        for kind, name in (("load", "x"), ("load", "y"), ("store", "out"))
    ]
    assert_array_equal(out, expected)


@pytest.mark.parametrize(
    "old, new, message",
    [
        ("hivm.hir.vadd", "hivm.hir.vnew", "hivm.hir.vnew is not"),
        ("<{broadcast =", "<{saturate, broadcast =", "hivm.hir.vmul with saturate is not"),
        ("transpose = array<i64>", "transpose = array<i64: 0>", "vmul with transpose is not"),
        ("<PadValue>", "<PadFirstElem>", "load with pad_mode = PadFirstElem is not"),
    ],
)
def test_what_is_missing_is_named(kernels, old, new, message):
    launch, constexprs, *_ = scaled_sum()
    with pytest.raises(NotEmulated, match=message) as raised:
        kernels.run_hivm(*launch, edit=lambda text: text.replace(old, new), **constexprs)
    assert raised.value.location.line == kernels.line_of("* scale +")


def test_a_deadline_and_progress(kernels):
    launch, constexprs, *_ = scaled_sum()
    with pytest.raises(TimedOut):
        kernels.run_hivm(*launch, deadline=time.monotonic() - 1, **constexprs)
    heard = []
    kernels.run_hivm(*launch, observer=Observer(progress=lambda *n: heard.append(n)), **constexprs)
    assert heard == [(1, 4), (2, 4), (3, 4), (4, 4)]


def test_the_hivm_of_the_oldest_compiler(session, tmp_path):
    """It casts to several addresses at once, and does not state its workspace or its locks."""
    kernels = AscendKernels(session, SOURCE, tmp_path, toolchain="ascendnpu-ir==1.0.0")
    launch, constexprs = attention()
    assert_agrees(kernels, kernels.launch(*launch, **constexprs), "mmadL1")
    assert re.search(r'pointer_cast"\(%\d+, %\d+\)', kernels.hivm) and launch[5].any()
    a, (total, most, bits) = whole(5, 24, low=0, high=999), (np.zeros(24, "i4") for _ in "abc")
    assert_agrees(kernels, kernels.atomics[5](a, total, most, bits, N=24), "sync_block_lock")
    assert_array_equal(bits, np.bitwise_xor.reduce(a))
