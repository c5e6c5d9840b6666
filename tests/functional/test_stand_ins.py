"""What a script sees of a machine that is not there, and that no test passes on a stand-in."""

import pytest
from msgspec.structs import replace
from support import CASES, write
from support.loading import FILL, load_source

import tritonpipe

CURRENT = CASES / "current"
NPU = "Ascend910B3"


def copied(name, folder, edit=("", "")):
    return write(folder / name, (CURRENT / name).read_text().replace(*edit))


@pytest.mark.parametrize(
    ("imports", "device", "block"),
    [
        ("import torch_npu", "", 4096),
        ("import torch_npu", "cuda", 65536),
        ("import setup_device", "", 4096),
        ("from torch_npu.contrib import transfer_to_npu", "", 65536),
        ("", "", 65536),
        ("", "npu", 4096),
    ],
)
def test_a_script_that_imports_torch_npu_sees_no_cuda(session, tmp_path, imports, device, block):
    write(tmp_path / "setup_device.py", "import os, torch_npu")
    path = copied("both_devices.py", tmp_path, ("import torch_npu", imports))
    pipeline = replace(tritonpipe.pipeline([path], NPU), torch_device=device)
    (loaded,) = session.load(pipeline).values()
    assert [kernel.constexprs for kernel in loaded.kernels] == [{"B": block}]


@pytest.mark.parametrize(
    ("name", "target", "stood_in"),
    [
        ("load_library.py", NPU, [("libbuilt_with_cann.so", 6)]),
        ("cublas_proton.py", "cuda:90", [("cuBLAS", 8), ("Proton", 9)]),
    ],
)
def test_native_code_does_not_stop_a_script(tmp_path, name, target, stood_in):
    loaded = load_source(copied(name, tmp_path), target)
    assert [kernel.name for kernel in loaded.kernels] == ["clear"]
    assert [(note.data["name"], note.line) for note in loaded.notes] == stood_in


def test_a_library_that_is_only_probed_for_stays_missing(tmp_path):
    probing = """
        import ctypes
        ctypes.CDLL("libneeded.so").start(0)
        try:
            ctypes.CDLL("libfaster.so")
        except OSError:
            fill[(1,)](pointer, 8, 8)
    """
    loaded = load_source(write(tmp_path / "s.py", FILL, probing))
    assert len(loaded.kernels) == 1
    assert [note.data["name"] for note in loaded.notes] == ["libneeded.so", "libneeded.so.start"]


@pytest.mark.parametrize("without_it", ["pass", "raise SystemExit('it is needed')"])
def test_a_library_whose_absence_skips_every_launch_gets_a_stand_in(tmp_path, without_it):
    guarded = f"""
        import ctypes
        try:
            ctypes.CDLL("libneeded.so")
        except OSError:
            {without_it}
        else:
            fill[(1,)](pointer, 8, 8)
    """
    loaded = load_source(write(tmp_path / "s.py", FILL, guarded))
    assert [kernel.name for kernel in loaded.kernels] == ["fill"]
    assert [note.data["name"] for note in loaded.notes] == ["libneeded.so"]


def test_a_launch_that_may_rest_on_a_made_up_number_says_so(session, tmp_path):
    launches = """\
        import acl
        acl.init()
        fill[(1,)](pointer, 8, 8)
        fill[(acl.cores(),)](pointer, 8, 16)
        block = 32 // int(acl.rt.limits()["vector"])
        fill[(1,)](pointer, 8, block)
    """
    report = session.run(tritonpipe.pipeline([write(tmp_path / "s.py", FILL, launches)], NPU))
    warned = [
        [(*one.data["names"], one.line) for one in job.findings if one.severity == "warning"]
        for job in report.jobs
    ]
    assert warned == [[], [("acl.cores", 13)], [("acl.cores", "acl.rt.limits", 15)]]
    noted = [(note.data["name"], note.line) for note in report.notes]
    assert noted == [("acl.cores", 13), ("acl.rt.limits", 14)]


def test_no_test_passes_on_a_stand_in(cli, tmp_path):
    tests = """
        import pytest, torch, torch_npu
        import triton.language.extra.cann.extension as al
        import triton.profiler as proton

        torch.ops.load_library("libops.so")
        x = torch.zeros(8, device="npu")

        @triton.jit
        def newer(out):
            tl.store(out, al.sub_vec_id())

        @triton.jit
        def first(out):
            tl.store(out, al.get_element(tl.load(out + tl.arange(0, 8)), (3,)) + 1)

        def test_runs():
            with proton.scope("fill"):
                fill[(1,)](x, 8, 8)
            first[(1,)](x)
            assert x.tolist() == [2] + [1] * 7 and not x.is_cuda

        def test_library():
            assert torch.ops.mine.scale(x)

        def test_extension():
            assert torch_npu.fast_gelu(x)

        def test_number():
            fill[(torch.npu.unknown_cores(),)](x, 8, 8)

        def test_graph():
            torch.npu.NPUGraph().replay()

        def test_newer():
            with pytest.raises(Exception):
                newer[(1,)](x)
    """
    done = cli("test", write(tmp_path / "test_s.py", FILL, tests), "-t", NPU, "--format", "json")
    outcomes = {test["name"].partition("::")[2]: test["outcome"] for test in done.report["tests"]}
    not_run = ("test_library", "test_extension", "test_number", "test_graph", "test_newer")
    assert outcomes == {"test_runs": "passed", **dict.fromkeys(not_run, "not-run")}
    assert done.status == 1


def test_a_refusal_that_a_test_expects_is_no_error(session, tmp_path):
    launches = """
        import pytest
        with pytest.raises(triton.CompilationError, match="power of 2"):
            fill[(1,)](pointer, 8, 3)
        fill[(1,)](pointer, 8, 5)
    """
    path = write(tmp_path / "s.py", FILL, launches)
    report = session.run(tritonpipe.pipeline([path], "cuda:90"))
    assert [[one.severity for one in job.findings] for job in report.jobs] == [["note"], ["error"]]
    assert not report.notes
