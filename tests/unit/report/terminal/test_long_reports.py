"""The order of a report, what a long one folds, and counts that agree in every format."""

import json
import re
from collections import Counter

import junitparser
import pytest
from msgspec.structs import replace
from support.sample_reports import failed_job, finding, job, stage, write_source

from tritonpipe.config.catalogue import rule_names
from tritonpipe.model.finding import Related
from tritonpipe.model.launch import Launch
from tritonpipe.model.location import Location
from tritonpipe.model.result import Report
from tritonpipe.report.consequences import OF_RULE
from tritonpipe.report.render import render


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_source(tmp_path)


@pytest.fixture
def library(tmp_path, file):
    """Each of 40 kernels has a note, and 20 are padded. The last three are worse off."""
    jobs = []
    for number in range(40):
        path = write_source(tmp_path, name=f"k{number}.py")
        found = [finding(path, 2, rule="grid-occupancy", severity="note", message="idle cores")]
        found += [finding(path, 4, cost=100 - number)] if number < 20 else []
        jobs.append(job(*found, name=f"k{number}"))
    jobs.append(job(finding(file, 6, rule="unlocked-masked-store"), name="racy"))
    jobs.append(job(finding(file, 2, rule="grid-limit", severity="error"), name="huge"))
    return Report((*jobs, failed_job(file, name="broken")))


def titles(text):
    return re.findall(r"^\w+\[(.*?)\]", text, re.MULTILINE)


def test_every_rule_that_finds_a_fault_has_a_consequence():
    no_fault = {"estimate", "occupancy", "remove-cast-chains", "work-counts"}
    assert OF_RULE.keys() == rule_names() - no_fault


def test_findings_are_ordered_by_consequence_whatever_their_cost(file):
    rules = ["ub-overflow", "grid-limit", "out-of-bounds", "budget-exceeded"]
    found = [finding(file, rule=rule, severity="error", cost=n) for n, rule in enumerate(rules)]
    milder = ["inexact-division", "script-stopped", "unaligned-access"]
    found += [finding(file, rule=rule, cost=1000**n) for n, rule in enumerate(milder)]
    assert titles(render(Report((job(*reversed(found)),)), "text")) == rules + milder


def test_slow_findings_are_ordered_by_their_share_of_the_kernels_work(file):
    def launched(line, cost, work):
        result = job(finding(file, line, cost=cost), metrics={"vector_elements": work})
        return replace(result, job=replace(result.job, launches=(Launch(grid=(4,)),)))

    shown = render(Report((launched(4, 1000, 4_000_000), launched(5, 10, 80))), "text")
    assert re.findall(r"--> kernels.py:(\d)", shown) == ["5", "4"]


def test_a_long_report_opens_with_its_kernels_and_folds_the_tail(library):
    shown = render(library, "text")
    assert [" ".join(line.split()) for line in shown.splitlines()[:5]] == [
        "kernel file worst findings",
        "broken kernels.py does not build: compile-error 1 error",
        "huge kernels.py does not launch: grid-limit 1 error",
        "racy kernels.py wrong results: unlocked-masked-store 1 warning",
        "k0 k0.py slow: unaligned-access 1 warning, 1 note",
    ]
    assert "and 8 more (slow: 8)\nNo error or warning in 20 other kernels.\n" in shown
    assert "warning[unaligned-access]: 17 more, at k3.py:4, k4.py:4 and 15 more\n" in shown
    assert "note[grid-occupancy]: 40 notes, at k0.py:2, " in shown
    assert "--all shows 57 folded findings and the table of jobs." in shown
    assert len(shown.splitlines()) < 80


@pytest.mark.parametrize("options", [{"fold": False}, {"verbose": True}])
def test_unfolded_it_has_every_finding_and_job(library, options):
    shown = render(library, "text", **options)
    assert shown.startswith("error[compile-error]")
    assert (len(titles(shown)), shown.count("  Ascend910B3  ")) == (63, 43)


