"""Code for today's triton-ascend and CANN, checked with the compilers that have wheels."""

import os
import re
from pathlib import Path

import pytest
from support import CASES, found, pinned, write

import tritonpipe

CURRENT = CASES / "current"
NPU = "Ascend910B3"
NEWER = re.compile("cann| bl")
MENDED = "v += tl.load(x + tl.atomic_add(x, 1).to(tl.int32))"
HEAD = """
import triton
import triton.language as tl
import triton.language.extra.cann.extension as al
import triton.extension.buffer.language as bl
from triton.language.extra.cann.libdevice import tanh, fast_expf
from triton.language.extra import libdevice

pointer = triton.MockTensor(tl.float32)
"""
KERNEL = """

@triton.jit
def {name}(x):
    v = tl.load(x + tl.arange(0, 64))
    {body}
    tl.store(x + tl.arange(0, 64), v)

{name}[(1,)](pointer{options})
"""
HAS = {
    "slices": "v = al.insert_slice(v, al.extract_slice(v, (0,), (8,), (1,)), (8,), (8,), (1,))",
    "by_name": "v = tanh(v)",
    "by_path": "v = tl.extra.cann.libdevice.atan2(v, v + 1)",
    "loop": "for _ in al.parallel(0, 2): v += 1",
    "untaken": "if False: v = al.sub_vec_id()",
}
LACKS = {
    "operation": "v += al.sub_vec_id()",
    "function": "v = fast_expf(v)",
    "submodule": "v = al.semantic.sub_vec_id()",
    "buffer": "b = bl.alloc(tl.float32, [64], al.ascend_address_space.UB)",
    "block": "with al.scope(core_mode='vector'): v += 1",
    "pipes": "al.sync_block_set('cube', 'vector', 1, al.PIPE.PIPE_FIX, al.PIPE.PIPE_V)",
    "name": "v += tl.reduce_or(v > 0, 0)",
    "keyword": "v += tl.sum(v, 0, dtype=tl.float32)",
    "method": "v += tl.max(v, 0, keep_dims=True).item()",
    "comprehension": "v += [v + i for i in (1, 2)][0]",
    "chain": "v += (v > 0 and v < 9 and v != 4)",
    "precision": "tl.dot(v.reshape(8, 8).to(tl.float16), v.reshape(8, 8).to(tl.float16), "
    "input_precision='hf32')",
}


def script(path, bodies, options=""):
    kernels = (KERNEL.format(name=name, body=bodies[name], options=options) for name in bodies)
    return write(path, HEAD, *kernels)


def line_of(path, text):
    return next(at for at, line in enumerate(path.read_text().splitlines(), 1) if text in line)


def check(session, *paths, until=("ttir",)):
    pipeline = tritonpipe.pipeline(paths, NPU)
    return session.run(session.plan(pipeline, tritonpipe.Selection(until=until)))


def test_newer_names_compile_or_are_not_checked(session, tmp_path):
    path = script(tmp_path / "s.py", HAS | LACKS)
    report = check(session, path, CURRENT / "cann_namespace.py")
    jobs = {job.name: job for job in report.jobs}
    for name in (*HAS, "head"):
        assert (jobs[name].status, jobs[name].findings) == ("ok", ()), name
    assert "tensor.extract_slice" in jobs["head"].ir("ttir")
    for name, body in LACKS.items():
        serious = [(one.rule, one.line) for one in jobs[name].findings if one.severity != "note"]
        assert serious == [("not-checked", line_of(path, body))], name
    assert report.passes()
    assert not tritonpipe.Report(tuple(jobs[name] for name in LACKS)).passes(None)
    assert {note.rule for note in report.notes} == {"stood-in"}


def test_newer_names_survive_being_loaded_by_the_other_triton(session, tmp_path):
    path = script(tmp_path / "s.py", HAS)
    write(path, "import triton.tools.tensor_descriptor\n", path.read_text())
    assert {job.name: job.status for job in check(session, path).jobs} == dict.fromkeys(HAS, "ok")


def test_a_name_or_option_that_no_release_has_is_an_error(session, tmp_path):
    typo = script(tmp_path / "typo.py", {"typo": "v = al.extract_slices(v)"}, ", maxnreg=8")
    newer = script(tmp_path / "newer.py", {"newer": "pass"}, ", enable_ubuf_saving=True")
    typo, newer = check(session, typo, newer).jobs
    assert {finding.rule for finding in typo.findings} == {"compile-error", "refused-launch"}
    assert [(one.rule, one.severity) for one in newer.findings] == [("not-checked", "note")]


