"""TorchInductor's files as sources. The cases have their shape, and none is executed."""

import ast
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import CASES, found, write

import tritonpipe
from tritonpipe.sources.inductor_file import is_inductors, plain, read_kernels

FOLDER = CASES / "inductor"
OUTPUT_CODE = FOLDER / "output_code.py"
TEXT = OUTPUT_CODE.read_text()
# Loading this much does not import torch, which takes seconds.
FIRST_KERNEL = TEXT[: TEXT.index("triton_red_largest_1")]


def line_of(words):
    return TEXT[: TEXT.index(words)].count("\n") + 1


def by_name(jobs):
    return {job.name: job for job in jobs}


def blocks_and_warps(job):
    return {
        name: value for name, value in job.config.items() if "BLOCK" in name or name == "num_warps"
    }


def planned(session, tmp_path, entry):
    pipeline = write(tmp_path / "p.yaml", f"targets: [cuda:90]\nkernels:\n  - {{{entry}}}")
    return [planned.job for planned in session.plan(tritonpipe.load(pipeline)).jobs]


@pytest.fixture(scope="module")
def report(session):
    return session.run(tritonpipe.pipeline([FOLDER], "cuda:90"))


def test_every_kernel_of_a_folder_reaches_a_cubin(report):
    assert [job.name for job in report.jobs] == [
        *("triton_poi_zero_0", "triton_per_sum_1"),
        *("triton_poi_scale_0", "triton_red_largest_1", "triton_tem_fill_2"),
        *("own_kernel_3", "own_kernel_3"),
    ]
    assert all(job.ir("cubin").startswith("\x7fELF") for job in report.jobs)
    assert not report.notes


def test_findings_point_at_lines_of_the_file(report):
    job = by_name(report.jobs)["triton_poi_scale_0"]
    assert {finding.file for finding in job.findings} == {str(OUTPUT_CODE)}
    assert found(job) == {
        ("assumed-config", line_of("def triton_poi_scale_0")),
        ("cast-chain", line_of("ks0.to(tl.float64)")),
        ("unintended-fp64", line_of("libdevice.floor")),
    }
    (chain,) = (finding for finding in job.findings if finding.rule == "cast-chain")
    assert (chain.data["exact"], chain.data["exact_bits"]) == (False, 53)


def test_types_hints_and_options_come_from_the_file(report):
    jobs = {name: job.job for name, job in by_name(report.jobs).items()}
    scale, zero, total = (
        jobs[f"triton_{suffix}"] for suffix in ("poi_scale_0", "poi_zero_0", "per_sum_1")
    )
    assert list(scale.kernel.signature.values()) == ["*fp32:16", "*fp32:16", "i64", "i32:16"]
    assert zero.kernel.signature == {"out_ptr0": "*fp32:16", "ynumel": "i32", "xnumel": "i32:16"}
    assert total.kernel.signature == {"in_out_ptr0": "*fp32:16", "rnumel": "i32:16"}
    assert total.constexprs["xnumel"] == 1
    assert (scale.options["debug"], scale.options["enable_reflect_ftz"]) == (True, False)


def test_blocks_follow_size_hints_and_the_report_says_so(report):
    assumed = {
        job.name: finding.data["assumed"]
        for job in report.jobs
        for finding in job.findings
        if finding.rule == "assumed-config"
    }
    assert assumed == {
        "triton_poi_zero_0": {"YBLOCK": 8, "XBLOCK": 32, "num_warps": 4},
        "triton_per_sum_1": {"XBLOCK": 1, "num_warps": 2},
        "triton_poi_scale_0": {"XBLOCK": 64, "num_warps": 1},
        "triton_red_largest_1": {"XBLOCK": 1, "R0_BLOCK": 2048, "num_warps": 16},
    }
    assert all(
        blocks_and_warps(by_name(report.jobs)[name]) == value for name, value in assumed.items()
    )


def test_configs_that_the_file_states_are_used(report):
    assert [blocks_and_warps(job) for job in report.jobs[-3:]] == [
        {"num_warps": 2},
        {"BLOCK": 128, "num_warps": 1},
        {"BLOCK": 256, "num_warps": 2},
    ]


def test_static_shapes_give_a_grid(report):
    grids = {job.name: job.job.grid for job in report.jobs if job.job.grid}
    assert grids == {
        "triton_poi_zero_0": (128, 1),
        "triton_red_largest_1": (96,),
        "triton_tem_fill_2": (7, 1, 1),
    }


