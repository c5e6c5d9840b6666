"""The search against every point of small spaces."""

import itertools
import random

from tritonpipe.analysis.launches import Form, Number, Point, Undecided, find, highest
from tritonpipe.analysis.launches.algebra import Algebra

SIZES = (5, 4, 6)


def truncated(a, b):
    return int(a / b) if b else 0


def expression(rng, algebra, depth):
    """A form, and the function of the three variables that it should equal."""
    if depth == 0:
        if rng.random() < 0.3:
            constant = rng.randint(-9, 9)
            return Form(constant), lambda _: constant
        axis = rng.randrange(3)
        return algebra.program(axis, SIZES[axis]), lambda ids: ids[axis]
    (x, f), (y, g) = (expression(rng, algebra, rng.randrange(depth)) for _ in range(2))
    n = rng.choice([2, 3, 4, 7, 8])
    make, meaning = rng.choice(
        [
            (lambda: x * n + y, lambda a, b: a * n + b),
            (lambda: x - y * n, lambda a, b: a - b * n),
            (lambda: algebra.multiply(x, y), lambda a, b: a * b),
            (lambda: algebra.minimum(x, y), min),
            (lambda: algebra.maximum(x, y), max),
            (lambda: algebra.divide(x, Form(n))[0], lambda a, b: truncated(a, n)),
            (lambda: algebra.divide(x, Form(n))[1], lambda a, b: a - truncated(a, n) * n),
            (
                lambda: algebra.divide(x, algebra.maximum(y, Form(1)))[1],
                lambda a, b: a - truncated(a, max(b, 1)) * max(b, 1),
            ),
            (lambda: algebra.divide(x, y * 2 + 1)[0], lambda a, b: truncated(a, b * 2 + 1)),
            (
                lambda: algebra.select(algebra.holds(x - y), y, x * n),
                lambda a, b: b if a >= b else a * n,
            ),
            (lambda: algebra.bitwise("and", x, y), lambda a, b: a & b),
            (lambda: algebra.bitwise("or", x, y), lambda a, b: a | b),
            (lambda: algebra.bitwise("xor", x, y), lambda a, b: a ^ b),
            (lambda: algebra.wrap(x * n, -8, 4, Number(x)), lambda a, b: (a * n + 8) % 16 - 8),
        ]
    )
    return make(), lambda ids: meaning(f(ids), g(ids))


def test_it_agrees_with_trying_every_point():
    points, answers = list(itertools.product(*map(range, SIZES))), set()
    undecided = 0
    for seed in range(600):
        rng, algebra = random.Random(seed), Algebra()
        (goal, value), *known = (expression(rng, algebra, 4) for _ in range(3))
        allowed = [ids for ids in points if all(holds(ids) >= 0 for _, holds in known)]
        conditions = [form for form, _ in known]
        try:
            found, top = find(conditions), highest(goal, conditions)
        except Undecided:
            undecided += 1
            continue
        answers.add(found is None)
        assert (found is None) == (top is None) == (not allowed), seed
        if allowed:
            assert found.program in allowed and top.program in allowed, seed
            assert top.of(goal) == value(top.program) == max(map(value, allowed)), seed
    assert answers == {True, False}
    assert undecided < 6


def test_it_finds_one_lane_among_trillions():
    algebra = Algebra()
    index = algebra.program(0, 2**31 - 1) * 4096 + algebra.lane(0, 4096)
    last = 3 * 10**12
    assert Point.of(find([index - last, last - index]), index) == last
    assert find([index - last - 1, last - index]) is None