def test_a_failure_of_the_old_adapter_is_an_error_only_in_code_that_may_be_for_it(
    session, tmp_path
):
    body = "v = tl.load(tl.where(v > 0, x, x + 64) + tl.arange(0, 64))"
    newer = script(tmp_path / "newer.py", {"k": body})
    lines = newer.read_text().splitlines(keepends=True)
    older = write(tmp_path / "older.py", "".join(one for one in lines if not NEWER.search(one)))
    mended = write(tmp_path / "mended.py", older.read_text().replace(body, MENDED))
    assembly = (
        'v += tl.inline_asm_elementwise(asm="{}", constraints="=l", args=[], dtype=tl.int64, '
        "is_pure=False, pack=1).to(v.dtype)"
    )
    own, foreign = (
        write(tmp_path / f"{name}.py", older.read_text().replace(body, assembly.format(text)))
        for name, text in (("own", "MOV $0, SYS_CNT"), ("foreign", "mov.u64 $0, %clock64;"))
    )
    jobs = check(session, newer, older, mended, own, foreign, until=()).jobs
    jobs += session.run(tritonpipe.pipeline([newer], NPU, toolchains="triton-ascend==3.2.0")).jobs
    rules = [{finding.rule: finding.severity for finding in job.findings} for job in jobs]
    assert rules == [
        {"not-checked": "warning", "unsupported": "note"},
        {"unsupported": "error"},
        {"not-checked": "warning"},
        {"not-checked": "warning", "unsupported": "note"},
        {"unsupported": "error"},
        {"unsupported": "error"},
    ]


def test_what_the_vendors_tests_do_on_the_host(session, tmp_path):
    tests = """
        import numpy, pytest, torch, torch_npu
        import triton.backends.ascend.runtime
        from triton._C.libtriton.ascend import ir
        from triton.compiler import ASTSource
        from triton.compiler.code_generator import ast_to_ttir
        from triton.language.extra.kernels import gather_2d_simd

        x = torch.zeros(4096, dtype=torch.int32).npu()

        @triton.jit
        def fill(x, n, B: tl.constexpr, SUB: tl.constexpr):
            for step in range((B + SUB - 1) // SUB):
                at = tl.program_id(0) * B + step * B + tl.arange(0, SUB)
                tl.store(x + at, 1, at < n)

        def test_wrapped():
            x[0] = 2**31
            numpy.testing.assert_allclose(None, "is not evaluated")
            cores = torch.npu.get_device_limit(0)["vector_core_num"]
            fill[(cores,)](torch_npu.npu_format_cast(x, 2), int(x[0]), tl.constexpr(3), 3)

        def test_frontend():
            ir.load_dialects(None)
            source = ASTSource(fill, {"x": "*i32", "n": "i32"}, {"B": 5, "SUB": 5})
            assert "tt.store" in ast_to_ttir(fill, source, None, None, {}, {})

        def test_hints():
            hints = {"split_params": {"x": "B"}, "tiling_params": {"x": "SUB"}}
            tuned = triton.autotune([], {"x": "n"}, hints=hints | {"low_dim_axes": ["x"]})(fill)
            tuned[(1,)](x, 4096)

        def test_no_hints():
            triton.autotune([], ["n"])(fill)[(1,)](x, 4096)

        def test_library_kernel():
            gather_2d_simd[(1,)](x)

        def test_absent():
            fill[(1,)](torch_npu.npu_swiglu(x), 1, 1, 1)
    """
    path = write(tmp_path / "test_s.py", HEAD, tests)
    report = check(session, path, until=("frontend",))
    wrapped, frontend, *tuned = report.jobs
    assert (wrapped.job.grid, wrapped.job.args) == ((40,), {"n": -(2**31)})
    assert [(one.rule, one.severity) for one in wrapped.findings] == [("not-checked", "warning")]
    assert frontend.config["B"] == 5
    assert {"B", "SUB"} <= tuned[0].config.keys()
    assert [(note.rule, note.line) for note in report.notes if note.rule != "stood-in"] == [
        ("not-checked", line_of(path, '["n"])(fill)')),
        ("not-checked", line_of(path, "gather_2d_simd[")),
        ("script-stopped", line_of(path, "npu_swiglu")),
    ]


def test_a_stop_is_blamed_under_the_targets_triton(session, tmp_path):
    text = (CURRENT / "wrong_triton_blamed.py").read_text()
    path = write(tmp_path / "s.py", text, "import triton.language.extra.nonsense\n")
    (stop,) = (note for note in check(session, path).notes if note.rule == "script-stopped")
    assert stop.line == line_of(path, "nonsense")


@pytest.mark.parametrize("package", ["ascend", "cann"])
def test_help_and_fix_spell_libdevice_as_the_file_does(session, cli, tmp_path, package):
    path = script(tmp_path / "s.py", {"k": "v = libdevice.log1p(v)"})
    if package == "ascend":
        lines = path.read_text().splitlines(keepends=True)
        path.write_text("".join(one for one in lines if not NEWER.search(one)))
    call = f"tl.extra.{package}.libdevice.log1p"
    assert f"call {call} here" in check(session, path).jobs[0].findings[0].help
    fixed = cli("fix", path, "-t", NPU, "--unsafe", "--select", "remapped-libdevice")
    assert f"+    v = {call}(v)" in fixed.stdout


