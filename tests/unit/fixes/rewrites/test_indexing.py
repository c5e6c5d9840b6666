"""The look-alikes that the rewrites of index arithmetic must leave alone."""

import textwrap
from dataclasses import replace as with_fields

import pytest
from msgspec.structs import replace
from support.fixing import edited, uncompiled_site

from tritonpipe.fixes.edits.source import Unfixable
from tritonpipe.fixes.rewrites.indexing.comparisons import narrowed
from tritonpipe.fixes.rewrites.indexing.wraps import masked
from tritonpipe.model.finding import Finding
from tritonpipe.model.location import Location

HEAD = """\
@triton.jit
def kernel(x, out, n, BLOCK: tl.constexpr):
    first = tl.program_id(0) * BLOCK
    i = first + tl.arange(0, BLOCK)
"""
HERE = Location("script.py", 1)
SLOW = (
    Finding(
        rule="discrete-access",
        severity="warning",
        location=HERE,
        message="",
        data={"kind": "wrap-around"},
    ),
    Finding(
        rule="scalarized-loop", severity="warning", location=HERE, message="this i64 comparison"
    ),
)


def site_of(folder, body, after=""):
    site = uncompiled_site(folder, HEAD + textwrap.indent(body, "    ") + "\n" + after)
    return with_fields(site, results=(replace(site.results[0], findings=SLOW),))


def test_load_with_no_mask_gets_one(tmp_path):
    site = site_of(tmp_path, "tl.store(out + i, tl.load(x + i % n), i < n)")
    (proposal,) = masked(site)
    assert "tl.load(x + i, mask=i < n, other=0.0)" in edited(site, proposal.edits)


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("tl.store(out + i, tl.load(x + i % n))", "stores the elements that wrap"),
        ("tl.store(out + i, tl.load(x + i % n), i < n + 1)", "stores the elements that wrap"),
        ("j = (i + 1) % n\ntl.store(out + i, tl.load(x + j), i < n)", "stores the elements"),
        ("j = i % n\ntl.store(out + i, tl.load(x + j), j < n)", "stores the elements that wrap"),
        ("v = tl.load(x + i % n)\ntl.store(out + i, v / tl.sum(v), i < n)", "uses the elements"),
        ("tl.store(out + i, tl.flip(tl.load(x + i % n), 0), i < n)", "`flip` is a permutation"),
        ("j = i - 3\ntl.store(out + i, tl.load(x + j % n), j < n)", "not a range from a tile's"),
        (
            "tl.store(out + tl.arange(0, BLOCK), tl.load(x + i % n), i < n)",
            "a negative index wraps too",
        ),
        ("j = i % n\nn += 1\ntl.store(out + i, tl.load(x + j), i < n)", "more than once"),
        (
            "m = None if BLOCK else i > 0\ntl.store(out + i, tl.load(x + i % n, m), i < n)",
            "mask may be None",
        ),
    ],
)
def test_wrap_that_matters_is_refused(tmp_path, body, reason):
    with pytest.raises(Unfixable, match=reason):
        next(masked(site_of(tmp_path, body)))


@pytest.mark.parametrize("parameters", ["i, n=2048", "i"])
def test_helpers_default_or_global_is_not_the_kernels_argument(tmp_path, parameters):
    helper = f"n = tl.constexpr(2048)\n@triton.jit\ndef below({parameters}):\n    return i < n\n"
    site = site_of(tmp_path, "tl.store(out + i, tl.load(x + i % n), below(i))", helper)
    with pytest.raises(Unfixable, match="stores the elements that wrap"):
        next(masked(site))


WIDE = "m = n.to(tl.int64)\n"
USE = "\ntl.store(out + i, tl.where(j < m, 1, 0))"


@pytest.mark.parametrize(
    ("body", "is_rewritten"),
    [
        (WIDE + "j = first + tl.arange(0, BLOCK)" + USE, True),
        # The sum may wrap inside the block.
        (WIDE + "j = n + tl.arange(0, BLOCK)" + USE, False),
        (WIDE + "j = first + tl.arange(0, BLOCK)\nfirst = 0" + USE, False),
        (WIDE + "j = first + tl.arange(0, BLOCK) * 2" + USE, False),
        (WIDE + "j = first + tl.arange(0, BLOCK)\nif n > 1:\n    j += 1" + USE, False),
        ("m = n.to(tl.int64) / 3\nj = first + tl.arange(0, BLOCK)" + USE, False),
        (WIDE + "tl.store(out + i, 1, i < m)", False),
    ],
)
def test_comparison_is_narrowed_only_where_that_is_exact(tmp_path, body, is_rewritten):
    assert any(narrowed(site_of(tmp_path, body))) == is_rewritten


def test_loaded_label_is_made_signed_before_it_is_clamped(tmp_path):
    site = site_of(tmp_path, "label = tl.load(x)\ntl.store(out + i, tl.arange(0, BLOCK) == label)")
    job = site.jobs[0]
    kernel = replace(job.kernel, signature=job.kernel.signature | {"x": "*i64"})
    result = replace(site.results[0], job=replace(job, kernel=kernel))
    (proposal,) = narrowed(with_fields(site, results=(result,)))
    assert "tl.maximum(tl.cast(label, tl.int64), -1)" in edited(site, proposal.edits)
