"""What passes over sub-blocks refuse, and how they read."""

import textwrap

import pytest
from support import CASES, write
from support.fixing import IMPORTS
from support.rows import HEAD, edited_text, edits_of, job_for

from tritonpipe.fixes.edits.source import Unfixable

OPENING = """
    i = tl.arange(0, B)
    v = tl.load(x + i, i < n, other=0).to(tl.float32)
"""


def rewritten(folder, body, in_place=False):
    text = f"{IMPORTS}@triton.jit\ndef kernel{HEAD}{OPENING}{textwrap.indent(body, '    ')}\n"
    path = write(folder / "kernel.py", text)
    return edited_text(path, [edits_of(path, "kernel", job_for(folder, in_place))])


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("tl.store(out + i, tl.cumsum(v, 0))", "`cumsum` is a scan"),
        ("tl.store(out + i, tl.sort(v))", "`sort` is a permutation"),
        ("tl.store(out + i, v / v.shape[0])", "`.shape` would not be the same"),
        ("tl.store(out + i, tl.sum(v[:, None] * v[None, :], 0))", "another axis of this tensor"),
        ("tl.store(out + i, v + tl.arange(0, 64))", "another axis of this tensor"),
        ("tl.store(x + i + 1, v / tl.sum(v))", "may overlap in `x`"),
        ("tl.store(x + tl.load(y + i), v / tl.sum(v))", "may overlap in `x`"),
        ("tl.store(x, tl.sum(v))\ntl.store(out + i, v / tl.max(v))", "may overlap in `x`"),
        ("s = tl.sum(v)\nx += 1\ntl.store(out + i, v / s)", "`x` is changed on line 10"),
        ("s = tl.sum(v)\nif FLAG:\n    n = 1\ntl.store(out + i, v / s)", "`n` is changed"),
        ("tl.store(out + i, tl.atomic_add(y + i, v) / tl.sum(v))", "depends on when it runs"),
        ("tl.atomic_xchg(side, 0)\ntl.store(out + i, v / tl.sum(v))", "other programs may write"),
        (
            "if n > 2:\n    v = v / tl.sum(tl.load(y + i))\ntl.store(out + i, v)",
            "needs this result outside its branch",
        ),
        ("tl.store(out + i, tl.load(y + i, volatile=FLAG) / tl.sum(v))", "depends on when it"),
        ("p = y + (i * rows).to(tl.int32)\ntl.store(p, tl.load(p) + 1)", "may overlap in `y`"),
        *(
            (
                f"q = tl.load(side).to(y.dtype)\n{merge}\ntl.store(p + i + 1, v / tl.sum(v))",
                "may overlap in `x`|points `p` at another tensor",
            )
            for merge in (
                "p = y\nif n > 2:\n    p = q",
                "p = q if FLAG else y",
                "p = tl.where(n > 2, y, q)",
                "p = y\nfor r in range(rows):\n    p = q",
            )
        ),
        ("tl.store(out, tl.sum(v) if FLAG else 0.0)", "runs only if a condition holds"),
        (
            "for r in range(rows):\n    v = v / tl.sum(v)\ntl.store(out + i, v)",
            "would need `v_sum` as it was in each trip",
        ),
        (
            "w = tl.zeros([1], tl.float32)\nif FLAG:\n    w = v\ntl.store(out, tl.sum(w))",
            "which fix cannot split",
        ),
    ],
)
def test_refusal_gives_its_reason(tmp_path, body, reason):
    with pytest.raises(Unfixable, match=reason):
        rewritten(tmp_path, body)


def test_reversed_store_is_refused_only_where_the_tensors_overlap(tmp_path):
    body = "tl.store(out + n - 1 - i, v / tl.sum(v), i < n)"
    assert rewritten(tmp_path, body).count("for sub_start") == 2
    with pytest.raises(Unfixable, match="may overlap in `out` and `x`"):
        rewritten(tmp_path, body, in_place=True)


def test_maximum_that_is_stored_stays_nan_for_a_row_of_nans(tmp_path):
    assert "tl.where(sub_start == 0," in rewritten(tmp_path, "tl.store(out, tl.max(v))")
    assert "tl.where" not in rewritten(tmp_path, "tl.store(out + i, v - tl.max(v))")


