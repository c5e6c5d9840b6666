"""The compiler and Triton's interpreter accept correct rewrites and reject wrong ones."""

import pytest
from msgspec.structs import replace
from support.fixing import copied, runner_of

from tritonpipe.fixes.analysis.independence import independent
from tritonpipe.fixes.analysis.sites import Site
from tritonpipe.fixes.edits.source import Edit, Unfixable
from tritonpipe.fixes.edits.workspace import Workspace
from tritonpipe.fixes.proof import interpreter
from tritonpipe.fixes.proof.proposal import Proposal
from tritonpipe.fixes.repair import Repair
from tritonpipe.fixes.rewrites import integers
from tritonpipe.fixes.rewrites.tiling import tile
from tritonpipe.model.result import JobResult

STYLES = """tutorial advanced_pointers with_helper in_place range_in_helper grid_stride clipped_end
    hinted all_in_helper conditional_update"""


@pytest.fixture(scope="module")
def sites(session, tmp_path_factory):
    """The element-wise kernels with blocks of 64, loaded but not compiled."""
    pipeline, workspace = copied("fix/tiled.yaml", tmp_path_factory.mktemp("proof")), Workspace()
    jobs = (planned.job for planned in runner_of(session, pipeline).plan(workspace).jobs)
    small = (replace(job, constexprs=job.constexprs | {"BLOCK": 64}) for job in jobs)
    return {
        job.name: Site(workspace, (JobResult(job=job, stages=(), findings=(), metrics={}),))
        for job in small
    }


def tiled(site):
    return tile(site.function, independent(site, "BLOCK"), "BLOCK", 16)


@pytest.mark.parametrize("style", STYLES.split())
def test_tiling_passes_and_fails_without_its_offset(session, sites, style):
    site = sites[style]
    interpreter.compare(session, site, Proposal("", tiled(site), site.jobs))
    wrong = [edit._replace(text=edit.text.replace("sub_start + ", "")) for edit in tiled(site)]
    with pytest.raises(Unfixable, match=r"differs in Triton's interpreter: out\["):
        interpreter.compare(session, site, Proposal("", wrong, site.jobs))


@pytest.mark.parametrize(
    ("right", "wrong", "reason"),
    [
        ("offsets < n", "offsets <= n", r"out\[19\] is .*, where the original gives 1466"),
        ("x + offsets,", "x + offsets + 2**30,", "it reaches outside its buffers"),
    ],
)
def test_stray_access_is_seen(session, sites, right, wrong, reason):
    site = sites["tutorial"]
    source = site.function.source
    start = source.text.index(right)
    edit = Edit(source.path, start, start + len(right), wrong)
    with pytest.raises(Unfixable, match=reason):
        interpreter.compare(session, site, Proposal("", [edit], site.jobs))


@pytest.mark.parametrize(
    ("operator", "operand", "reason"),
    [
        ("&", "3", "the rewrite differs in Triton's interpreter"),
        ("%", "(4 + 4)", "the compiler still reports it"),
        ("&", "7.0", "the change would cause compile-error"),
    ],
)
def test_wrong_rewrite_is_never_offered(session, tmp_path, monkeypatch, operator, operand, reason):
    edits = integers._Division._edits
    monkeypatch.setattr(
        integers._Division, "_edits", lambda division, *_: edits(division, operator, operand)
    )
    runner = runner_of(session, copied("fix/rewrites.yaml", tmp_path), kernels=("lane_parity",))
    fixes = Repair(runner, unsafe=True).run(migrate=False)
    assert fixes.diff == ""
    assert fixes.remaining[0].reason.startswith(reason)
