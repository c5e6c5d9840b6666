"""Reports of what the real compilers made."""

import json
import os
import re
import subprocess

import pytest
import yaml
from support import ROOT, TRITONPIPE, write
from support.loading import FILL
from support.sample_reports import write_source

from tritonpipe.backends import syntax_of
from tritonpipe.config.load import load_pipeline
from tritonpipe.ir.ascend import MAX_PROGRAMS
from tritonpipe.model.result import Report
from tritonpipe.report.html import contents
from tritonpipe.report.line_map import source_lines
from tritonpipe.report.render import render

KERNELS = """\
import triton
import triton.language as tl

TOKEN = "not for the page"

@triton.jit
def total(a):
    return tl.sum(a, 0)

@triton.jit
def fold(x, out, n, B: tl.constexpr):
    i = tl.arange(0, B)
    a = tl.load(
        x + i * 4,
        mask=i < n,
    )
    for j in range(n):
        a = a * a + j
    tl.store(out, total(a))
"""
SUM, LOAD, LOOP, STORE = 8, 13, 17, 19

PIPELINE = """\
version: 1
targets: [cuda:90, hip:gfx942, Ascend910B3]
kernels:
  - source: kernels.py
    function: fold
    signature: {x: "*fp32:16", out: "*fp32:16", n: i32}
    constexprs: {B: 512}
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports") / "my kérnels 核"
    write_source(folder, KERNELS)
    write_source(folder, PIPELINE, "pipeline.yaml")
    return folder


@pytest.fixture(scope="module")
def report(folder, session):
    return session.run(load_pipeline(folder / "pipeline.yaml"))


@pytest.mark.parametrize(
    ("job", "kind", "instruction", "line"),
    [
        (0, "ttir", r"tt\.load", LOAD),
        (0, "ttir", r"scf\.for", LOOP),
        (0, "ttgir", r'"?tt\.reduce"?\(', SUM),
        (0, "llir", r"ld\.global", LOAD),
        (0, "llir", r"call .*shfl\.sync", SUM),
        (0, "ptx", r"st\.global", STORE),
        (0, "ptx", r"shfl\.sync", SUM),
        (1, "amdgcn", r"_store_dword", STORE),
        (1, "amdgcn", r"v_add_f32_dpp|v_mov_b32_dpp", SUM),
        (2, "ttadapter", r"linalg\.reduce", SUM),
        (2, "hivm", r"scf\.for", LOOP),
    ],
)
def test_ir_lines_lead_to_the_users_line(report, folder, job, kind, instruction, line):
    text = report.jobs[job].ir(kind)
    pairs = zip(text.split("\n"), source_lines(text, syntax_of(kind)), strict=True)
    found = {(at.file, at.line) for code, at in pairs if re.search(instruction, code) and at}
    assert found == {(str(folder / "kernels.py"), line)}


def test_the_caret_finds_a_call_of_several_lines_under_every_compiler(report):
    for job in report.jobs:
        shown = render(Report((job,)), "text")
        assert "13 |     a = tl.load(\n   |         ^^^^^^^" in shown


def page_data(report):
    return json.loads(re.search(r'application/json">(.*)</script>', render(report, "html"))[1])


def test_the_page_holds_equal_ir_once_and_only_the_kernels_source(report):
    once, twice = page_data(report), page_data(Report(report.jobs * 2))
    assert twice["listings"] == once["listings"]
    assert [excerpt["start"] for excerpt in once["excerpts"]] == [10, 6]
    assert ["keyword", "def"] in once["excerpts"][0]["lines"][1]
    assert "not for the page" not in render(report, "html")


def test_the_page_names_the_ir_that_it_has_no_room_for(report, monkeypatch):
    monkeypatch.setattr(contents, "MOST_IR_BYTES", 0)
    stages = {stage["name"]: stage for stage in page_data(report)["jobs"][2]["stages"]}
    assert stages["hivm"]["leftOut"] == report.jobs[2].stage("hivm").artifact
    assert stages["hivm"]["memory"]


def test_the_page_draws_the_grid_limit_that_the_rule_applies(report):
    limits = [job["limits"]["programs"] for job in page_data(report)["jobs"]]
    assert limits == [None, None, MAX_PROGRAMS]


def test_a_baseline_passes_moved_lines_and_fails_a_new_finding(cli, tmp_path):
    def run(*flags):
        return cli("run", "p.yaml", "-t", "cuda:90", "--baseline", "b.json", "-j1", *flags)

    write_source(tmp_path, KERNELS)
    write_source(tmp_path, PIPELINE + "fail-on: warning\n", "p.yaml")
    assert run("--update-baseline").status == 0
    moved = KERNELS.replace("    i = ", "\n    # Moves the load.\n    i = ")
    write_source(tmp_path, moved + "    tl.store(out + i * 8, a)\n")
    result = run("--format", "json")
    assert (result.status, result.report["known"]) == (1, 1)
    assert [finding["line"] for finding in result.jobs[0]["findings"]] == [STORE + 3]


def test_budgets_pass_todays_figures_and_fail_any_more(report, folder, session):
    metrics = ("registers", "shared_bytes", "ub_bytes")
    used = {name: max(job.metrics.get(name, 0) for job in report.jobs) for name in metrics}

    def run(margin):
        budgets = json.dumps({name: figure + margin for name, figure in used.items()})
        file = write_source(folder, f"{PIPELINE}budgets: {budgets}\n", "budgets.yaml")
        return session.run(load_pipeline(file))

    assert run(0).passes()
    over = run(-1)
    errors = [finding for finding in over.findings if finding.severity == "error"]
    assert not over.passes()
    assert {name: value["used"] for error in errors for name, value in error.data.items()} == used


def test_any_command_names_a_full_disk():
    with open("/dev/full", "w") as full:
        done = subprocess.run([*TRITONPIPE, "schema"], stdout=full, stderr=subprocess.PIPE)
    assert done.stderr == b"error: cannot write the output: No space left on device\n"
    assert done.returncode == 2


@pytest.mark.parametrize(
    ("redirection", "status", "complaint"),
    [
        ("| head -c 1", 141, ""),
        (">&- 2>&-", 0, ""),
        ("> /dev/full", 2, "error: cannot write the report: No space left on device\n"),
    ],
)
def test_output_that_cannot_be_written(report, folder, cache_dir, redirection, status, complaint):
    """The page is larger than a pipe holds, so the reader leaves in the middle of it."""
    command = [*TRITONPIPE, "run", "pipeline.yaml", "--format", "html", "--cache-dir", cache_dir]
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", f'"$@" {redirection}', "-", *command],
        cwd=folder,
        env=os.environ | {"PYTHONUNBUFFERED": "1"},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (status, complaint)


def test_a_kernels_name_cannot_leave_the_output_folder(cli, report, folder, tmp_path):
    name = "../../$(touch x); `y`"
    file = write_source(folder, f"{PIPELINE}    name: {json.dumps(name)}\n", "named.yaml")
    (job,) = cli("run", file, "-t", "cuda:90", "--out", "a/b", "--format", "json").jobs
    artifacts = {stage["name"]: stage["artifact"] for stage in job["stages"]}
    assert job["name"] == name
    assert artifacts["ptx"] == str(tmp_path / "a/b/touch-x-y/cuda-90/touch-x-y.ptx")
    assert all(tmp_path / "a/b" in path.parents for path in tmp_path.rglob("*") if path.is_file())


def test_the_hooks_name_real_commands(cli):
    hooks = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    for hook in hooks:
        program, command = hook["entry"].split()
        assert f"Usage: {program} {command}" in cli(command, "--help").stdout


@pytest.mark.parametrize("format", ["text", "json", "sarif", "junit"])
def test_no_text_of_a_compiler_or_a_script_is_a_ci_command(format, tmp_path, cli):
    code = r"""
        import sys
        SAID = "no\n::error::one\n \u00a0::stop-commands::x\r::add-mask::y ##[error]z ##vso[task.a]"

        @triton.jit
        def refuses(SAID: tl.constexpr):
            tl.static_assert(False, SAID)

        refuses[(1,)](SAID)
        print(SAID, file=sys.stderr)
        sys.exit(1)
    """
    path = write(tmp_path / "s.py", FILL, code)
    printed = cli("check", path, "-t", "cuda:90", "--format", format).stdout
    assert "error::one" in printed
    assert not re.search(r"(?m)^\s*::|\r|##\w*\[", printed)
