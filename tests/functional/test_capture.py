"""`tritonpipe capture` and `tritonpipe.record`, and the folders that they write."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from support import pinned, run_cli, write
from support.loading import FILL, load_source

import tritonpipe
from tritonpipe.model.errors import InputError
from tritonpipe.sources import captured
from tritonpipe.sources.launches import Journal
from tritonpipe.worker.capture.messages import JournalEntry, Variant
from tritonpipe.worker.rpc.channel import as_json_line

PARTS = """\
    import triton
    import triton.language as tl
    STEP = tl.constexpr(64)

    @triton.jit
    def spread(x, r):
        return tl.load(x + r * STEP)  # 步长
"""
SCRIPT = """\
    import sys, triton, triton.language as tl
    from parts import spread

    @triton.jit
    def pick(x, out, LOAD: tl.constexpr, KIND: tl.constexpr, B: tl.constexpr):
        r = tl.arange(0, B)
        tl.store(out + r, LOAD(x, r).to(KIND))

    print("launching")
    pointer = triton.MockTensor(tl.float32)
    pick[(3,)](pointer, pointer, spread, tl.float32, int(sys.argv[1]))
"""
# The real JIT compiles. Only the device is replaced, by one that notes what it is asked to run.
PROGRAM = """
    import tritonpipe
    from tritonpipe.worker.capture import driver
    from tritonpipe.backends import parse_target

    device, started = driver._Driver(parse_target("cuda:80")), []
    device.launcher_cls = lambda *_: lambda x, *_: started.append(x)
    device.utils.load_binary = lambda *_: (1, 1, 32, 0, 1024)
    device.utils.unload_module = lambda _: None
    triton.runtime.driver.set_active(device)
    stock = triton.JITFunction.run

    fill[(1,)](pointer, 64, 64)
    try:
        with tritonpipe.record("recorded") as recording:
            fill[(2,)](pointer, 128, 64)
            compiled = fill[lambda meta: (320 // meta["B"],)](pointer, 320, B=64)
            fill[(1,)](pointer, 64, 3)
    except triton.CompilationError:
        fill[(9,)](pointer, 576, 64)
    assert triton.JITFunction.run is stock
    print(started, len(recording.kernels))
    open("jit.ptx", "w").write(compiled.asm["ptx"])
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory, cache_dir):
    """A capture, beside the project that it was made from."""
    project = tmp_path_factory.mktemp("capture") / "mon projet é"
    write(project / "parts.py", PARTS)
    write(project / "script.py", SCRIPT)
    flags = ["-t", "cuda:90", "-t", "hip:gfx942", "-o", "../saved", "--", "1024"]
    done = run_cli("capture", "script.py", *flags, cwd=project, cache=cache_dir)
    assert (done.status, done.stderr) == (0, "")
    assert done.stdout.startswith("Saved 1 kernel in ")
    return project.with_name("saved")


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    path = write(tmp_path_factory.mktemp("fill") / "s.py", FILL, "fill[(1,)](pointer, 8, 8)")
    return load_source(path).kernels[0]


def place_of_the_load(session, folder):
    job, for_amd = session.run(tritonpipe.load(folder / "pipeline.yaml")).jobs
    assert (for_amd.status, for_amd.job.kernel.signature["x"]) == ("ok", "*fp32:16:2gb")
    (finding,) = (finding for finding in job.findings if finding.rule == "discrete-access")
    assert (job.name, job.status, job.job.grid) == ("pick", "ok", (3,))
    return Path(finding.file), finding.line


def test_the_pipeline_reads_as_one_written_by_hand(folder):
    entry = (folder / "pipeline.yaml").read_text().split("kernels:\n")[1].splitlines()[:6]
    assert [line.strip() for line in entry] == [
        "- source: kernels/pick.kernel.json",
        "signature: {x: '*fp32:16', out: '*fp32:16'}",
        "constexprs: {LOAD: {function: spread}, KIND: tl.float32, B: 1024}",
        "grid: [3]",
        "launches:",
        '- {site: "../mon projet é/script.py:11"}',
    ]


def test_a_capture_outlives_its_sources_and_can_be_moved(folder, session, tmp_path):
    project = folder.with_name("mon projet é")
    assert place_of_the_load(session, folder) == (project / "parts.py", 7)
    shutil.rmtree(project)
    moved = shutil.copytree(folder, tmp_path / "bug report")
    file, line = place_of_the_load(session, moved)
    assert (file, line) == (moved / "excerpts/parts.py", 7)
    assert file.read_text("utf-8").splitlines()[6].endswith("r * STEP)  # 步长")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:99], "not a captured kernel"),
        (lambda text: text.replace('"version": 1', '"version": 2', 1), "format 2"),
        (lambda text: text.replace('"source"', '"sauce"'), "not a captured kernel"),
    ],
)
def test_a_damaged_kernel_is_bad_input(folder, tmp_path, damage, cause):
    path = tmp_path / "pick.kernel.json"
    path.write_text(damage((folder / "kernels" / path.name).read_text()))
    with pytest.raises(InputError, match=cause):
        load_source(path)


def test_a_pipeline_that_someone_wrote_is_not_overwritten(cli, tmp_path):
    mine = write(tmp_path / "pipeline.yaml", "version: 1")
    done = cli("capture", write(tmp_path / "s.py", FILL), "-t", "cuda:90", "-o", ".")
    assert (done.status, mine.read_text()) == (2, "version: 1")
    assert "would be overwritten" in done.stderr


def test_record_lets_launches_go_ahead_and_saves_those_that_did(tmp_path, session):
    toolchain = pinned("triton")
    env = {"PYTHONPATH": str(Path(toolchain.folder).parent), "TRITON_HOME": str(tmp_path)}
    command = [sys.executable, write(tmp_path / "program.py", FILL, PROGRAM)]
    done = subprocess.run(
        command, cwd=tmp_path, env=os.environ | env, capture_output=True, text=True
    )
    assert done.stdout == "[1, 2, 5, 9] 1\n", done.stderr
    (job,) = session.run(tritonpipe.load(tmp_path / "recorded/pipeline.yaml")).jobs
    assert (str(job.target), job.job.grid) == ("cuda:80", (5,))
    assert job.ir("ptx") == (tmp_path / "jit.ptx").read_text()


VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**63)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text()
    | st.sampled_from(["no", "0E0", "1e3", "010", "1:30", "*fp32", "a\nb", "~", "2001-01-01"]),
    lambda members: st.lists(members, max_size=3),
    max_leaves=4,
)


@settings(derandomize=True, deadline=None, max_examples=80)
@given(VALUES)
def test_any_constexpr_comes_back_from_the_pipeline(kernel, value):
    folder = Path(kernel.bundle.file).with_name("saved")
    saved = captured.save({"cuda:90": [replace(kernel, constexprs={"B": value})]}, folder)
    (entry,) = tritonpipe.load(saved).kernels
    assert json.dumps(entry.constexprs["B"]) == json.dumps(value)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 3)), st.data())
def test_a_journal_cut_anywhere_gives_its_whole_lines(ids, data):
    entries = [
        JournalEntry(1, key, variant=Variant(at, {}, {}, {}, {})) for at, key in enumerate(ids)
    ]
    whole = b"".join(map(as_json_line, entries))
    cut = whole[: data.draw(st.integers(0, len(whole)))]
    latest = {(1, entry.id): entry.variant for entry in entries[: cut.count(b"\n")]}
    assert Journal.read(cut).variants == latest
