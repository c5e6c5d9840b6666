"""A wider offset is safe only if nothing else relies on its wrap-around."""

import textwrap
from dataclasses import replace as with_fields

import pytest
from msgspec.structs import replace
from support.fixing import uncompiled_site

from tritonpipe.fixes.rewrites import widening
from tritonpipe.model.finding import Finding

HEAD = """\
@triton.jit
def kernel(x, out, n, seed, BLOCK: tl.constexpr):
    row = tl.program_id(0)
"""
AT = "at = row * n + tl.arange(0, BLOCK)\n"


@pytest.mark.parametrize(
    ("body", "is_safe"),
    [
        (AT + "tl.store(out + at, at % 10, at < n)", True),
        ("tl.store(out + (row * n).to(tl.int64), 1)", True),
        ("p = out + row * n\nfor k in range(n):\n    tl.store(p, 1)\n    p += BLOCK", True),
        (AT + "tl.store(out + at, (at + seed) % 10)", False),
        (AT + "tl.store(out + at, (at + 0x7ED55D16) >> 3)", False),
        ("tl.store(out + row * n + tl.abs(row * 1000003) % 1000, 1)", False),
    ],
)
def test_hash_needs_unsafe(tmp_path, body, is_safe):
    site = uncompiled_site(tmp_path, HEAD + textwrap.indent(body, "    "), n=65536, grid=(40000,))
    place = site.kernel.location
    data = {"operations": [{"file": place.file, "line": 8}]}
    found = Finding(rule="offset-overflow", severity="error", location=place, message="", data=data)
    site = with_fields(site, results=(replace(site.results[0], findings=(found,)),))
    (proposal,) = widening.propose(site)
    assert (not proposal.unsafe) == is_safe
