"""Only what changed runs again, and nothing is ever served stale."""

import json
import random
import subprocess
import sys
from pathlib import Path

import pytest
from support import TRITONPIPE, ran
from support.project import Project

import tritonpipe

COMPILER_STAGES = ["frontend", "ttir", "ttgir", "llir", "ptx", "cubin", "ttadapter", "hivm"]


@pytest.fixture
def project(project, session):
    """One that has run once."""
    assert project.job(session).status == "ok"
    return project


def compiled(job):
    return {name: reason for name, reason in ran(job).items() if name in COMPILER_STAGES}


def test_an_unchanged_rerun_runs_nothing(project, session):
    assert ran(project.job(session)) == {}


def test_a_ptxas_option_reruns_only_cubin(project, session):
    project.kernel["options"] = {"ptx_options": "-O1"}
    assert compiled(project.job(session)) == {"cubin": "ptx_options changed"}


def test_a_ptxas_option_may_be_set_on_the_stage_or_in_the_environment(project, session):
    project.pipeline["env"] = {"PTXAS_OPTIONS": "-O2"}
    assert compiled(project.job(session)) == {"cubin": "ptx_options changed"}
    project.stages["cubin"] = {"with": {"ptx_options": "-O0"}}
    assert compiled(project.job(session)) == {"cubin": "ptx_options changed"}


def test_num_warps_reruns_from_ttgir(project, session):
    project.kernel["options"] = {"num_warps": 8}
    assert compiled(project.job(session)) == {
        "ttgir": "num_warps changed",
        "llir": "ttgir changed",
        "ptx": "llir changed",
        "cubin": "ptx changed",
    }


def test_a_stage_that_comes_out_the_same_stops_the_rerun(project, session):
    project.kernel["options"] = {"num_stages": 5}
    assert ran(project.job(session)) == {"ttgir": "num_stages changed"}


def test_a_comment_that_moves_no_kernel_line_costs_nothing(project, session):
    project.replace("kernels.py", "import triton\n", "import triton  # a comment\n")
    assert ran(project.job(session)) == {}
    project.replace("kernels.py", "BLOCK)\n", "BLOCK)  # a comment\n")
    assert ran(project.job(session)) == {"frontend": "the source changed"}


def test_an_imported_constant_is_never_stale(project, session):
    project.replace("constants.py", "2.0", "3.0")
    assert "3.000000e+00" in project.job(session).ir("ttir")


def test_a_compiler_variable_reruns_the_compilers(project, session, monkeypatch):
    before = Path(project.job(session).stage("cubin").artifact).read_bytes()
    monkeypatch.setenv("DISABLE_PTXAS_OPT", "1")
    job = project.job(session)
    assert compiled(job)["frontend"] == "DISABLE_PTXAS_OPT changed"
    assert Path(job.stage("cubin").artifact).read_bytes() != before


def test_another_toolchain_reruns_the_compilers(project, session):
    project.pipeline["toolchains"] = ["triton==3.6.0"]
    job = project.job(session)
    assert job.job.toolchain == "triton 3.6.0"
    assert "the toolchain" in compiled(job)["frontend"]


def test_an_edited_pass_reruns_alone(project, session):
    project.replace("loads.py", "here", "this")
    assert ran(project.job(session)) == {"loads": "the pass changed"}
    project.replace("wording.py", "load", "read")
    assert ran(project.job(session)) == {"loads": "the pass changed"}
    project.stages["loads"]["with"] = {"verb": "was"}
    job = project.job(session)
    assert ran(job) == {"loads": "verb changed"}
    assert [finding.message for finding in job.findings] == ["this was a read"]


def test_a_bishengir_flag_reruns_from_hivm(tmp_path, session):
    project = Project(tmp_path, "Ascend910B3")
    project.job(session)
    project.stages["hivm"] = {"with": {"enable-auto-multi-buffer": False}}
    assert compiled(project.job(session)) == {"hivm": "enable-auto-multi-buffer changed"}
    project.kernel["options"] = {"num_warps": 8}
    assert ran(project.job(session)) == {}


def test_equal_work_is_done_once_even_in_flight(tmp_path):
    project = Project(tmp_path)
    project.kernel["matrix"] = {"num_warps": [4, 8], "num_stages": [1, 2, 3]}
    project.kernel["exclude"] = [{"num_warps": 8, "num_stages": [2, 3]}]
    report = tritonpipe.run(project.save(), cache_dir=project.cache, jobs=4)
    runs = [name for job in report.jobs for name in compiled(job)]
    assert [runs.count(name) for name in ("frontend", "ttgir", "llir", "cubin")] == [1, 4, 2, 2]


def test_a_refusal_is_cached(project, session):
    project.kernel["constexprs"]["BLOCK"] = 1000
    assert project.job(session).stage("frontend").reason == "BLOCK changed"
    again = project.job(session).stage("frontend")
    assert (again.status, again.reason) == ("failed", "cached: it was refused before")


