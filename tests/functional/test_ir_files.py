"""IR files, and Triton's cache and dump folders, as sources."""

import shutil
import subprocess
from pathlib import Path

import pytest
from support import CASES, pinned, write

import tritonpipe
from tritonpipe.worker.compile.ir_text import locations_blanked

OLD_TTIR = (CASES / "ir/add_ten_triton31.ttir").read_text()
SCRIPT = """
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget


@triton.jit
def lookup(table, ids, out):
    i = tl.arange(0, 256)
    at = tl.load(ids + i, eviction_policy="evict_last")
    tl.store(out + i, tl.load(table + at))
    tl.debug_barrier()


signature = {"table": "*fp32", "ids": "*i32", "out": "*fp32"}
source = triton.compiler.ASTSource(lookup, signature)
triton.compile(source, target=GPUTarget("cuda", 80, 32), options={"num_warps": 8})
"""
GATHER_LINE = 10


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    """A folder with the script, and the `cache` and `dump` that Triton itself wrote for it."""
    folder = tmp_path_factory.mktemp("compiled")
    env = {"TRITON_CACHE_DIR": "cache", "TRITON_DUMP_DIR": "dump", "TRITON_KERNEL_DUMP": "1"}
    command = [pinned("triton").python, write(folder / "lookup.py", SCRIPT)]
    subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True)
    return folder


@pytest.fixture(scope="module")
def texts(compiled, session):
    """The kernel at each stage. Ascend's come from the ttir that another Triton printed."""
    files = {path.suffix[1:]: path for path in compiled.glob("cache/*/lookup.*")}
    job = check(session, files["ttir"], "Ascend910B3")
    gpu = {kind: files[kind].read_text() for kind in ("ttir", "ttgir", "llir", "ptx")}
    return gpu | {kind: job.ir(kind) for kind in ("ttadapter", "hivm")}


def check(session, path, target="cuda:80", **selection):
    pipeline = tritonpipe.pipeline([path], target)
    report = session.run(session.plan(pipeline, tritonpipe.Selection(**selection)))
    report.require_readable_sources()
    (job,) = report.jobs
    assert job.status == "ok", job.findings
    return job


def refusal(session, path, target="cuda:80"):
    with pytest.raises(tritonpipe.InputError) as raised:
        check(session, path, target)
    assert raised.value.location.file == str(path)
    return raised.value


def first_stage(job):
    return next(stage.name for stage in job.stages if stage.status != "skipped")


def gather(job):
    (finding,) = (finding for finding in job.findings if finding.rule == "discrete-access")
    return finding


def target_of(name):
    return "Ascend910B3" if "ttadapter" in name or "hivm" in name else "cuda:80"


@pytest.mark.parametrize(("folder", "stage"), [("cache", "frontend"), ("dump", "ttir")])
def test_a_folder_is_entered_at_its_earliest_stage(session, compiled, texts, folder, stage):
    job = check(session, compiled / folder)
    assert (job.name, first_stage(job), job.config["num_warps"]) == ("lookup", stage, 8)
    assert job.ir("ptx") == texts["ptx"]
    assert (gather(job).file, gather(job).line) == (str(compiled / "lookup.py"), GATHER_LINE)


@pytest.mark.parametrize(
    ("name", "stage"),
    [
        *((f"k.{kind}", kind) for kind in ("ttir", "ttgir", "llir", "ptx", "ttadapter", "hivm")),
        ("kernel.ttadapter.mlir", "ttadapter"),
        ("module.hivm.opt.mlir", "hivm"),
        ("saved_under_the_old_name.ttir", "ttgir"),
    ],
)
def test_a_file_enters_at_its_own_stage(session, texts, tmp_path, name, stage):
    job = check(session, write(tmp_path / name, texts[stage]), target_of(name))
    assert (job.name, first_stage(job)) == ("lookup", stage)


def test_the_files_of_one_kernel_make_one_job(session, texts, tmp_path):
    write(tmp_path / "k.ttadapter", texts["ttadapter"])
    for name in ("k.hivm", "k.hivm.final.mlir", ".hidden/other.hivm"):
        write(tmp_path / name, texts["hivm"])
    assert first_stage(check(session, tmp_path, "Ascend910B3")) == "ttadapter"


@pytest.mark.parametrize("kind", ["ttir", "ttgir", "ttadapter"])
def test_with_no_locations_findings_point_into_the_ir(session, texts, tmp_path, kind):
    path = tmp_path / "核 é" / f"k.{kind}"
    path.parent.mkdir()
    path.write_text("// 注释\n" + locations_blanked(texts[kind]), "utf-8-sig", newline="\r\n")
    finding = gather(check(session, path, target_of(kind)))
    assert finding.file == str(path)
    line = path.read_text("utf-8").split("\n")[finding.line - 1]
    assert any(word in line for word in ("tt.load", "memref.load", "scf.for"))