def test_maximum_keeps_its_type_where_only_the_padding_is_a_float(tmp_path):
    body = 'tl.store(out, tl.max(tl.load(y + i, i < n, other=-float("inf"))))'
    assert "The first sub-block gives the result its type" in rewritten(tmp_path, body)


def test_argument_that_may_be_a_float_is_still_added_last(tmp_path):
    text = rewritten(tmp_path, "tl.store(out + i, rows + tl.arange(0, B) + tl.sum(v))")
    assert "rows + (sub_start + tl.arange(0, SUB_B))" in text


def test_result_that_outlives_a_run_time_branch_starts_before_it(tmp_path):
    text = rewritten(tmp_path, "if n > 2:\n    v = v / tl.sum(v)\ntl.store(out + i, v)")
    assert "    v_sum = 0.0\n    if n > 2:\n" in text
    assert text.count("v_sum = 0.0") == 1


def test_names_and_comments_are_kept(tmp_path):
    text = edits_of(CASES / "fix/rows.py", "softmax", job_for(tmp_path, False))[0].text
    assert textwrap.dedent(text).startswith(
        textwrap.dedent("""\
        row = tl.program_id(0)

        SUB_B: tl.constexpr = 16 if B % 16 == 0 else B

        v_max = float("-inf")
        for sub_start in range(0, B, SUB_B):
            cols = sub_start + tl.arange(0, SUB_B)
            # Padding must not win the maximum.
            v = tl.load(x + row * stride + cols, cols < n, other=-float("inf")).to(tl.float32)
            v_max = tl.maximum(v_max, tl.max(v, 0))
        """)
    )
    assert text.count("# Padding") == 1
    assert "e = tl.exp(v - v_max)  # at most 1" in text


@pytest.mark.parametrize(
    ("line", "is_capped"),
    [
        ("total += tl.sum(a * a)", True),
        ("total += tl.sum(tl.where(at < n, tl.exp(a), 0))", True),
        ("tl.store(out + at, a + 1, at < n)", True),
        # How many lanes lie past the end, or where a block starts, shows in these results.
        ("total += tl.sum(tl.exp(a))", False),
        ("total += tl.sum(a * tl.log(a))", False),
        (f"for _ in range(rows): a = at.to(tl.float32)\n{' ' * 16}total += tl.sum(a)", False),
        ("tl.store(out + at, a)", False),
        ("tl.store(out + at, a + start, at < n)", False),
        ("tl.store(out + at, a + tl.arange(0, B), at < n)", False),
        ("tl.store(out + at, a - tl.max(a), at < n)", False),
    ],
)
def test_loop_over_the_row_is_capped_only_where_its_step_cannot_show(tmp_path, line, is_capped):
    path = write(
        tmp_path / "kernel.py",
        IMPORTS,
        f"""
        @triton.jit
        def kernel{HEAD}
            total = 0.0
            for start in range(0, n, B):
                at = start + tl.arange(0, B)
                a = tl.load(x + at, at < n, other=0).to(tl.float32)
                {line}
            tl.store(side, total)
        """,
    )
    text = edited_text(path, [edits_of(path, "kernel", job_for(tmp_path, False))])
    assert ("range(0, n, SUB_B)" in text, "sub_start" in text) == (is_capped, not is_capped)


@pytest.mark.parametrize("line", ["total = tl.sum(v)", "total += tl.sum(v)"])
def test_helper_that_reduces_in_a_loop_is_refused(tmp_path, line):
    helper = f"""
        @triton.jit
        def added_up(v):
            total = 0.0
            for _ in range(2):
                {line}
            return total
        """
    kernel = f"@triton.jit\ndef kernel{HEAD}{OPENING}    tl.store(out + i, v / added_up(v))\n"
    path = write(tmp_path / "kernel.py", IMPORTS, helper, kernel)
    with pytest.raises(Unfixable, match="the helper `added_up` uses memory or the whole block"):
        edits_of(path, "kernel", job_for(tmp_path, False))
