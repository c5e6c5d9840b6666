"""Scripts that use `torch.compile`. `benchmarks/inductor` compares their kernels with a GPU's."""

from pathlib import Path

import pytest
from support import CASES, run_cli, write

import tritonpipe
from tritonpipe.sources import captured

SCRIPT = CASES / "current" / "compiled_model.py"
TEXT = SCRIPT.read_text()
FORWARD, BACKWARD, OWN, PERMUTED = range(4)


def line_of(words):
    return TEXT[: TEXT.rindex(words)].count("\n") + 1


def jobs_of(report, position):
    name = list(dict.fromkeys(job.name for job in report.jobs))[position]
    return [job for job in report.jobs if job.name == name]


@pytest.fixture(scope="module")
def report(session):
    return session.run(tritonpipe.pipeline([SCRIPT], "cuda:90"))


def test_forward_and_backward_are_compiled_with_each_of_inductors_configs(report):
    assert "slice_backward" in jobs_of(report, BACKWARD)[0].name
    assert all(job.ir("cubin").startswith("\x7fELF") for job in report.jobs)
    backward = [result.job for result in jobs_of(report, BACKWARD)]
    assert {(job.config["XBLOCK"], job.grid[0]) for job in backward} == {(512, 2048), (1024, 1024)}
    assert len({job.kernel.autotune_groups for job in backward} - {()}) == 1


def test_a_graph_is_compiled_once_and_its_launches_are_counted(report):
    (launch,) = jobs_of(report, FORWARD)[0].job.launches
    assert (launch.count, launch.site.line) == (3, line_of("y = model(x)"))
    assert {tensor.shape for tensor in launch.tensors.values()} == {(1 << 20,), (1 << 14,)}


def test_a_finding_leads_to_the_generated_line_and_to_the_model(report):
    (finding,) = jobs_of(report, FORWARD)[0].findings
    assert finding.rule == "discrete-access"
    assert "64*x0" in Path(finding.file).read_text().splitlines()[finding.line - 1]
    places = [(related.location.file, related.location.line) for related in finding.related]
    assert (str(SCRIPT), line_of("x[::64].sin()")) in places
    assert "on the model's lines" in finding.help


def test_inductors_addresses_are_trusted_and_a_comment_in_the_model_silences(report):
    assert [job.findings for job in jobs_of(report, PERMUTED)] == [(), ()]


def test_a_capture_keeps_the_models_lines(session, report, tmp_path):
    kernels = [result.job.kernel for result in report.jobs]
    again = session.run(tritonpipe.load(captured.save({"cuda:90": kernels}, tmp_path)))
    assert [job.findings for job in again.jobs] == [job.findings for job in report.jobs]


def test_templates_and_both_branches_are_captured(session):
    script = CASES / "current" / "compiled_templates.py"
    (loaded,) = session.load(tritonpipe.pipeline([script], "cuda:90")).values()
    (note,) = loaded.notes
    assert "fused epilogues" in note.message
    rivals = [kernel for kernel in loaded.kernels if kernel.name == "triton_mm"]
    (group,) = {kernel.autotune_groups for kernel in rivals}
    assert group
    assert len(rivals) > 1
    names = " ".join(kernel.name for kernel in loaded.kernels)
    assert all(part in names for part in ("tem_fused_flex_attention_backward", "acos", "asin"))


def test_a_users_kernel_is_reported_in_its_own_file(report):
    (job,) = jobs_of(report, OWN)
    (error,) = (finding for finding in job.findings if finding.rule == "out-of-bounds")
    assert (error.file, error.line) == (str(SCRIPT), line_of("x + index + 1"))
    assert job.job.config["num_warps"] == 2


def test_a_function_that_cannot_be_compiled_is_named(report):
    (note,) = report.notes
    assert (note.rule, note.severity, note.line) == ("not-checked", "warning", line_of("refused(x"))
    assert note.details == ("ZeroDivisionError: division by zero",)


def test_a_model_is_cached_in_another_checkout_until_a_setting_changes(tmp_path, cache_dir):
    def written(job, **env):
        """The copy's name is a hash of the time at which the script ran."""
        arguments = ("check", "model.py", "-t", "cuda:90", "--base-dir", ".", "--until", "ttir")
        folder, env = tmp_path / job / "project", env | {"JOB": job}
        done = run_cli(*arguments, "--format", "json", cwd=folder, cache=cache_dir, env=env)
        assert done.report["jobs"]
        (note,) = done.report["notes"]
        return note["data"]["files"][0]["copy"]

    model = """
        import pathlib, time, torch
        pathlib.Path("time.txt").write_text(str(time.time_ns()))
        torch.compile(lambda x: x.sin())(torch.ones(8, device="cuda"))
    """
    write(tmp_path / "1/project/model.py", model)
    first = written("1")
    (tmp_path / "1").rename(tmp_path / "2")
    assert written("2") == first
    assert written("2", TORCHINDUCTOR_UNIQUE_KERNEL_NAMES="0") != first


def test_for_an_npu_it_runs_eagerly_and_says_so(session, tmp_path):
    script = write(
        tmp_path / "model.py",
        "import torch\nif torch.compile(lambda x: x + 1)(torch.ones(1).npu()) != 2: exit(1)",
    )
    notes = session.run(tritonpipe.pipeline([script], "Ascend910B3")).notes
    assert {note.rule for note in notes} == {"no-launches", "stood-in"}
    assert any("it ran eagerly, since only torch_npu" in note.message for note in notes)
