"""An autotuner is told to restore a tensor, which it cannot do for a None."""

import pytest
from msgspec.structs import replace
from support.fixing import edited, uncompiled_site

from tritonpipe.fixes.analysis.sites import Site
from tritonpipe.fixes.rewrites import restoring
from tritonpipe.model.finding import Finding


@pytest.mark.parametrize(
    ("test", "is_unsafe"), [("n > 3", False), ("HAS_TOTAL", True), ("out is not None", True)]
)
def test_tensor_that_a_caller_may_leave_out_needs_unsafe(tmp_path, test, is_unsafe):
    site = uncompiled_site(
        tmp_path,
        f"""
        @triton.autotune(CONFIGS, ["n"])
        @triton.jit
        def kernel(x, out, n, HAS_TOTAL: tl.constexpr):
            if {test}:
                tl.atomic_add(out, tl.load(x))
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
