"""Python passes inside a back end's own list, and on the command line."""

from pathlib import Path

import pytest
from support import ROOT, ran, write

import tritonpipe

ASCEND = "Ascend910B3"
KERNELS = ROOT / "pipelines/examples/tour.yaml"
REWRITE = """
    from dataclasses import dataclass

    from tritonpipe.analysis import Pass
    from tritonpipe.ir import mlir


    @dataclass(frozen=True)
    class Swap(Pass):
        name = "swap"
        reads = "ttir|ttgir"
        rewrites = True
        old: str = "nothing"
        new: str = "arith.xori"

        def run(self, unit):
            for op in unit.module.walk(self.old):
                place = {"loc": op.location, "ip": mlir.InsertionPoint(op)}
                made = mlir.Operation.create(self.new, [op.result.type], op.operands, **place)
                op.result.replace_all_uses_with(made.result)
                op.erase()
"""


@pytest.fixture(autouse=True)
def swap(tmp_path):
    write(tmp_path / "swap.py", REWRITE)


@pytest.fixture
def run(session, tmp_path):
    def run(stages, target="cuda:80", until=()):
        lines = f"extends: {KERNELS}\ntargets: [{target}]\nstages:\n  {stages or '{}'}\n"
        pipeline = tritonpipe.load(write(tmp_path / "p.yaml", lines))
        selection = tritonpipe.Selection(kernels=("bucket",), until=until)
        return session.run(session.plan(pipeline, selection)).jobs[0]

    return run


def edits(anchors, inserted="./swap.py"):
    return "\n  ".join(
        f"{stage}: {{edits: [{{insert: {inserted}, after: {anchor}}}]}}"
        for stage, anchor in anchors.items()
    )


@pytest.mark.parametrize(
    ("target", "last", "anchors"),
    [
        ("cuda:80", "ptx", {"ttgir": "tritongpu-coalesce", "llir": "convert-scf-to-cf#1"}),
        ("hip:gfx942", "amdgcn", {"ttgir": "tritongpu-coalesce", "llir": "cse#1"}),
        (ASCEND, "ttadapter", {"ttir": "inline", "ttadapter": "triton-to-annotation"}),
    ],
)
def test_rewrites_that_change_nothing_leave_the_compilers_own_output(run, target, last, anchors):
    own = run("", target, until=(last,))
    split = run(edits(anchors, "[./swap.py, ./swap.py]"), target, until=(last,))
    assert split.ir(last) == own.ir(last)
    assert split.metrics == own.metrics


def test_the_rest_of_the_list_runs_on_the_rewrite_and_the_start_is_kept(run):
    anchors = {"ttgir": "convert-triton-to-tritongpu"}
    run(edits(anchors), until=("ttgir",))
    job = run(edits(anchors, "./swap.py=old=arith.remsi"), until=("ttgir",))
    assert [name for name in ran(job) if name.startswith("ttgir")] == ["ttgir:swap", "ttgir"]
    before, after = job.ir("ttgir:before-swap"), job.ir("ttgir")
    assert ("arith.remsi" in before, "sizePerThread = [4]" in before) == (True, False)
    assert ("arith.xori" in after, "sizePerThread = [4]" in after) == (True, True)

    broken = run(edits(anchors, "./swap.py=old=arith.remsi new=arith.addf"), until=("ttgir",))
    assert "rejects the IR that a Python pass made" in broken.stage("ttgir").failure.message


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        ("ttgir: {edits: [{insert: ./swap.py, after: canonicalize}]}", "name one run"),
        ("ttgir: {edits: [{insert: ./absent.py, after: cse#1}]}", "absent.py"),
        ("ttgir: {edits: [{insert: ./swap.py=odl=1, after: cse#1}]}", "did you mean 'old'"),
        ("ttir: {edits: [{insert: no-tensor-cores, after: inline}]}", "there is only frontend or"),
    ],
)
def test_bad_edits(warm_cli, edit, words):
    write(Path("p.yaml"), f"extends: {KERNELS}\ntargets: [cuda:80]\nstages:\n  {edit}\n")
    done = warm_cli("run", "p.yaml")
    assert (done.status, "p.yaml:4" in done.stderr, words in done.stderr) == (2, True, True)


def test_a_flag_puts_a_rewrite_in_front_of_the_next_stage(warm_cli):
    job = (KERNELS, "-k", "bucket", "-t", "cuda:80", "--stage", "ttgir")
    shown = warm_cli("show", *job, "--load-pass-plugin", "swap.py=old=arith.remsi").stdout
    assert ("arith.xori" in shown, "arith.remsi" in shown) == (True, False)
    Path("swap.py").write_text(Path("swap.py").read_text().replace("ttir|ttgir", "text"))
    refused = warm_cli("show", *job, "--load-pass-plugin", "swap.py")
    assert "swap is not a pass for any of these targets: it reads text" in refused.stderr
