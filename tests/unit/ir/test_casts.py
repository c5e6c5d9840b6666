"""Each shortcut for two casts, against exact arithmetic on the values where casts go wrong."""

import math
from fractions import Fraction
from itertools import product

import pytest

from tritonpipe.ir.casts import Cast, shortcut
from tritonpipe.ir.value_types import element_bits

# Bits of significand, and the largest exponent.
FLOATS = {"f16": (11, 15), "bf16": (8, 127), "f32": (24, 127), "f64": (53, 1023)}
INTEGERS = ("i8", "i16", "i32", "i64")
# Around each power of two, and just past each tie that two roundings would get wrong.
NUMBERS = {
    sign * (2**top + tie + nudge)
    for sign, top, nudge in product((1, -1), (0, 7, 8, 11, 15, 16, 24, 31, 53, 62), (-1, 0, 1))
    for tie in (0, *(2 ** (top - bits) for bits, _ in FLOATS.values() if top > bits))
}


def rounded(number, kind):
    bits, largest = FLOATS[kind]
    if not number or math.isinf(number):
        return number
    step = Fraction(2) ** (math.floor(abs(number)).bit_length() - bits)
    near = round(Fraction(number) / step) * step
    return near if abs(near) < 2 ** (largest + 1) else math.copysign(math.inf, number)


def signed(number, kind):
    half = 2 ** (element_bits(kind) - 1)
    return (number + half) % (2 * half) - half


def applied(cast, number):
    """None where the result is undefined."""
    if number is None or not cast.name:
        return number
    if cast.name in ("extui", "uitofp"):
        number %= 2 ** element_bits(cast.source)
    if cast.target in FLOATS:
        return rounded(number, cast.target)
    size = 2 ** element_bits(cast.target)
    least = {"fptosi": -size // 2, "fptoui": 0}.get(cast.name)
    fits = least is None or least <= number < least + size
    return signed(int(number), cast.target) if fits else None


def casts_from(source):
    for target in (*FLOATS, *INTEGERS):
        growth = element_bits(target) - element_bits(source)
        wider, narrower, across = (
            (["extf"], ["truncf"], ["fptosi", "fptoui"])
            if source in FLOATS
            else (["extsi", "extui"], ["trunci"], ["sitofp", "uitofp"])
        )
        is_across = (source in FLOATS) != (target in FLOATS)
        names = across if is_across else wider if growth > 0 else narrower if growth else []
        yield from (Cast(name, source, target) for name in names)


@pytest.mark.parametrize("source", [*FLOATS, *INTEGERS])
def test_a_shortcut_is_as_exact_as_it_says(source):
    numbers = {(rounded if source in FLOATS else signed)(number, source) for number in NUMBERS}
    pairs = [(first, second) for first in casts_from(source) for second in casts_from(first.target)]
    chains = [(*pair, direct) for pair in pairs if (direct := shortcut(*pair))]
    assert chains or source == "f64"
    for (first, second, direct), number in product(chains, numbers):
        is_covered = direct.exact or 0 <= number <= 2**direct.exact_bits
        result = applied(second, applied(first, number))
        if is_covered and result is not None:
            assert applied(direct.cast, number) == result, (first, second, number)


def test_the_arithmetic_here_sees_double_rounding():
    number = 2**62 + 2**38 + 1
    assert rounded(rounded(number, "f64"), "f32") != rounded(number, "f32")