def test_a_flag_sets_what_would_be_assumed(cli, tmp_path):
    settings = ("--set", "XBLOCK=32", "--set", "num_warps=2")
    chosen = ("-t", "hip:gfx942", "-j1", "--format", "json")
    (job,) = cli("check", write(tmp_path / "a.py", FIRST_KERNEL), *settings, *chosen).jobs
    assert (job["status"], job["config"]["XBLOCK"], job["config"]["num_warps"]) == ("ok", 32, 2)
    assert {finding["rule"] for finding in job["findings"]} == {"cast-chain", "unintended-fp64"}


def test_a_pipeline_file_sweeps_one_kernel(session, tmp_path):
    entry = f"source: {OUTPUT_CODE}, function: triton_red_largest_1, matrix: {{XBLOCK: [2, 4]}}"
    jobs = planned(session, tmp_path, entry)
    assert [(job.constexprs["XBLOCK"], job.grid) for job in jobs] == [(2, (48,)), (4, (24,))]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("function: triton_poi_scale", "did you mean 'triton_poi_scale_0'"),
        ("constexprs: {XBLOK: 8}", "did you mean 'XBLOCK'"),
        ("matrix: {XBLOK: [8]}", "did you mean 'XBLOCK'"),
    ],
)
def test_a_misspelled_name_is_refused(session, tmp_path, settings, words):
    with pytest.raises(tritonpipe.InputError, match=words) as raised:
        planned(session, tmp_path, f"source: {OUTPUT_CODE}, {settings}")
    assert raised.value.location.line == 3


def test_it_compiles_for_ascend(session):
    pipeline = tritonpipe.pipeline([FOLDER / "older_output_code.py"], "Ascend910B3")
    assert [job.metrics["ub_bytes"] > 0 for job in session.run(pipeline).jobs] == [True, True]


def test_without_torch_only_kernels_that_call_its_helpers_are_left_out(session, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    plan = session.plan(tritonpipe.pipeline([OUTPUT_CODE], "cuda:90"))
    names = {planned.job.name for planned in plan.jobs}
    assert names == {"triton_poi_scale_0", "triton_tem_fill_2", "own_kernel_3"}
    (note,) = plan.notes
    assert (note.rule, note.line) == ("not-checked", line_of("def triton_red_largest_1"))
    assert "install torch" in note.help


def test_a_kernel_of_inductors_cache_is_read_alone(tmp_path):
    path = write(tmp_path / "cabc123.py", TEXT.split("'''")[1])
    assert is_inductors(path)
    assert [(kernel.name, kernel.heuristic) for kernel in read_kernels(path)] == [
        ("triton_poi_scale_0", "pointwise")
    ]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_no_way_of_saving_the_file_gets_it_executed(tmp_path, newline):
    path = tmp_path / "output_code.py"
    for text in (TEXT, FIRST_KERNEL[FIRST_KERNEL.index("triton_poi") :].replace("@triton_h", "@h")):
        path.write_text(text, "utf-8-sig", newline=newline)
        assert is_inductors(path)


def test_a_file_saved_on_windows_gives_the_same_findings(session, report, tmp_path):
    path = tmp_path / "模型 é" / "output_code.py"
    path.parent.mkdir()
    path.write_text(
        FIRST_KERNEL.replace("there is no GPU", "没有 GPU"), "utf-8-sig", newline="\r\n"
    )
    selection = tritonpipe.Selection(until=("ttir",))
    (job,) = session.run(session.plan(tritonpipe.pipeline([path], "cuda:90"), selection)).jobs
    assert found(job) == found(by_name(report.jobs)[job.name])


@pytest.mark.parametrize(
    ("old", "new", "words", "at"),
    [
        ("tmp1 = (ks0", "tmp1 = = (ks0", "not valid Python", "tmp1 = (ks0"),
        ("'signature'", "'types'", "has no 'signature'", "def triton_poi_scale_0"),
    ],
)
def test_a_damaged_file_is_refused_at_its_line(session, tmp_path, old, new, words, at):
    path = write(tmp_path / "output_code.py", FIRST_KERNEL.replace(old, new))
    with pytest.raises(tritonpipe.InputError, match=words) as raised:
        session.plan(tritonpipe.pipeline([path], "cuda:90"))
    assert raised.value.location.line == line_of(at)


def test_a_file_with_no_triton_kernel_says_so(session, tmp_path):
    path = write(tmp_path / "output_code.py", "async_compile = AsyncCompile()\n")
    (note,) = session.plan(tritonpipe.pipeline([path], "cuda:90")).notes
    assert "no Triton kernel" in note.message


@given(
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.text(),
        lambda inner: st.lists(inner).map(tuple) | st.dictionaries(st.text(), inner),
        max_leaves=10,
    )
)
def test_a_decorators_data_is_read_as_it_was_printed(value):
    assert plain(ast.parse(repr(value), mode="eval").body) == value
