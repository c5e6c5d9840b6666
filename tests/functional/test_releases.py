"""What earlier releases stored, and programs written against them, still work.

Each folder of `tests/releases` was written by its release, and is never edited. A later release may
add rules, stages and fields, so the old results must be a part of the new ones.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, pinned

RELEASES = sorted((ROOT / "tests/releases").iterdir())
# These are for people, or differ from run to run.
UNSTABLE = {"artifact", "details", "help", "message", "reason", "seconds"}


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name, autouse=True)
def release(request, tmp_path, monkeypatch):
    shutil.copytree(request.param, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def assert_holds(new, old, path="report"):
    if isinstance(old, dict):
        assert old.keys() <= new.keys(), path
        for key in old.keys() - UNSTABLE:
            assert_holds(new[key], old[key], f"{path}.{key}")
    elif path.endswith((".stages", ".findings")):
        by_identity = {identity(member): member for member in new}
        for member in old:
            assert_holds(by_identity[identity(member)], member, f"{path}.{identity(member)}")
    elif isinstance(old, list):
        for at, pair in enumerate(zip(new, old, strict=True)):
            assert_holds(*pair, f"{path}[{at}]")
    elif path.endswith(".file"):
        assert Path(new).name == Path(old).name, path
    else:
        assert new == old or {new, old} == {"ran", "cached"}, path


def identity(stage_or_finding):
    return tuple(map(stage_or_finding.get, ("name", "rule", "line")))


@pytest.mark.parametrize(
    ("pipeline", "report"),
    [("pipeline.yaml", "report.json"), ("captured/pipeline.yaml", "captured.json")],
)
def test_a_pipeline_and_a_capture_give_their_reports(cli, pipeline, report):
    Path("script.py").unlink()
    done = cli("run", pipeline, "--format", "json")
    assert done.status == 0
    assert_holds(done.report, json.loads(Path(report).read_text()))


def test_a_report_can_be_compared_with(cli):
    flags = ("--against", "report.json", "--budget", "registers=+0%", "--format", "json")
    done = cli("run", "pipeline.yaml", *flags)
    comparison = done.report["comparison"]
    assert (done.status, comparison["compared"], comparison["missing_jobs"]) == (0, 5, [])
    assert not any(change["metrics"] or change["gone_findings"] for change in comparison["changes"])


def test_a_baseline_still_covers_its_findings(cli):
    old = json.loads(Path("report.json").read_text())
    rules = [finding["rule"] for job in old["jobs"] for finding in job["findings"]]
    flags = ("--baseline", "baseline.json", "--select", ",".join(rules), "--fail-on", "note")
    done = cli("run", "pipeline.yaml", *flags, "--format", "json")
    assert (done.status, done.report["known"]) == (0, len(rules))


def test_the_files_of_an_earlier_export_are_replaced(cli):
    flags = ("-k", "sum", "--where", "BLOCK=512", "--until", "frontend", "--out", "out")
    assert cli("run", "pipeline.yaml", *flags).status == 0
    (exported,) = Path("out").rglob("*.frontend")
    assert str(Path.cwd()) in exported.read_text()
    assert not list(Path("out").glob("report-*"))


def test_a_program_prints_the_same(tmp_path, cache_dir):
    command = [sys.executable, "program.py", cache_dir, Path(pinned("triton").folder).parent]
    printed = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert printed == (tmp_path / "program.txt").read_text()
