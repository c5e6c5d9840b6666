"""What moved between two real compilers. The manual's page shows the terminal's side."""

import json
import re

import pytest
from support import ROOT, write

KERNEL = re.search(r'softmax.py"\n(.*?)```', (ROOT / "docs/upgrades.md").read_text(), re.DOTALL)[1]
CHECK = ("check", "softmax.py", "-t", "hip:gfx942")
OLD, NEW = "--toolchain=triton==3.6.0", "--toolchain=triton==3.9.0"


@pytest.fixture(autouse=True)
def kernel(tmp_path):
    write(tmp_path / "softmax.py", KERNEL)


def test_two_toolchains_and_a_report_give_the_same_change(cli, tmp_path):
    flags = ("--budget", "registers=+10%", "--format", "json")
    both = cli(*CHECK, OLD, NEW, *flags)
    (change,) = both.report["comparison"]["changes"]
    assert (both.status, change["job"], change["worse"]) == (1, 1, True)
    assert change["metrics"] == {"registers": {"before": 14, "after": 20}}
    assert [found["rule"] for found in change["new_findings"]] == ["budget-exceeded"]

    earlier = json.dumps(both.report | {"jobs": both.jobs[:1]}, indent=1)
    (tmp_path / "old.json").write_text(earlier, "utf-8-sig", newline="\r\n")
    later = cli(*CHECK, "--against", "old.json", *flags)
    assert (later.status, later.report["comparison"]["changes"]) == (1, [change | {"job": 0}])

    alone = cli(*CHECK, *flags)
    assert (alone.status, "comparison" in alone.report) == (0, False)
    assert "growth of registers was not checked" in alone.report["notes"][0]["message"]


@pytest.mark.parametrize(
    ("content", "flag", "said"),
    [
        ("", "--against=old.json", "the report is empty"),
        ('{"version": 2}', "--against=old.json", "unknown version 2"),
        ('{"version": 1, "findings": []}', "--against=old.json", "not a JSON report"),
        ("", "--budget=registers=10%", "'10%' is not a budget for registers"),
    ],
)
def test_bad_input(warm_cli, tmp_path, content, flag, said):
    write(tmp_path / "old.json", content)
    done = warm_cli(*CHECK, flag)
    assert (done.status, said in done.stderr) == (2, True)


def test_bisect_blames_the_only_stage_that_two_ascend_compilers_do_not_share(warm_cli):
    case = ROOT / "tests/cases/current/double_buffer.py"
    done = warm_cli("bisect", case, "-t", "Ascend910B3", "--cann=9.0,9.1", "--metric=ub_bytes")
    assert done.status == 0
    assert re.search(r"to \d+, in stage hivm\n.*ttadapter +same\n +hivm +-\d+", done.stdout, re.S)


def test_bisect_needs_two_toolchains(warm_cli):
    done = warm_cli("bisect", *CHECK[1:], "--metric=registers")
    assert (done.status, "needs two toolchains" in done.stderr) == (2, True)
