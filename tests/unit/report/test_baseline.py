import json

import pytest
from support.sample_reports import SOURCE, failed_job, finding, job, write_source

from tritonpipe.model.errors import InputError
from tritonpipe.model.result import Report
from tritonpipe.report.baseline import save, without_known
from tritonpipe.report.render import render


@pytest.fixture
def baseline(tmp_path):
    return tmp_path / "project" / "baseline.json"


@pytest.fixture
def file(baseline):
    file = write_source(baseline.parent)
    save(Report((job(finding(file, 4)),)), baseline)
    return file


def new_lines(baseline, *jobs):
    return [finding.line for finding in without_known(Report(jobs), baseline).findings]


def test_only_new_findings_are_left(baseline, file):
    report = without_known(Report((job(finding(file, 4), finding(file, 5)),)), baseline)
    assert [finding.line for finding in report.findings] == [5]
    assert "1 warning, 1 in the baseline" in render(report, "text")


def test_it_survives_moved_lines_new_figures_and_a_moved_checkout(baseline, file, tmp_path):
    moved = baseline.parent.rename(tmp_path / "elsewhere")
    edited = "\n\n" + SOURCE.replace("128)", "128)  #padded").replace("    ", "\t")
    found = finding(write_source(moved, edited), 6, message="twice the size")
    assert new_lines(moved / baseline.name, job(found, constexprs={"M": 8})) == []


def test_a_second_equal_finding_is_new_but_a_second_config_is_not(baseline, file):
    write_source(baseline.parent, SOURCE + "    a = tl.load(x + m * 128)\n")
    jobs = [job(finding(file, 4), finding(file, 7), constexprs={"M": m}) for m in (1, 2)]
    assert new_lines(baseline, *jobs) == [7, 7]


def test_another_rule_kernel_target_or_severity_is_new(baseline, file):
    jobs = [
        job(finding(file, rule="discrete-access")),
        job(finding(file), name="other"),
        job(finding(file), target="cuda:90"),
        job(finding(file, severity="error"), constexprs={"M": 8}),
    ]
    assert new_lines(baseline, *jobs) == [4] * 4


def test_a_known_failure_stays_failed_but_passes_the_run(baseline, file):
    known = Report((failed_job(file, "needs 300 KiB", constexprs={"M": 64}),))
    save(known, baseline)
    report = without_known(known, baseline)
    assert report.passes()
    assert json.loads(render(report, "json"))["jobs"][0]["status"] == "failed"
    assert "failed (known)" in render(report, "text")
    assert "error[" not in render(report, "text")
    assert "<skipped" in render(report, "junit")


@pytest.mark.parametrize(("message", "m"), [("needs 300 KiB", 32), ("it aborted", 64)])
def test_a_failure_of_another_config_or_kind_fails_the_run(baseline, file, message, m):
    save(Report((failed_job(file, "needs 300 KiB", constexprs={"M": 64}),)), baseline)
    report = Report((failed_job(file, message, constexprs={"M": m}),))
    assert not without_known(report, baseline).passes(None)


def test_an_accepted_figure_over_its_budget_may_not_grow(baseline, file):
    def over(used):
        message = f"registers is {used}, over its budget of 128"
        return job(finding(file, 2, rule="budget-exceeded", severity="error", message=message))

    save(Report((over(130),)), baseline)
    assert (new_lines(baseline, over(130)), new_lines(baseline, over(200))) == ([], [2])


def test_an_update_drops_what_was_fixed_and_keeps_what_it_did_not_compile(baseline, file):
    save(Report((job(finding(file, 5), target="cuda:90"),)), baseline)
    assert new_lines(baseline, job(finding(file, 4))) == []
    save(Report((job(),)), baseline)
    assert [entry["target"] for entry in json.loads(baseline.read_text())["findings"]] == [
        "cuda:90"
    ]


@pytest.mark.parametrize("text", [SOURCE, '{"version": 2, "findings": []}', '{"jobs": []}'])
def test_another_file_is_neither_read_nor_overwritten(baseline, file, text):
    baseline.write_text(text)
    for action in (save, without_known):
        with pytest.raises(InputError, match=r"baseline\.json: this is not a baseline"):
            action(Report(()), baseline)
    assert baseline.read_text() == text


def test_a_missing_baseline_says_how_to_make_one(baseline):
    with pytest.raises(InputError, match="--update-baseline"):
        without_known(Report(()), baseline)
