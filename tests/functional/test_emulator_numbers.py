"""The emulator's arithmetic against what an H100 gave. `benchmarks/gpu_emulator.py` recorded it."""

import re
import runpy
from copy import deepcopy
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import CASES, pinned, write
from support.emulation import Kernels

from tritonpipe.emulator.dtypes import F32
from tritonpipe.emulator.ttir.libdevice import function_of

LAUNCHES = runpy.run_path(str(CASES / "emulator/gpu_launches.py"))
RECORDED = np.load(LAUNCHES["RECORDING"])
GPU_CASES = LAUNCHES["cases"]()
APPROXIMATE = re.compile(r"fast_|[jy][01n]-|lgamma")
"""The device's error in these is absolute, and grows with the operand."""


@pytest.fixture(scope="module")
def kernels(session, tmp_path_factory):
    return Kernels(session, CASES / "emulator/gpu_kernels.py", tmp_path_factory.mktemp("emulator"))


@np.errstate(all="ignore")
def differing(got, wanted, tolerance=0, scale=0):
    """With no tolerance the bits must be equal, except those of a NaN."""
    bits = f"u{got.itemsize}"
    same = (got.view(bits) == wanted.view(bits)) | ((got != got) & (wanted != wanted))
    if tolerance and got.dtype.kind not in "iu":
        got, wanted = got.astype("f8"), wanted.astype("f8")
        allowed = tolerance * np.maximum(abs(wanted), scale)
        same |= np.isfinite(wanted) & (abs(got - wanted) <= allowed)
    return ~same


@pytest.mark.parametrize("name", GPU_CASES)
def test_a_kernel_gives_what_the_gpu_gave(kernels, name):
    case = GPU_CASES[name]
    values = deepcopy(case.values)
    assert not getattr(kernels, case.function)[case.grid](*values, **case.constexprs).faults
    for position, (before, got) in enumerate(zip(case.values, values, strict=True)):
        if isinstance(got, np.ndarray):
            wanted = RECORDED.get(f"{name}:{position}", before).view(got.dtype).ravel()
            wrong = differing(got.ravel(), wanted, case.tolerance, case.scale)
            if name == "convert-float8_e5m2-bfloat16-rtne":
                # Triton 3.6 turns the infinities and NaNs of this type into finite numbers.
                wrong &= np.isfinite(case.values[0])
            assert_array_equal(np.flatnonzero(wrong), [])


@pytest.mark.parametrize("rounding", ["rtne", "rtz"])
@pytest.mark.parametrize("dtype", [ml_dtypes.float8_e4m3fnuz, ml_dtypes.float8_e5m2fnuz])
def test_casts_to_amds_fp8_pick_from_its_finite_values(session, tmp_path, dtype, rounding):
    x, out = LAUNCHES["floats"](0, "f4", 1024, spread=20), np.zeros(1024, dtype)
    kernels = Kernels(session, CASES / "emulator/gpu_kernels.py", tmp_path, "hip:gfx942")
    kernels.convert[4](x, out, ROUNDING=rounding)
    choices = np.arange(128, dtype="u1").view(dtype).astype("f8")
    excess = choices - abs(x[:, None])
    errors = abs(excess) if rounding == "rtne" else np.where(excess > 0, np.inf, -excess)
    assert_array_equal(out.astype("f8"), choices[errors.argmin(1)] * np.sign(x))


def library_source(distribution, vendor):
    return (Path(pinned(distribution).folder) / f"language/extra/{vendor}/libdevice.py").read_text()


def call_all(session, folder, target, vendor, cases):
    """Runs every case in one kernel, with all their arrays in one buffer. Returns the results."""
    lines, arrays = [], [array for case in cases for array in case.values]
    for index, case in enumerate(cases):
        *operands, result = (
            f"(x + {(index * 5 + at) * 512}).to(tl.pointer_type(tl.{array.dtype.name})) + at"
            for at, array in enumerate(case.values)
        )
        loads = ", ".join(f"tl.load({operand})" for operand in operands[: case.constexprs["ARITY"]])
        lines.append(f"    tl.store({result}, libdevice.{case.constexprs['NAME']}({loads}))\n")
    head = f"""
        import triton
        import triton.language as tl
        from triton.language.extra.{vendor} import libdevice

        @triton.jit
        def every(x):
            at = tl.arange(0, 64)
    """
    path = write(folder / "every.py", head.rstrip() + "\n")
    path.write_text(path.read_text() + "".join(lines))
    buffer = np.array([np.resize(array.view("u1"), 512) for array in arrays])
    Kernels(session, path, folder, target).every[1](buffer)
    rows = zip(buffer[4::5], arrays[4::5], strict=True)
    return [row.view(array.dtype)[:64] for row, array in rows]


@pytest.mark.parametrize("target, least", [("cuda:90", 300), ("hip:gfx942", 80)])
def test_libdevice_gives_what_the_gpu_gave(session, tmp_path, target, least):
    vendor = target.partition(":")[0]
    defined = set(re.findall(r"def (\w+)", library_source("triton", vendor))) - {"rcp64h"}
    keys = {key[10:-2]: key for key in RECORDED if key.startswith("libdevice-")}
    names = [name for name in keys if name.partition("-")[0] in defined]
    assert len(names) > least
    cases = [LAUNCHES["libdevice_case"](name) for name in names]
    results, wrong = call_all(session, tmp_path, target, vendor, cases), {}
    for name, case, got in zip(names, cases, results, strict=True):
        wanted = RECORDED[keys[name]].view(got.dtype)
        if got.dtype.kind != "f" or re.search(r"(?<!rsqrt)_r[nzdu]", name):
            differs = differing(got, wanted)
        elif APPROXIMATE.match(name):
            operand = case.values[name[1:3] == "n-"]
            differs = differing(got, wanted, 1e-5 if got.dtype == F32 else 1e-11, 1)
            differs &= (operand > 1e-3) & (operand < 20)
        else:
            # Denormal numbers may be flushed to zero.
            limits = np.finfo(got.dtype)
            tolerance = limits.eps * (4 if got.dtype == F32 else 64)
            differs = differing(got, wanted, tolerance, limits.tiny / tolerance)
        if differs.any():
            wrong[name] = np.flatnonzero(differs).tolist()
    assert not wrong


@pytest.mark.parametrize(
    "distribution, vendor, missing",
    [
        ("triton", "cuda", {"__nv_rcp64h"}),
        ("triton", "hip", set()),
        ("triton-ascend", "ascend", set()),
    ],
)
def test_every_external_function_is_known(distribution, vendor, missing):
    symbols = set(re.findall(r'"(__\w+)"', library_source(distribution, vendor)))
    assert len(symbols) > 20
    assert {symbol for symbol in symbols if not function_of(symbol, F32)} == missing
