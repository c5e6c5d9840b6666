"""Gluon kernels, which go from the frontend straight to ttgir."""

from support import CASES, write

import tritonpipe

SCRIPT = CASES / "current" / "gluon_copy.py"
PIPELINE = f"""
targets: [hip:gfx942]
rules: {{select: [write-race]}}
kernels:
  - source: {SCRIPT}
    function: gather
    signature: {{x: "*fp32:16", out: "*fp32:16"}}
    constexprs: {{STRIDE: 1}}
    matrix:
      LAYOUT:
        - layout: gl.BlockedLayout([1], [64], [4], order=[0])
        - layout: Blocked([1])
        - layout: BlockedLayout([1], [32], [4], [0])
        - BlockedLayout([1], [64], [4], [0])
"""


def test_launches_are_compiled_and_analysed_and_the_rules_left_out_are_named(session):
    report = session.run(tritonpipe.pipeline([SCRIPT], "cuda:90"))
    assert not report.notes
    contiguous, strided = report.jobs
    assert "ld.global" in contiguous.ir("ptx")
    assert contiguous.stage("ttir").status == "skipped"
    assert [finding.rule for finding in strided.findings] == ["not-checked", "discrete-access"]
    (note,) = contiguous.findings
    assert {"out-of-bounds", "not-pipelined"} <= set(note.data["skipped_rules"])


def test_a_layout_across_the_rows_is_blamed_and_its_help_works(session, tmp_path):
    kernel = """
        from triton.experimental import gluon
        from triton.experimental.gluon import language as gl
        from triton import MockTensor

        @gluon.jit
        def clear(x, L: gl.constexpr):
            rows = gl.arange(0, 64, layout=gl.SliceLayout(1, L))[:, None]
            gl.store(x + rows * 64 + gl.arange(0, 64, layout=gl.SliceLayout(0, L))[None, :], 0.0)

        clear[(1,)](MockTensor(gl.float32), gl.BlockedLayout([1, 1], [32, 1], [1, 4], [0, 1]))
        clear[(1,)](MockTensor(gl.float32), gl.BlockedLayout([1, 1], [1, 32], [4, 1], [1, 0]))
    """
    pipeline = tritonpipe.pipeline([write(tmp_path / "s.py", kernel)], "cuda:90")
    plan = session.plan(pipeline, tritonpipe.Selection(until=("discrete-access",)))
    across, along = ([one.help for one in job.findings] for job in session.run(plan).jobs)
    assert "`order` starts with 1" in str(across)
    assert not any(along)


def test_a_pipeline_names_layouts_and_a_selected_rule_does_not_pass_in_silence(session, tmp_path):
    report = session.run(tritonpipe.load(write(tmp_path / "p.yaml", PIPELINE)))
    (right,), (misspelt,), (narrow,), (bare,) = (job.findings for job in report.jobs)
    assert right.message == "Gluon has no ttir, so these rules did not run: write-race"
    assert misspelt.message == "frontend: 'Blocked([1])' is no layout: Gluon has no Blocked"
    assert (misspelt.file, misspelt.line) == (str(tmp_path / "p.yaml"), 9)
    assert narrow.message.startswith("frontend: Layout has 32 threads per warp")
    assert "gl.arange" in SCRIPT.read_text().splitlines()[narrow.line - 1]
    assert "{layout: " in bare.help