def test_cann_chooses_the_compiler_and_every_report_names_it(session, cli, tmp_path):
    case = CURRENT / "double_buffer.py"
    jobs = cli("check", case, "-t", NPU, "--cann", "8.5,9.0,9.1", "--format", "json").jobs
    worst = {
        job["release"]: [one["rule"] for one in job["findings"] if one["severity"] != "note"]
        for job in jobs
    }
    assert worst == {
        "CANN 8.5": ["ub-overflow"],
        "CANN 9.0": ["ub-overflow"],
        "CANN 9.1": ["multi-buffer-disabled"],
    }
    assert "only CANN 9.1 tries again" in str(jobs[-1]["findings"])
    pipeline = write(tmp_path / "p.yaml", f"targets: {NPU}\ncann: 9.0\nkernels: {case}\n")
    report = session.run(tritonpipe.load(pipeline))
    for format in ("text", "json", "sarif", "junit", "github"):
        assert "CANN 9.0" in tritonpipe.render(report, format), format
    (job,) = cli("run", pipeline, "--cann", "8.5", "--format", "json").jobs
    assert job["release"] == "CANN 8.5"
    unknown = cli("run", pipeline, "--cann", "7")
    assert unknown.status == 2 and "8.5, 9.0, 9.1" in unknown.stderr


def test_a_feature_that_the_target_lacks_is_named(session):
    cases = (CURRENT / "descriptor_message.py", CURRENT / "simt_only.py")
    descriptor, simt = check(session, *cases, until=()).jobs
    assert found(descriptor) == {("unsupported", line_of(cases[0], "tl.make_tensor_descriptor"))}
    assert "tensor descriptors" in descriptor.findings[0].message
    (finding,) = simt.findings
    assert finding.rule == "not-checked" and "simt_only" in finding.message


def release_with(folder, version, edit):
    """A folder for PYTHONPATH, with the pinned triton-ascend under this version and this edit."""
    pinned_package = Path(pinned("triton-ascend").folder)
    for neighbour in pinned_package.parent.glob("pybind11"):
        (folder / neighbour.name).symlink_to(neighbour)
    for parent, _, names in os.walk(pinned_package):
        copy = folder / Path(parent).relative_to(pinned_package.parent)
        copy.mkdir()
        for name in names:
            (copy / name).symlink_to(Path(parent, name))
    compiler = folder / "triton/backends/ascend/compiler.py"
    text = compiler.read_text()
    assert edit[0] in text
    compiler.unlink()
    compiler.write_text(text.replace(*edit))
    metadata = f"Name: triton-ascend\nVersion: {version}\n"
    write(folder / f"triton_ascend-{version}.dist-info/METADATA", metadata)
    return {"PYTHONPATH": str(folder), "TRITONPIPE_PINNED": ""}


@pytest.mark.parametrize(
    ("edit", "used"),
    [
        # As 3.2.1 and main have it.
        (("path = _get_npucompiler_path()", "path, env = _get_npucompiler_path()"), "3.2.1"),
        (("def linalg_to_bin_enable_npu_compile_A2_A3", "def renamed"), "3.2.0"),
    ],
)
def test_the_users_own_release_is_used_if_it_passes_a_probe(cli, tmp_path, edit, used):
    (site := tmp_path / "site").mkdir()
    path = script(tmp_path / "s.py", {"k": "v += 1"})
    done = cli("check", path, "-t", NPU, "--format", "json", env=release_with(site, "3.2.1", edit))
    (job,) = done.jobs
    assert (job["status"], job["toolchain"].split(",")[0]) == ("ok", f"triton-ascend {used}")
    assert ("failed a first probe" in str(done.report["notes"])) == (used == "3.2.0")


def test_an_overflow_from_nan_handling_says_how_to_avoid_it(session, tmp_path):
    kernel = """
        @triton.jit
        def least(x, n, B: tl.constexpr, NAN: tl.constexpr):
            best = tl.full((B,), float("inf"), tl.float32)
            for start in range(0, n, B):
                v = tl.load(x + start + tl.arange(0, B))
                best = tl.minimum(v, best, tl.PropagateNan.ALL if NAN else tl.PropagateNan.NONE)
            tl.store(x, tl.min(best))

        for size, nan in (16384, False), (16384, True), (65536, True):
            least[(1,)](pointer, 1 << 20, size, nan)
    """
    jobs = check(session, write(tmp_path / "s.py", HEAD, kernel), until=()).jobs
    verdicts = [(job.status, "propagate_nan" in str(job.findings)) for job in jobs]
    assert verdicts == [("failed", True), ("ok", False), ("failed", False)]
