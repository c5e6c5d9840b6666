"""Stages that are lists of passes, edits to a back end's list, and taps of HIVM."""

from pathlib import Path

import pytest
import yaml
from support import CASES, ROOT, ran

import tritonpipe

MATMUL = {
    "source": str(CASES / "compile/kernels.py"),
    "function": "matmul",
    "signature": {
        **dict.fromkeys("abc", "*fp16:16"),
        "N": "i32:16",
        "K": "i32:16",
        "stride": "i32:1",
    },
    "constexprs": {"BLOCK": 32},
}
BUCKET = {
    "source": str(ROOT / "pipelines/examples/kernels.py"),
    "function": "bucket",
    "signature": {"ids": "*i32:16", "out": "*i32:16"},
    "constexprs": {"BLOCK": 1024},
}
ASCEND = "Ascend910B3"


@pytest.fixture
def run(session, tmp_path):
    def run(stages, target="cuda:80", kernel=BUCKET, until=(), **settings):
        path = tmp_path / "p.yaml"
        text = yaml.safe_dump({"targets": [target], "kernels": [kernel], **settings})
        path.write_text(f"stages:\n  {stages}\n{text}" if stages else text)
        plan = session.plan(tritonpipe.load(path), tritonpipe.Selection(until=until))
        return session.run(plan).jobs[0]

    return run


def text(job, stage):
    assert job.stage(stage).artifact, job.findings
    return Path(job.stage(stage).artifact).read_text()


@pytest.mark.parametrize(
    ("target", "toolchain"),
    [
        ("cuda:90", "triton==3.9.0"),
        ("hip:gfx942", "triton==3.9.0"),
        ("cuda:90", "triton==3.6.0"),
        ("hip:gfx942", "triton==3.6.0"),
        (ASCEND, "triton-ascend==3.2.0"),
    ],
)
def test_pass_by_pass_equals_the_back_ends_own_run(run, target, toolchain):
    """An edit that changes nothing makes a stage run through all of `passes.registry`."""
    anchors = {"ttir": "inline", "ttgir": "tritongpu-coalesce", "llir": "convert-scf-to-cf"}
    if target == ASCEND:
        anchors = {"ttir": "inline", "ttadapter": "triton-to-linalg"}
    edits = [
        f"{anchor}: {{edits: [{{set: {anchors[anchor]}, options: {{}}}}]}}" for anchor in anchors
    ]
    own, replayed = (
        run(stages, target, MATMUL, tuple(anchors), toolchains=[toolchain])
        for stages in ("", "\n  ".join(edits))
    )
    for stage in anchors:
        assert stage in ran(replayed)
        assert text(replayed, stage) == text(own, stage)


def test_a_list_replaces_a_stage(run):
    passes = "convert-triton-to-tritongpu=num-warps=4, -tritongpu-coalesce"
    job = run(f"ttgir: {{passes: [{passes}]}}")
    assert 'ttg.target = "cuda:80"' in text(job, "ttgir")
    assert "ttg.convert_layout" in text(job, "ttgir")
    assert job.status == "ok"


def test_an_edit_reruns_from_its_stage_only(run):
    before = run("")
    after = run("ttgir: {edits: [{skip: tritongpu-coalesce}]}")
    assert "ld.global.v4" in text(before, "ptx")
    assert "ld.global.v4" not in text(after, "ptx")
    assert ran(after)["ttgir"] == "its edits changed"
    assert {"llir", "ptx", "cubin"} <= ran(after).keys()
    assert [after.stage(name).status for name in ("frontend", "ttir")] == ["cached"] * 2


@pytest.mark.parametrize(
    ("edit", "converts"),
    [
        ("{insert: tritongpu-coalesce, before: tritongpu-remove-layout-conversions#1}", False),
        ("{skip: tritongpu-remove-layout-conversions#1}", False),
        ("{skip: tritongpu-remove-layout-conversions}", True),
    ],
)
def test_an_edit_applies_to_one_run_of_a_pass_or_to_all(run, edit, converts):
    job = run(f"ttgir: {{edits: [{edit}]}}", until=("ttgir",))
    assert ("ttg.convert_layout" in text(job, "ttgir")) == converts


