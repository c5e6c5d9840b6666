import subprocess
import sys

import click
import pytest
from support.sample_reports import failed_job, finding, job, stage, write_source

from tritonpipe.model.failure import Failure
from tritonpipe.model.finding import Related
from tritonpipe.model.location import Location
from tritonpipe.model.result import NOTHING_FAILED, Report
from tritonpipe.report.render import render


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_source(tmp_path)


def text(*jobs, **options):
    return render(Report(jobs), "text", **options)


def test_a_finding_reads_as_rustc_writes_one(file):
    found = finding(file, caret="load", details=("the stride is 128",), help="load whole rows")
    assert text(job(found, constexprs={"M": 64}, metrics={"ub_bytes": 65536})) == (
        "warning[unaligned-access]: this load is padded\n"
        "  --> kernels.py:4:9   tile, Ascend910B3, M=64\n"
        "   |\n"
        " 4 |     a = tl.load(x + m * 128)\n"
        "   |         ^^^^^^^\n"
        "   = the stride is 128\n"
        "   = help: load whole rows\n"
        "\n"
        "kernel  target       status      UB  findings\n"
        "tile    Ascend910B3  ok      64 KiB  1 warning\n"
        "\n"
        "1 job, 1 warning. 1 stage: 1 ran, 0 cached.\n"
    )


def test_findings_with_one_cause_are_one_problem(file):
    cause = Related(Location(file, 3), "i64 starts here")
    shown = text(job(finding(file, 4, cause=cause), finding(file, 5, cause=cause)))
    assert shown.count("warning[") == 1
    assert "- i64 starts here" in shown
    assert " 5 |     b = tl.load" in shown


def test_configs_and_targets_are_merged_under_the_costliest(file):
    jobs = [
        job(finding(file, message=f"{m} wasted", cost=m), constexprs={"M": m}, target=target)
        for target in ("cuda:90", "hip:gfx942")
        for m in (64, 128)
    ]
    shown = text(*jobs)
    assert shown.count("warning[") == 1
    assert "128 wasted\n  --> kernels.py:4:5   tile, cuda:90, M=128" in shown
    assert "also in 3 other jobs: hip:gfx942, cuda:90, M=64|128" in shown


def test_the_finding_on_the_line_of_the_cause_leads(file):
    cause = Related(Location(file, 6), "this sets the layout")
    load, store = finding(file, 4, cause=cause, cost=9), finding(file, 6, cause=cause)
    assert "--> kernels.py:6:" in text(job(load, store))


@pytest.mark.parametrize(("advice", "problems"), [("coalesce", 1), ("load whole rows", 2)])
def test_ascend_and_gpus_are_merged_only_where_they_say_the_same(file, advice, problems):
    jobs = job(finding(file, help="coalesce"), target="cuda:90"), job(finding(file, help=advice))
    assert text(*jobs).count("warning[") == problems


def test_prose_is_wrapped_and_code_is_not(file):
    found = finding(file, help="word " * 8 + "`if a + b < n:` like this:\n    x = " + "1 + " * 20)
    shown = text(job(found), width=60)
    assert "word\n     `if a + b < n:` like this:\n         x = " + "1 + " * 19 in shown


def test_errors_come_first_and_then_the_costliest(file):
    found = [
        finding(file, 3, message="cheap", cost=1),
        finding(file, 4, message="dear", cost=9),
        finding(file, 5, message="wrong", severity="error"),
    ]
    headings = [line for line in text(job(*found)).splitlines() if "[unaligned" in line]
    assert [line.split()[-1] for line in headings] == ["wrong", "dear", "cheap"]


def test_the_caret_allows_for_tabs_and_wide_characters(tmp_path):
    file = write_source(tmp_path, "if x:\n\t漢字 = tl.load(x)\n")
    assert "|     漢字 = tl.load(x)\n   |            ^^^^^^^\n" in text(
        job(finding(file, 2, caret="load"))
    )


def test_a_long_line_is_cut_around_the_caret(tmp_path):
    file = write_source(tmp_path, f"a = {'b + ' * 100}tl.load(x){' + b' * 100}\n")
    source, caret = text(job(finding(file, 1, caret="load"))).splitlines()[3:5]
    assert len(source) < 120
    assert source.index("tl.load") == caret.index("^")


def test_a_missing_source_file_leaves_only_the_excerpt_out(file):
    related = (Related(Location("gone.py", 1), "called from here"),)
    assert "gone.py:4   tile, Ascend910B3\n   = gone.py:1: called from here\n" in text(
        job(finding("gone.py", related=related))
    )


def test_users_text_cannot_steer_the_terminal(tmp_path):
    trick = "\x1b]0;title\x07\x9b2J\u202e\r"
    file = write_source(tmp_path, f"a = 1  # {trick}\n", f"{trick}.py")
    found = finding(file, 1, message=trick, help=trick, details=(trick,))
    jobs = (job(found, name=trick, constexprs={trick: trick}), failed_job(file, "no", log=trick))
    shown = click.unstyle(text(*jobs, color=True, verbose=True))
    assert shown.replace("\n", "").isprintable()