def test_a_finding_that_fails_the_run_keeps_a_line_of_its_own(library):
    assert len(titles(render(library, "text", fail_on="note"))) == 63


def test_counts_agree_in_every_format(file):
    cause = Related(Location(file, 3), "i64 starts here")
    pair = [finding(file, line, cause=cause) for line in (4, 5)]
    note = finding(file, 2, rule="grid-occupancy", severity="note")
    jobs = (job(*pair, note, constexprs={"M": 1}), job(pair[0], constexprs={"M": 2}))
    known = replace(failed_job(file, name="old"), findings=(), known_failure=True)
    report = Report((*jobs, failed_job(file, name="new"), known))

    for format in ("text", "github", "html"):
        closing = "4 jobs, 1 failed, 1 failed (known), 1 error, 2 warnings, 1 note."
        assert closing in render(report, format)
    shown = render(report, "text")
    assert "= 2 warnings with one cause" in shown
    assert re.findall(r"ok +(.*)", shown) == ["2 warnings, 1 note", "1 warning"]
    document = json.loads(render(report, "json"))
    assert [len(one["findings"]) for one in document["jobs"]] == [3, 1, 1, 0]
    totals = {"jobs": 4, "failed": 1, "unfinished": 0, "errors": 1, "warnings": 2, "notes": 1}
    assert document["counts"] == totals | {"unchecked": 0}
    results = json.loads(render(report, "sarif"))["runs"][0]["results"]
    assert Counter(result["level"] for result in results) == {"error": 1, "warning": 2, "note": 1}
    junit = junitparser.JUnitXml.fromstring(render(report, "junit").encode())
    assert (junit.tests, junit.errors) == (4, 1)


def test_no_format_takes_an_interrupted_run_for_a_whole_one():
    report = Report((job(),), unfinished=2)
    assert "1 job, 2 more not finished" in render(report, "text")
    assert json.loads(render(report, "json"))["counts"]["unfinished"] == 2
    assert '"executionSuccessful": false' in render(report, "sarif")
    assert '<error message="2 jobs did not finish"' in render(report, "junit")


def test_a_run_in_which_no_job_could_be_checked_fails_and_says_why():
    refused = job(stages=[stage(status="failed", outcome="not-checked")])
    unchecked = replace(refused, excuse="these compilers cannot check it")
    report, why = Report((unchecked,)), "nothing was checked: these compilers can check no job"
    assert not report.passes(None)
    for format in ("text", "github", "junit"):
        assert why in render(report, format)
    assert json.loads(render(report, "json"))["counts"]["unchecked"] == 1
    mixed = Report((unchecked, job()))
    assert mixed.passes() and "nothing was checked" not in render(mixed, "text")


def test_a_figure_just_over_its_limit_is_not_rounded_down_to_it():
    limit = 192 << 10
    jobs = [job(metrics={"ub_bytes": limit + over, "ub_limit_bytes": limit}) for over in (0, 32)]
    shown = render(Report(tuple(jobs)), "text")
    assert re.findall(r"ok +(.*)", shown) == ["192 KiB", "192 KiB + 32 B"]


def test_a_log_keeps_its_errors_and_loses_the_operations_that_mlir_dumps(file):
    log = (
        "k.py:3:4: error: cannot legalize\n"
        'k.py:3:4: note: see current operation: %7 = "tt.load"(%1)\n'
        "k.py:2:0: note: see current operation: \n"
        '"builtin.module"() ({\n  ^bb0(%arg0: i32):\n    "tt.return"() : () -> ()\n}) : () -> ()\n'
        "LLVM ERROR: gave up\n"
    )
    report = Report((failed_job(file, log=log),))
    said = render(report, "text").partition("the compiler said:")[2].split("\n\n")[0]
    assert " ".join(said.split()) == "k.py:3:4: error: cannot legalize LLVM ERROR: gave up"
    assert "tt.return" in render(report, "text", verbose=True)
