"""The launches that `benchmarks/gpu_emulator.py` records. It needs only numpy and ml_dtypes."""

from pathlib import Path
from typing import NamedTuple

import ml_dtypes
import numpy as np

BF16, E4M3, E5M2 = ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2
EDGES = [0, -0.0, 0.5, 1, -1, 1.5, 2.5, -2.5, np.inf, -np.inf, np.nan, 1e-20, 100, 3e9, -3e9, 1e30]


class Case(NamedTuple):
    function: str
    grid: tuple
    values: list
    constexprs: dict
    tolerance: float = 0
    """The error allowed, as a share of the larger of a result and `scale`."""
    scale: float = 0


def floats(seed, dtype, shape=256, *, spread=0, edges=()):
    chance = np.random.RandomState(seed)
    values = chance.standard_normal(shape) * 2.0 ** chance.randint(-spread, spread + 1, shape)
    values.flat[: len(edges)] = np.roll(edges, seed)
    with np.errstate(all="ignore"):
        return values.astype(dtype)


def integers(seed, dtype, shape=(256,)):
    octets = np.random.RandomState(seed).bytes(int(np.prod(shape)) * np.dtype(dtype).itemsize)
    values = np.frombuffer(octets, dtype).reshape(shape).copy()
    limits = np.iinfo(dtype)
    values.flat[:4] = np.roll(np.array([0, 1, limits.min, limits.max], dtype), seed)
    return values


def every(dtype):
    size = np.dtype(dtype).itemsize
    return np.arange(256**size).astype(f"u{size}").view(dtype)


def name(dtype):
    return np.dtype(dtype).name


def conversions():
    wide = {dtype: floats(0, dtype, 1024, spread=20, edges=EDGES) for dtype in ("f4", "f8")}
    # Just past a tie, where rounding twice goes wrong.
    for values, step in ((wide["f4"], 2.0**-22), (wide["f8"], 2.0**-40)):
        values[16:20] = [1 + 2.0**-bits + step for bits in (3, 4, 8, 11)]
    sources = wide | {dtype: every(dtype) for dtype in ("f2", BF16, E4M3, E5M2)}
    sources |= {dtype: integers(0, dtype) for dtype in ("i1", "i4", "u4", "i8", "u8")}
    pairs = [
        *((a, b, None) for a in ("f4", "f2", BF16) for b in (E4M3, E5M2)),
        *((a, b, None) for a in (E4M3, E5M2) for b in ("f4", "f2", BF16)),
        *((a, b, None) for a in ("f4", "f8", "i4", "i8") for b in ("f2", BF16)),
        *((a, "f4", None) for a in ("f8", "i1", "u4", "i8", "u8")),
        *(("f4", b, None) for b in ("i4", "u4", "i8", "i1", "?")),
        *(("f4", b, "rtz") for b in ("f2", BF16, E5M2)),
    ]
    for source, target, rounding in pairs:
        x = sources[source]
        if np.dtype(target).kind in "iu":
            # LLVM leaves a conversion undefined where the integer cannot hold the value.
            limits = np.iinfo(target)
            x = np.where((x >= limits.min) & (x < limits.max), x, x.dtype.type(7.5))
        case = Case(
            "convert", (x.size // 256,), [x, np.zeros(x.size, target)], {"ROUNDING": rounding}
        )
        yield f"convert-{name(source)}-{name(target)}-{rounding or 'rtne'}", case


def arithmetic():
    for dtype in ("f8", "f4", "f2", BF16):
        values = [floats(seed, dtype, spread=6, edges=EDGES) for seed in (0, 3)]
        out = np.zeros(2560, dtype)
        yield f"arithmetic-{name(dtype)}", Case("float_arithmetic", (1,), [*values, out], {})
    values = [floats(0, "f4"), floats(1, "f4"), np.zeros(2560, "f4")]
    yield "approximations", Case("approximations", (1,), values, {}, 1e-6, 1)
    for dtype in ("i1", "u1", "i2", "i4", "u4", "i8", "u8"):
        values = [integers(0, dtype), integers(1, dtype), np.zeros(2560, dtype)]
        yield f"arithmetic-{name(dtype)}", Case("integer_arithmetic", (1,), values, {})


def dots():
    precisions = {"ieee": 1e-6, "tf32": 1e-6, "tf32x3": 1e-6, "bf16x3": 2e-5, "bf16x6": 1e-6}
    for dtype, precision, rows, out, tolerance in [
        *(("f4", precision, 64, "f4", limit) for precision, limit in precisions.items()),
        ("f4", "tf32", 16, "f4", 1e-6),
        *((dtype, None, 64, "f4", 1e-6) for dtype in ("f2", BF16)),
        *((dtype, None, 64, "f4", 1e-3) for dtype in (E4M3, E5M2)),
        ("f2", None, 64, "f2", 2e-3),
        ("i1", None, 64, "i4", 0),
    ]:
        make = integers if dtype == "i1" else floats
        values = [make(0, dtype, (rows, 64)), make(1, dtype, (64, 16)), np.zeros((rows, 16), out)]
        case = Case("dot", (1,), values, {"M": rows, "PRECISION": precision}, tolerance, 8)
        yield f"dot-{name(dtype)}-{precision or name(out)}-{rows}", case
    for format, x in (("e2m1", integers(0, "u1", (32, 32))), ("e4m3", floats(0, E4M3, (32, 64)))):
        scales = 125 + integers(2, "u1", (32, 2)) % 4
        values = [x, scales, floats(1, BF16, (64, 32)), np.zeros((32, 32), "f4")]
        constexprs = {"FORMAT": format, "WIDTH": x.shape[1]}
        yield f"dot_scaled-{format}", Case("dot_scaled", (1,), values, constexprs, 1e-6, 32)


def others():
    values = [np.zeros(256, "u4"), np.zeros(256, "f4"), np.zeros(256, "f4"), 1234]
    yield "random", Case("random", (4,), values, {}, 1e-6, 1)
    yield "rearrange", Case("rearrange", (1,), [integers(0, "i4"), np.zeros(2048, "i4")], {})
    for dtype in ("i4", "u4", "i8", "f4"):
        x = floats(0, dtype, 512) if dtype == "f4" else integers(0, dtype, (512,))
        values = [x, np.ones(24, dtype)]
        yield f"atomics-{name(dtype)}", Case("atomics", (8,), values, {}, 1e-6 * (dtype == "f4"), 8)
    values = [integers(0, "i4", (2048,)), np.zeros(1, "i4"), np.zeros(64, "i4")]
    yield "lock", Case("locked_sum", (32,), values, {})
    values = [floats(0, "f4", (20, 24)), np.zeros((32, 32), "f4")]
    yield "descriptors", Case("descriptors", (2, 2), values, {})


def cases():
    return dict([*conversions(), *arithmetic(), *dots(), *others()])


def libdevice_case(overload):
    """For a name and its types, such as `ldexp-float32-int32-float32`. The result's is last."""
    function, *operands, result = overload.split("-")
    values = []
    for seed, dtype in enumerate(operands):
        if dtype.startswith("float"):
            values.append(floats(seed, dtype, 64, spread=3, edges=EDGES))
        else:
            is_small = any(other.startswith("float") for other in operands)
            values.append(
                np.arange(64, dtype=dtype) % 7 if is_small else integers(seed, dtype, (64,))
            )
    values += [values[0]] * (4 - len(values))
    constexprs = {"NAME": function, "ARITY": len(operands)}
    return Case("apply", (1,), [*values, np.zeros(64, result)], constexprs)


RECORDING = Path(__file__).with_name("gpu_results.npz")