def test_the_compilers_words_are_trimmed_and_shown_once(file):
    log = "\n".join(f"remark {number}" for number in range(100))
    jobs = [failed_job(file, log=log, constexprs={"M": m}) for m in (1, 2, 3)]
    shown = text(*jobs)
    assert shown.count("remark 0\n") == shown.count("remark 99\n") == 1
    assert "remark 50" not in shown
    assert "remark 50" in text(*jobs, verbose=True)


def test_different_compile_errors_on_one_line_stay_apart(file):
    shown = text(failed_job(file, "no such name"), failed_job(file, "bad type", target="cuda:90"))
    assert shown.count("error[compile-error]") == 2


def test_a_failure_is_shown_even_if_its_finding_was_switched_off(file):
    broken = job(stages=[stage(status="failed", failure=Failure("it aborted"))])
    assert "error[compile-error]: it aborted" in text(broken)


def test_the_table_has_only_what_differs_and_what_has_values():
    jobs = [
        job(
            target="cuda:90",
            constexprs={"M": m, "N": 8},
            toolchain=toolchain,
            metrics={"registers": m, "spill_bytes": 0},
        )
        for toolchain in ("triton 3.6", "triton 3.9")
        for m in (16, 128)
    ]
    assert text(*jobs).splitlines()[:3] == [
        "kernel  target   toolchain     M  status  registers  spills",
        "tile    cuda:90  triton 3.6   16  ok             16     0 B",
        "tile    cuda:90  triton 3.6  128  ok            128     0 B",
    ]


def test_a_table_too_wide_for_the_terminal_parts_ascend_from_gpus():
    jobs = job(metrics={"ub_bytes": 1024}), job(target="cuda:90", metrics={"registers": 32})
    assert text(*jobs).startswith("kernel  target       status     UB  registers\n")
    assert text(*jobs, width=40).splitlines()[:5] == [
        "kernel  target   status  registers",
        "tile    cuda:90  ok             32",
        "",
        "kernel  target       status     UB",
        "tile    Ascend910B3  ok      1 KiB",
    ]


@pytest.mark.parametrize("constexprs", [6, 20])
def test_a_long_config_is_wrapped_and_loses_no_value(constexprs):
    names = [f"USES_THE_FEATURE_{number}" for number in range(constexprs)]
    jobs = [job(constexprs=dict.fromkeys(names, value)) for value in (True, False)]
    rows = text(*jobs).partition("\n\n")[0].splitlines()
    assert max(map(len, rows)) <= 100
    assert [row.endswith(" ok") for row in rows].count(True) == 2
    assert [word for row in rows for word in row.split() if "=" in word] == [
        f"{name}={value}" for value in (True, False) for name in names
    ]


def test_launches_with_one_config_are_told_apart_by_their_arguments():
    shown = text(job(signature={"x": "*fp16"}), job(signature={"x": "*fp32"}))
    assert "*fp16" in shown
    assert "*fp32" in shown


def test_thousands_of_jobs_take_a_row_for_each_kernel_and_target():
    jobs = [job(constexprs={"M": m}, metrics={"ub_bytes": 1024 * m}) for m in range(1, 2049)]
    assert text(*jobs).splitlines()[1] == "tile    Ascend910B3  2,048 ok  1 KiB to 2 MiB"
    assert text(*jobs, verbose=True).count("Ascend910B3  ") == 2048


def test_thousands_of_kernels_show_those_in_trouble(file):
    shown = text(*(job(name=f"k{number}") for number in range(2000)), failed_job(file))
    assert len(shown.splitlines()) < 120
    assert "tile    Ascend910B3  failed" in shown


def test_the_closing_lines_say_why_stages_ran_and_were_skipped():
    stages = [
        stage("ttir", "cached"),
        stage("hivm", reason="M changed", needs=("ttir",)),
        stage("npubin", "skipped", reason="hivmc is not installed", needs=("hivm",)),
        stage("explain", "skipped", kind=None, reason=NOTHING_FAILED, needs=("hivm",)),
    ]
    assert text(job(stages=stages)).splitlines()[-3:] == [
        "     1 ran (hivm): M changed",
        "     1 skipped (npubin): hivmc is not installed",
        "1 job, no findings. 3 stages: 1 ran, 1 cached, 1 skipped.",
    ]


def test_a_dry_run_shows_its_plan_and_claims_nothing():
    shown = text(job(stages=[stage("ttir", "cached"), stage("hivm", "stale", reason="M changed")]))
    assert "1 would run (hivm): M changed\n1 job. 2 stages: 1 would run, 1 cached.\n" in shown
    assert " ok" not in shown


def test_colour_changes_nothing_but_colour(file):
    jobs = (job(finding(file, help="do less")), failed_job(file, log="words"))
    coloured = text(*jobs, color=True)
    assert coloured != text(*jobs) == click.unstyle(coloured)


def test_text_and_json_import_nothing_heavy():
    program = (
        "import sys, tritonpipe.report.formats.json;"
        "from tritonpipe.report.terminal import progress, text;"
        "print(*{'rich', 'pygments', 'jinja2', 'importlib.metadata'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "\n"