@pytest.mark.parametrize("kind", ["ttir", "ttgir"])
def test_ir_from_triton_3_1_reaches_a_cubin(session, kind):
    assert check(session, CASES / f"ir/add_ten_triton31.{kind}").metrics["registers"] > 0


@pytest.mark.parametrize("target", ["cuda:80", "Ascend910B3"])
def test_operations_that_were_respelled_open(session, target):
    ttir = check(session, CASES / "ir/respelled_triton31.ttir", target, until=("ttir",)).ir("ttir")
    assert ("evict_last" in ttir, ttir.count("allow_reorder")) == (True, 1)


def test_old_ttgir_that_cannot_be_respelled_asks_for_the_ttir(session, tmp_path):
    text = (CASES / "ir/add_ten_triton31.ttgir").read_text()
    path = write(tmp_path / "k.ttgir", text.replace("tt.splat", "triton_gpu.memdesc_subview"))
    assert "give the kernel's ttir" in refusal(session, path).hint


@pytest.mark.parametrize(
    ("kind", "old", "new", "words"),
    [
        ("ttir", "tt.store", "tt.stor", "'tt.stor' is unknown"),
        ("ttir", "end = 256", "end = 255", "'tt.make_range' op"),
        ("ttgir", "tt.store", "tt.store ,", "expected SSA operand"),
        ("llir", "getelementptr", "getelement", "expected instruction opcode"),
        ("ptx", "ld.param", "ld.parm", "Unknown modifier"),
        ("ttadapter", "memref.alloc", "memref.aloc", "'memref.aloc' is unknown"),
        ("hivm", "hivm.hir.store", "hivm.hir.stor", "'hivm.hir.stor' is unknown"),
    ],
)
def test_a_fault_in_the_ir_names_its_line(session, texts, tmp_path, kind, old, new, words):
    text = texts[kind]
    error = refusal(
        session, write(tmp_path / f"k.{kind}", text.replace(old, new, 1)), target_of(kind)
    )
    assert words in error.message
    assert error.location.line == text[: text.index(old)].count("\n") + 1
    assert not error.hint


@pytest.mark.parametrize(
    "comment", ["\n# the offsets", " # 注释", "\n    #todo fix", "\n    #TODO"]
)
def test_a_hash_comment_is_told_to_use_slashes(session, tmp_path, comment):
    before, line, after = OLD_TTIR.partition("tensor<64xi32> loc(#loc4)")
    error = refusal(session, write(tmp_path / "k.ttir", before + line + comment + after))
    assert error.location.line == (before + comment).count("\n") + 1
    assert "`//`" in error.hint


def test_bad_ir_exits_with_2_after_the_rest_is_reported(cli, tmp_path):
    write(tmp_path / "ir/bad.ttir", "# my kernel\n" + OLD_TTIR)
    write(tmp_path / "ir/good.ttir", OLD_TTIR)
    write(tmp_path / "p.yaml", "targets: [cuda:80]\nkernels: [{source: ir}]")
    done = cli("run", "p.yaml", "--until", "ttir", "-j1", "--format", "json")
    assert (done.status, [job["status"] for job in done.jobs]) == (2, ["failed", "ok"])
    assert "ir/bad.ttir:1:1" in done.stderr


@pytest.mark.parametrize(
    ("text", "words"), [("// nothing\n", "is empty"), ("module {}", "no kernel")]
)
def test_a_file_with_no_kernel_is_refused(session, tmp_path, text, words):
    assert words in refusal(session, write(tmp_path / "k.mlir", text)).message


def test_a_stray_file_does_not_stop_its_folder(session, tmp_path):
    write(tmp_path / "notes.mlir", "module {}")
    shutil.copy(CASES / "ir/add_ten_triton31.ttir", tmp_path)
    assert check(session, tmp_path, until=("ttir",)).name == "add_ten"


def test_ir_goes_only_to_targets_that_can_take_it(session):
    ttgir = CASES / "ir/add_ten_triton31.ttgir"
    plan = session.plan(tritonpipe.pipeline([ttgir], ["cuda:90", "hip:gfx942"]))
    (job,), (note,) = plan.jobs, plan.notes
    assert "made for cuda:80" in job.job.kernel.notes[0].message
    assert (note.rule, Path(note.file)) == ("not-checked", ttgir)
    assert "--target cuda:80" in refusal(session, ttgir, "hip:gfx942").hint
