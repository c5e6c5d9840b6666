"""Interval arithmetic, against Python's own on members of the intervals."""

import operator
from fractions import Fraction
from itertools import product
from math import ceil, inf, trunc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tritonpipe.model.intervals import Interval

seeded = settings(derandomize=True, deadline=None, max_examples=60)

# Each has the operation on intervals, and the same on integers.
BINARY = {
    **{
        name: (getattr(operator, name),) * 2
        for name in ("add", "sub", "mul", "floordiv", "and_", "lshift", "rshift")
    },
    "minimum": (Interval.minimum, min),
    "maximum": (Interval.maximum, max),
    "ceildiv": (Interval.ceildiv, lambda a, b: ceil(Fraction(a, b))),
    "truncdiv": (Interval.truncdiv, lambda a, b: trunc(Fraction(a, b))),
    "remainder": (Interval.remainder, lambda a, b: a - b * trunc(Fraction(a, b))),
}
SMALL = st.integers(-9, 9) | st.integers(-200, 200)
# The last two are not exact as a float, and too large for one.
EDGES = st.sampled_from([2**31, 2**32, 2**63, 2**53 + 1, 10**400])
ANY = SMALL | st.builds(
    lambda edge, sign, offset: sign * edge + offset, EDGES, st.sampled_from([1, -1]), SMALL
)


@st.composite
def intervals(draw, numbers=ANY):
    """An interval and some of its members, which include its closed ends."""
    members = sorted(draw(st.lists(numbers, min_size=1, max_size=4)))
    low, high = (
        draw(st.sampled_from([members[0], -inf])),
        draw(st.sampled_from([members[-1], inf])),
    )
    return Interval(low, high), members


def results(name, lefts, rights):
    for a, b in product(lefts, rights):
        undefined = b < 0 if "shift" in name else b == 0 and ("div" in name or name == "remainder")
        if not undefined:
            yield BINARY[name][1](a, b)


@pytest.mark.parametrize("name", BINARY)
@seeded
@given(data=st.data())
def test_result_contains_every_concrete_result(name, data):
    left, lefts = data.draw(intervals())
    right, rights = data.draw(intervals(SMALL if "shift" in name else ANY))
    found = BINARY[name][0](left, right)
    assert all(result in found for result in results(name, lefts, rights))
    assert type(found.low) is int or found.low == -inf
    assert type(found.high) is int or found.high == inf


@pytest.mark.parametrize("name", BINARY)
def test_every_small_case_is_contained_and_most_are_tight(name):
    ranges = [range(low, high + 1) for low in range(-4, 5) for high in range(low, 5)]
    for lefts, rights in product(ranges, repeat=2):
        if values := list(results(name, lefts, rights)):
            found = BINARY[name][0](Interval(lefts[0], lefts[-1]), Interval(rights[0], rights[-1]))
            assert min(values) in found and max(values) in found
            if name not in ("and_", "remainder"):
                assert found == Interval(min(values), max(values))


@seeded
@given(intervals(), intervals())
def test_negation_abs_union_and_widening(first, second):
    (left, lefts), (right, rights) = first, second
    assert all(-value in -left and abs(value) in abs(left) for value in lefts)
    for joined in (left.union(right), left.widen(right)):
        assert all(value in joined for value in lefts + rights)


@seeded
@given(intervals(), st.sampled_from([1, 8, 32, 64]), st.booleans())
def test_wrap_contains_what_the_type_stores(drawn, bits, signed):
    interval, members = drawn
    for value in members:
        stored = value % 2**bits
        stored -= 2**bits if signed and stored >= 2 ** (bits - 1) else 0
        assert stored in interval.wrap(bits, signed)
        assert stored == value or not interval.fits(bits, signed)


def test_last_offset_that_fits_32_bits():
    def offsets(programs):
        return Interval(0, programs - 1) * Interval.exactly(1024) + Interval(0, 1023)

    assert offsets(2**21).wrap(32) == Interval(0, 2**31 - 1)
    assert offsets(2**21 + 1).wrap(32) == Interval(-(2**31), 2**31 - 1)


def test_masks_and_remainders_bound_an_unknown_value():
    assert Interval() & Interval.exactly(255) == Interval(0, 255)
    assert Interval(0).remainder(Interval.exactly(8)) == Interval(0, 7)
    assert Interval() * Interval.exactly(0) == Interval.exactly(0)
