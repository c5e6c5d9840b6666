"""An autotuner is told to restore a tensor, which it cannot do for a None."""

import textwrap

import pytest
from msgspec.structs import replace
from support.fixing import edited, uncompiled_site

from tritonpipe.fixes.analysis.sites import Site
from tritonpipe.fixes.rewrites import restoring
from tritonpipe.model.finding import Finding

ADD = "tl.atomic_add(out, tl.load(x))"


@pytest.mark.parametrize(
    ("body", "is_unsafe"),
    [
        (f"if n > 3: {ADD}", False),
        (f"if tl.program_id(0) >= n: return\n{ADD}", False),
        (f"if HAS_TOTAL: {ADD}", True),
        (f"if out is not None: {ADD}", True),
        (f"if HAS_TOTAL and n > 3: {ADD}", True),
        (f"if not HAS_TOTAL: return\n{ADD}", True),
        (f"for _ in tl.static_range(HAS_TOTAL): {ADD}", True),
        ("count(out, HAS_TOTAL)", True),
    ],
)
def test_tensor_that_a_caller_may_leave_out_needs_unsafe(tmp_path, body, is_unsafe):
    site = uncompiled_site(
        tmp_path,
        f"""
        @triton.autotune(CONFIGS, ["n"])
        @triton.jit
        def kernel(x, out, n, HAS_TOTAL: tl.constexpr):
            {textwrap.indent(body, " " * 12).lstrip()}
        """,
    )
    finding = Finding(
        rule="autotune-side-effect",
        severity="error",
        location=site.kernel.location,
        message="",
        data={"argument": "out"},
    )
    site = Site(site.workspace, (replace(site.results[0], findings=(finding,)),))
    (proposal,) = restoring.propose(site)
    assert 'restore_value=["out"]' in edited(site, proposal.edits)
    assert ("may pass None for `out`" in proposal.unsafe) == is_unsafe
