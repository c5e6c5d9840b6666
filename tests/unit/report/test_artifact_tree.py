import json
import os
import re
from pathlib import Path

import pytest
from support.sample_reports import job, stage

from tritonpipe.model.errors import InputError
from tritonpipe.model.result import Report
from tritonpipe.report import artifact_tree


def export(jobs, folder):
    return artifact_tree.export(Report(tuple(jobs)), folder).report


@pytest.fixture
def made(tmp_path):
    """Makes a stage whose artifact is read-only, as those in the cache are."""

    def make(name, text="module"):
        path = tmp_path / f"{name}-{text}"
        if not path.exists():
            path.write_text(text)
            path.chmod(0o444)
        return stage(name, files={"ir": str(path)})

    return make


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def listing(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("[!.]*") if path.is_file())


def test_each_job_gets_a_readable_folder_of_writable_copies(made, out):
    configs = [{"BLOCK": 512, "num_warps": 8}, {"BLOCK": 1024, "num_warps": 4}]
    jobs = [
        job(name="add", target="cuda:90", constexprs=c, stages=[made("ttgir")]) for c in configs
    ]
    artifact = Path(export(jobs, out).jobs[1].stages[0].artifact)
    assert artifact == out / "add/cuda-90/BLOCK=1024,num_warps=4/add.ttgir"
    assert artifact.read_text() == "module"
    assert artifact.stat().st_mode & 0o200
    written = json.loads((out / "report.json").read_text())
    assert written["jobs"][1]["stages"][0]["artifact"] == str(artifact)


def test_any_names_stay_inside_and_distinct(made, out):
    names = ["../../x", "/etc/x", "..", "", "-rf", "a;$(b) `c`", "x", "X", "x", "x-2", "a\0\nb"]
    names += ["漢" * 300, "漢" * 301, "report.json"]
    jobs = [job(name=name, stages=[made("ttir", str(n))]) for n, name in enumerate(names)]
    paths = [Path(result.stages[0].artifact) for result in export(jobs, out).jobs]
    assert [path.read_text() for path in paths] == [str(n) for n in range(len(names))]
    for path in paths:
        assert re.fullmatch(r"(\w[\w.,=+-]*/?){3}", str(path.resolve().relative_to(out)))
    assert len({str(path.parent).lower() for path in paths}) == len(names)


def test_a_second_export_replaces_and_removes_only_its_own_files(made, out):
    export([job(stages=[made("ttir"), made("ttadapter"), made("hivm")])], out)
    folder = out / "tile/Ascend910B3"
    (folder / "tile.ttadapter").write_text("edited")
    (folder / "notes.txt").write_text("mine")
    for _ in range(2):
        export([job(stages=[made("ttir", "new"), made("ttadapter", "new")])], out)
    assert {name: (folder / name).read_text() for name in listing(folder)} == {
        "notes.txt": "mine",
        "tile.ttir": "new",
        "tile.ttadapter": "edited",
        "tile-2.ttadapter": "new",
    }


def test_a_users_own_report_is_left_alone(out):
    out.mkdir()
    (out / "report.json").write_text("mine")
    export([], out)
    assert listing(out) == ["report-2.json", "report.json"]
    assert (out / "report.json").read_text() == "mine"


def test_a_folder_that_cannot_be_made_is_an_input_error(out):
    out.write_text("a file")
    with pytest.raises(InputError, match="cannot write the output folder"):
        export([], out / "inside")


def test_an_edit_that_keeps_a_copys_size_and_time_is_still_the_users(made, out):
    jobs = [job(stages=[made("ttir", "before")])]
    copy = Path(export(jobs, out).jobs[0].stages[0].artifact)
    written = copy.stat()
    while copy.stat().st_ctime_ns == written.st_ctime_ns:
        copy.write_text("edited")
    os.utime(copy, ns=(written.st_atime_ns, written.st_mtime_ns))
    for _ in range(2):
        assert Path(export(jobs, out).jobs[0].stages[0].artifact).read_text() == "before"
        assert copy.read_text() == "edited"
    assert artifact_tree.export(Report(tuple(jobs)), out).displaced == [str(copy)]