def test_until_and_from(project, session):
    job = project.job(session, force=("ttgir",), until=("llir",))
    assert compiled(job) == {"ttgir": "forced by --from", "llir": "forced by --from"}
    assert (job.stage("ptx").status, job.stage("ptx").reason) == ("skipped", "--until llir")
    assert job.stage("loads").status == "cached"


def test_a_dry_run_gives_reasons_and_runs_nothing(project, session):
    project.kernel["options"] = {"num_warps": 2}
    for _ in range(2):
        (job,) = session.dry_run(tritonpipe.load(project.save())).jobs
        stages = [job.stage(name) for name in ("ttir", "ttgir", "llir")]
        assert [(stage.status, stage.reason) for stage in stages] == [
            ("cached", ""),
            ("stale", "num_warps changed"),
            ("stale", "ttgir may change"),
        ]


@pytest.mark.parametrize("how", ["flag", "file"])
def test_ir_edited_by_hand_is_continued_from(how, project, session):
    edited = project.folder / "edited.ttgir"
    edited.write_text(project.job(session).ir("ttgir").replace("2.000000e+00", "5.000000e+00"))
    if how == "file":
        project.kernel["ir"] = {"ttgir": edited.name}
    job = project.job(session, ir={"ttgir": str(edited)} if how == "flag" else {})
    assert list(compiled(job)) == ["ttgir", "llir", "ptx", "cubin"]
    assert "0f40A00000" in job.ir("ptx")


def test_an_unchanged_rerun_starts_and_imports_nothing(project, cli, cache_dir):
    assert cli("run", "pipeline.yaml").status == 0
    script = """
import sys
def refuse(event, arguments):
    assert event not in ("subprocess.Popen", "os.fork"), arguments
sys.addaudithook(refuse)
from tritonpipe.cli import main
try:
    main(sys.argv[1:])
finally:
    print(*sys.modules, file=sys.stderr)
"""
    command = [sys.executable, "-c", script, "run", "pipeline.yaml", "--cache-dir", cache_dir]
    done = subprocess.run(command, cwd=project.folder, capture_output=True, text=True, check=True)
    imported = {name.partition(".")[0] for name in done.stderr.split()}
    assert "tritonpipe" in imported
    assert not imported & {"triton", "iree", "torch", "kernels", "networkx", "rich", "jinja2"}


def test_watch_reruns_on_save_and_outlives_a_mistake(project, cache_dir):
    command = [*TRITONPIPE, "run", "pipeline.yaml", "--watch", "-v", "--cache-dir", cache_dir]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, cwd=project.folder, **pipes) as process:

        def next_report():
            lines = []
            while not (line := process.stdout.readline()).startswith("Watching"):
                assert line, lines
                lines.append(line)
            return "".join(lines)

        try:
            assert "here is a load" in next_report()
            project.replace("pipeline.yaml", "targets", "tragets")
            assert "did you mean 'targets'" in next_report()
            project.replace("pipeline.yaml", "tragets", "targets")
            assert " 0 ran" in next_report()
            project.replace("constants.py", "2.0", "7.0")
            assert "the source changed" in next_report()
        finally:
            process.kill()


def _edit(project, generator):
    def retype(name, *spellings):
        text = (project.folder / name).read_text()
        old = next(spelling for spelling in spellings if spelling in text)
        project.replace(
            name, old, generator.choice([spelling for spelling in spellings if spelling != old])
        )

    def option(name, *values):
        project.kernel.setdefault("options", {})[name] = generator.choice(values)

    edits = [
        lambda: retype("constants.py", "2.0", "3.0", "4.0"),
        lambda: retype("helpers.py", "values *", "values +", "values -"),
        lambda: retype("kernels.py", "scaled\n\n\n\n@", "scaled\n\n\n@"),
        lambda: retype("wording.py", "load", "read"),
        lambda: option("num_warps", 2, 4, 8),
        lambda: option("ptx_options", "-O1", "-O3"),
        lambda: option("enable_fp_fusion", True, False),
        lambda: option("multibuffer", True, False),
        lambda: project.kernel["constexprs"].update(BLOCK=generator.choice([256, 1000, 1024])),
        lambda: project.kernel["signature"].update(x=generator.choice(["*fp16", "*fp32:16"])),
        lambda: project.pipeline.update(env={"DISABLE_LLVM_OPT": generator.choice([0, 1])}),
    ]
    generator.choice(edits)()


def _result(report):
    return [
        (
            job.findings,
            job.metrics,
            {
                stage.name: stage.artifact and Path(stage.artifact).read_bytes()
                for stage in job.stages
            },
        )
        for job in report.jobs
    ]


@pytest.mark.parametrize("seed", [1, 2])
def test_after_any_edits_the_result_equals_a_cold_run(seed, tmp_path, session):
    generator = random.Random(seed)
    project = Project(tmp_path)
    project.pipeline["targets"].append("Ascend910B3")
    for round in range(3):
        for _ in range(4):
            _edit(project, generator)
            warm = project.run(session)
        cold = tritonpipe.run(project.save(), cache_dir=tmp_path / f"cold{round}", jobs=1)
        assert _result(warm) == _result(cold), json.dumps(project.pipeline)
