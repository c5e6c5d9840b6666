import json

from tritonpipe.ir.ascend.overflow import Overflow

ALLOCATIONS = (
    "64xi1, #hivm.address_space<ub>",
    "32x16xf16, #hivm.address_space<ub>",
    "?x16xf32, #hivm.address_space<ub>",
    "4xindex, #hivm.address_space<ub>",
    "256xf32, #hivm.address_space<cbuf>",
)
HIVM = "".join(
    f'%{line} = "memref.alloc"() : () -> memref<{type}> loc("k.py":{line}:1)\n'
    for line, type in enumerate(ALLOCATIONS, 1)
)


def without_a_plan(peak_bytes):
    """The stage's files, from a compiler that gives the peak and lists no buffers."""
    space = {"name": "UB", "limit_bytes": 1000, "peak_bytes": peak_bytes, "buffers": []}
    return {"ir": HIVM.encode(), "memory": json.dumps({"version": 1, "spaces": [space]}).encode()}


def test_without_a_plan_the_allocations_of_known_size_are_listed():
    overflow = Overflow.of("UB", without_a_plan(1032))
    assert [(note.location.line, note.message) for note in overflow.related] == [
        (2, "1 KiB for 32x16xf16"),
        (1, "8 B for 64xi1"),
    ]


def test_the_factor_is_the_least_power_of_two_that_fits():
    peaks = (1001, 2000, 2001, 4001)
    assert [Overflow.of("UB", without_a_plan(peak)).factor for peak in peaks] == [2, 2, 4, 8]
    assert Overflow.of("UB", without_a_plan(1000)) is None
