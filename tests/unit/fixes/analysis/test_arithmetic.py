"""Polynomials and ranges of a kernel's integers, against Python's own arithmetic."""

import ast
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.fixing import uncompiled_site

from tritonpipe.fixes.analysis.polynomial import Polynomial
from tritonpipe.fixes.analysis.ranges import RangeAnalysis
from tritonpipe.model.intervals import Interval


def expressions(leaves, *forms):
    def grow(inner):
        return st.builds(str.format, st.sampled_from(forms), inner, inner)

    return st.recursive(st.sampled_from(leaves), grow, max_leaves=6)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(expressions(["a", "b", "k"], "({} + {})", "({} - {})", "({} * {})"), st.integers(-9, 9))
def test_polynomial_has_the_value_of_its_expression(text, k):
    symbols = {"a": Polynomial.of("a"), "b": Polynomial.of("b"), "k": Polynomial.of(k)}
    assert eval(text, symbols).evaluate({"a": 5, "b": -7}) == eval(text, {"a": 5, "b": -7, "k": k})


FORMS = ("({} + {})", "({} - {})", "({} * {})", "({} & {})", "min({}, {})", "(abs({}) - {})")
FORMS += ("({} // (abs({}) + 1))", "({} >> (abs({}) & 3))", "({} << (abs({}) & 3))")
FORMS += ("max({}, {})", "({} % (abs({}) + 1))")


@settings(derandomize=True, max_examples=100, deadline=None)
@given(text=expressions(["tl.program_id(0)", "tl.arange(0, BLOCK)", "n", "3", "-2"], *FORMS))
def test_range_holds_every_value(tmp_path_factory, text):
    kernel = f"@triton.jit\ndef kernel(x, out, n, BLOCK: tl.constexpr):\n    v = {text}"
    site = uncompiled_site(tmp_path_factory.mktemp("range"), kernel, [{"BLOCK": 4}], n=11)
    ranges = RangeAnalysis(site.workspace, site.function, site.jobs[0], any_launch=False)
    found = ranges.values[site.function.body[0].value]
    code = compile(ast.parse(text, mode="eval"), "", "eval")
    for program, lane in (divmod(index, 4) for index in range(12)):
        tl = SimpleNamespace(
            program_id=lambda _, value=program: value, arange=lambda *_, value=lane: value
        )
        assert eval(code, {"tl": tl, "n": 11, "BLOCK": 4}) in found.bounds


def test_reused_variable_is_bounded_but_a_growing_one_is_not(tmp_path):
    kernel = """
        @triton.jit
        def kernel(x, out, n, BLOCK: tl.constexpr):
            reused, growing = 0, 0
            for k in range(n):
                reused = k
                growing += 1
            if BLOCK:
                chosen = 1
            else:
                chosen = tl.load(x)
            reused, growing, chosen
    """
    site = uncompiled_site(tmp_path, kernel, n=11)
    ranges = RangeAnalysis(site.workspace, site.function, site.jobs[0], any_launch=False)
    found = [ranges.values[node] for node in site.function.body[-1].value.elts]
    assert [value.bounds.fits(32) for value in found] == [True, False, True]


def test_parameter_of_a_helper_has_the_range_of_all_its_calls(tmp_path):
    kernel = """
        @triton.jit
        def wrapped(index, period):
            return index % period

        @triton.jit
        def kernel(x, out, n, BLOCK: tl.constexpr):
            wrapped(n, 8) + wrapped(n, 4)
    """
    site = uncompiled_site(tmp_path, kernel)
    ranges = RangeAnalysis(site.workspace, site.function, site.jobs[0], any_launch=True)
    found = {ast.unparse(node): bounds for node, bounds in ranges.overall.items()}
    assert found["period"] == Interval(4, 8)


@pytest.mark.parametrize(
    ("value", "may_be_negative"),
    [
        ("offset", False),
        ("offset * 40503", True),
        ("tl.program_id(0) * BLOCK", True),
        ("tl.program_id(0).to(tl.int64) * BLOCK", False),
        ("(tl.program_id(0) * BLOCK).to(tl.int64)", True),
        ("offset.to(tl.uint32) * 40503", False),
        ("tl.arange(0, BLOCK) * 3", False),
        ("tl.abs(tl.load(x))", True),
        ("(tl.load(x) & 127) * 2", True),
        ("BLOCK % n", True),
        ("(offset < n) * 2 - 1", True),
        ("tl.where(offset < n, 1, -1) * 3", True),
        ("tl.where(offset < n, 1, 2) * 3", False),
    ],
)
def test_integers_wrap_unless_they_are_offsets(tmp_path, value, may_be_negative):
    kernel = f"""
        @triton.jit
        def kernel(x, out, n, BLOCK: tl.constexpr):
            offset = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
            tl.store(out + offset, 0)
            v = ({value}) % 8
    """
    site = uncompiled_site(tmp_path, kernel)
    ranges = RangeAnalysis(site.workspace, site.function, site.jobs[0], any_launch=True)
    assert (ranges.overall[site.function.body[-1].value.left].low < 0) == may_be_negative


@pytest.mark.parametrize(
    "loop",
    [
        "for a in tl.range(5, -5, step=-1): a % 8",
        "for a in tl.range(-5, arg2=0): a % 8",
        "for _ in range(n): a % 8; a, b, c, d, e, f = b, c, d, e, f, -1",
        "for _ in range(n): a % 8; a = a * 31 + 7",
        "while n: a % 8; a, b, c, d, e, f = b, c, d, e, f, -1",
    ],
)
def test_range_covers_every_iteration(tmp_path, loop):
    kernel = f"""
        @triton.jit
        def kernel(x, out, n, BLOCK: tl.constexpr):
            a, b, c, d, e, f = 0, 0, 0, 0, 0, 0
            {loop}
    """
    site = uncompiled_site(tmp_path, kernel)
    ranges = RangeAnalysis(site.workspace, site.function, site.jobs[0], any_launch=True)
    assert -1 in ranges.overall[site.function.body[-1].body[0].value.left]