@pytest.mark.parametrize(("side", "converts"), [("before", False), ("after", True)])
def test_a_pass_is_inserted_on_the_side_that_is_asked(run, side, converts):
    cleanup = "tritongpu-remove-layout-conversions"
    edits = [
        f"{{skip: {cleanup}}}",
        f"{{insert: {cleanup}, after: tritongpu-coalesce}}",
        "{skip: tritongpu-coalesce}",
        f"{{insert: [cse, tritongpu-coalesce], {side}: {cleanup}}}",
    ]
    job = run(f"ttgir: {{edits: [{', '.join(edits)}]}}", until=("ttgir",))
    assert ("ttg.convert_layout" in text(job, "ttgir")) == converts


def test_an_edit_sets_an_option_in_triton_and_in_ascends_adapter(run):
    edit = "{set: convert-triton-to-tritongpu, options: {num-warps: 2}}"
    assert "warpsPerCTA = [2]" in text(
        run(f"ttgir: {{edits: [{edit}]}}", until=("ttgir",)), "ttgir"
    )
    edit = "{set: triton-to-linalg, options: {named-ops: false}}"
    own, edited = (
        text(run(stages, ASCEND, until=("ttadapter",)), "ttadapter")
        for stages in ("", f"ttadapter: {{edits: [{edit}]}}")
    )
    assert ("linalg.generic" in own, "linalg.generic" in edited) == (False, True)


def test_hivm_is_tapped_after_a_pass_and_taken_on_by_a_list(run):
    tap = "{uses: bishengir.hivm, needs: ttadapter, with: {after: hivm-lower-to-loops#%d}}"
    stages = [
        f"first: {tap % 1}",
        f"second: {tap % 2}",
        f"never: {tap % 9}",
        "lowered: {passes: [convert-scf-to-cf], needs: second}",
    ]
    job = run("\n  ".join(stages), ASCEND, until=("first", "lowered", "never"))
    assert "scf.for" not in text(job, "first")
    assert "scf.for" in text(job, "second")
    assert "cf.cond_br" in text(job, "lowered")
    assert "does not run hivm-lower-to-loops#9" in job.stage("never").failure.message


def test_a_pass_that_fails_is_named_at_the_users_line(run):
    job = run("ttgir: {edits: [{skip: convert-triton-to-tritongpu}]}")
    (finding,) = job.findings
    assert (finding.rule, finding.line) == ("compile-error", 18)
    assert "the pass that failed is tritongpu-coalesce" in finding.help
    assert job.stage("ttgir").files["reproducer"] in finding.help


@pytest.mark.parametrize(
    ("target", "stages", "words"),
    [
        ("cuda:80", "x: {passes: [cse, canonicalise], needs: ttir}", "mean 'canonicalize'"),
        ("cuda:80", "x: {passes: [cse], needs: ptx}", "but 'ptx' makes ptx"),
        ("cuda:80", "x: {passes: [cse], needs: ttir, with: {a: 1}}", "takes its own options"),
        ("cuda:80", "x: {passes: [remove-cast-chains], needs: ttir}", "is a Python pass"),
        ("cuda:80", "ttgir: {edits: [{skip: tritongpu-coalese}]}", "mean 'tritongpu-coalesce'"),
        ("cuda:80", "ttgir: {edits: [{skip: tritongpu-coalesce#2}]}", "runs tritongpu-coalesce 1"),
        ("cuda:80", "ttgir: {edits: [{skip: tritonamdgpu-pipeline}]}", "does not run"),
        ("cuda:80", "ttgir: {edits: [{insert: cse}]}", "this is not an edit"),
        ("cuda:80", "ttgir: {edits: [{skp: cse}]}", "did you mean 'skip'"),
        ("cuda:80", "ttir: {edits: [{set: inline, options: {max-iterations: 1}}]}", "cannot set"),
        ("cuda:80", "ptx: {edits: [{skip: cse}]}", "take edits are ttir, ttgir, llir"),
        (ASCEND, "ttadapter: {edits: [{insert: cse, after: triton-to-linalg}]}", "has no cse"),
        (ASCEND, "hivm: {edits: [{skip: cse}]}", "tap it with"),
        (ASCEND, "hivm: {with: {after: hivm-plan-memry}}", "mean 'hivm-plan-memory'"),
    ],
)
def test_a_mistake_is_refused_at_its_line(run, target, stages, words):
    with pytest.raises(tritonpipe.InputError) as raised:
        run(stages, target)
    assert words in str(raised.value)
    assert raised.value.location.line == 2
