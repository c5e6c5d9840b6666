"""Reports of what the real compilers made."""

import json
import re

import pytest
import yaml
from sample_reports import write_source
from support import ROOT

from tritonpipe.config.load import load_pipeline
from tritonpipe.ir.chip import MAX_PROGRAMS
from tritonpipe.model.result import Report
from tritonpipe.report import page_contents
from tritonpipe.report.formats import render
from tritonpipe.report.line_map import source_lines
from tritonpipe.report.metrics import grid_limit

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
    pairs = zip(text.split("\n"), source_lines(text, kind), strict=True)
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
    assert "not for the page" not in render(report, "html")


def test_the_page_names_the_ir_that_it_has_no_room_for(report, monkeypatch):
    monkeypatch.setattr(page_contents, "MOST_IR_BYTES", 0)
    stages = {stage["name"]: stage for stage in page_data(report)["jobs"][2]["stages"]}
    assert stages["hivm"]["leftOut"] == report.jobs[2].stage("hivm").artifact
    assert stages["hivm"]["memory"]


def test_the_page_draws_the_grid_limit_that_the_rule_applies(report):
    assert [grid_limit(job) for job in report.jobs] == [None, None, MAX_PROGRAMS]


def test_a_baseline_passes_until_a_new_finding_comes(cli, folder):
    def run(*flags):
        common = ("--baseline", folder / "baseline.json")
        return cli("run", folder / "pipeline.yaml", "--fail-on", "warning", *common, *flags)

    assert run("--update-baseline").status == 0
    assert run().status == 0
    baseline = json.loads((folder / "baseline.json").read_text())
    del baseline["findings"][0]
    (folder / "baseline.json").write_text(json.dumps(baseline))
    result = run("--format", "junit")
    assert result.status == 1
    assert result.stdout.count("<failure") == 1


def test_the_hooks_name_real_commands(cli):
    hooks = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    for hook in hooks:
        program, command = hook["entry"].split()
        assert f"Usage: {program} {command}" in cli(command, "--help").stdout
