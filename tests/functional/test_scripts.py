"""Scripts and test files, run with no device."""

import re
import shutil
import sys
import venv
from pathlib import Path

import pytest
import yaml
from support import write
from support.loading import FILL, load_source

from tritonpipe.model.errors import InputError
from tritonpipe.model.location import Location

CASES = Path(__file__).parents[1] / "cases/scripts"
TRAINING = """
    import os, pathlib, resource, sys, torch

    @triton.autotune([triton.Config({"B": 64}, 2), triton.Config({"B": 128}, 8)], key=["n"],
                     cache_results=True)
    @triton.heuristics({"EVEN": lambda a: a["n"] % a["B"] == 0})
    @triton.jit
    def tuned(x, n, B: tl.constexpr, EVEN: tl.constexpr):
        pass

    @triton.jit
    def gradient(g, bias, stride):
        pass

    @triton.jit
    def huge(x, peak_kib, home: tl.constexpr, argument: tl.constexpr):
        pass

    class Layer(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            tuned[lambda a: (triton.cdiv(a["n"], a["B"]),)](x, x.numel())
            return torch.empty_like(x)

        @staticmethod
        def backward(context, g):
            if g.is_cuda:
                gradient[(1,)](torch.zeros(9, device=g.device, dtype=torch.half)[1:], None, 1)
            return g

    x = torch.randn(192, device="cuda", generator=torch.Generator("cuda"), requires_grad=True)
    with torch.cuda.device(x.device), torch.autocast("cuda"):
        y = Layer.apply(torch.nn.LayerNorm(192).cuda()(x))
    y.sum().backward()
    torch.testing.assert_close(x, y)
    big = (torch.randn(1 << 30, device="cuda") * 2).half()
    assert big.sum().item() == 1
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    huge[(1,)](big, peak, str(pathlib.Path.home()), sys.argv[1])
"""


@pytest.fixture(scope="module")
def training(tmp_path_factory):
    path = write(tmp_path_factory.mktemp("training") / "train.py", FILL, TRAINING)
    loaded = load_source(path, argv=("--fast",))
    assert loaded.notes == ()
    return lambda name: [kernel for kernel in loaded.kernels if kernel.name == name]


def test_every_config_is_a_kernel_with_its_heuristics_and_grid(training):
    found = [
        (kernel.constexprs, kernel.options["num_warps"], kernel.grid)
        for kernel in training("tuned")
    ]
    assert found == [({"B": 64, "EVEN": True}, 2, (3,)), ({"B": 128, "EVEN": False}, 8, (2,))]
    assert {(kernel.declared.line, kernel.location.line) for kernel in training("tuned")} == {
        (31, 17)
    }


def test_a_launch_in_backward_is_specialized(training):
    (kernel,) = training("gradient")
    assert kernel.signature == {"g": "*fp16", "stride": "i32:1"}
    assert kernel.constexprs == {"bias": None}


def test_a_huge_tensor_costs_no_memory(training):
    (kernel,) = training("huge")
    assert kernel.launches[0].tensors["x"].span == 2**30
    assert kernel.args["peak_kib"] < 2**20


def test_a_script_gets_its_arguments_and_the_real_home(training):
    (kernel,) = training("huge")
    assert kernel.constexprs["argument"] == "--fast"
    assert kernel.constexprs["home"] == str(Path.home())


def test_a_folder_of_scripts_and_tests_for_either_device(tmp_path):
    folder = shutil.copytree(CASES, tmp_path / "scripts")
    write(folder / "deploy.py", "raise SystemExit('this is not ours to run')")
    loaded = load_source(folder, "Ascend910B3")
    assert loaded.notes == ()
    assert [
        (kernel.name, kernel.grid, *kernel.constexprs.values()) for kernel in loaded.kernels
    ] == [
        ("clear", (524288,), 2048),
        ("replace_where", (262144,), 4096),
        *(("repeat_rows", (1,), width, 4) for width in (1, 2, 4)),
    ]
    assert not [*folder.rglob("__pycache__"), *folder.rglob(".pytest_cache")]


def test_what_gpu_code_does_around_its_launches(tmp_path):
    path = Path(shutil.copy(CASES.with_name("lifting") / "test_idioms.py", tmp_path))
    loaded = load_source(path)
    assert loaded.notes == ()
    tests = re.findall(r"def test_(\w+)", path.read_text())
    assert [kernel.constexprs["TAG"] for kernel in loaded.kernels] == tests


def test_equal_launches_keep_the_largest_grid_and_an_empty_one(tmp_path):
    launches = """
        import os
        for n in (64, 6400, 0, 640):
            fill[(n // 64,)](pointer, n, 64)
        os.environ["TRITON_ALL_BLOCKS_PARALLEL"] = "1"
        fill[(1,)](pointer, 64, 64)
    """
    kernels = load_source(write(tmp_path / "s.py", FILL, launches)).kernels
    assert [(kernel.grid, kernel.args["n"], kernel.env) for kernel in kernels] == [
        ((100,), 6400, {}),
        ((0,), 0, {}),
        ((1,), 64, {"TRITON_ALL_BLOCKS_PARALLEL": "1"}),
    ]


def test_an_entry_applies_on_top_of_a_launch(tmp_path):
    path = write(tmp_path / "s.py", FILL, "fill[(100,)](pointer, 6400, 64, num_warps=2)")
    settings = {"constexprs": {"B": 128, "OTHER": 1, "num_warps": 8}, "function": "fill"}
    (kernel,) = load_source(path, **settings).kernels
    assert (kernel.constexprs, kernel.options) == ({"B": 128}, {"num_warps": 8})
    assert kernel.grid == ("cdiv(n, B)",)


@pytest.mark.parametrize("target", ["cuda:90", "Ascend910B3"])
def test_triton_compile_in_every_spelling(tmp_path, target):
    calls = """
        from triton.compiler import ASTSource
        new = {"out": "*fp32", "n": "i32", "B": "constexpr"}
        triton.compile(ASTSource(fill, new, {"B": 8}, {(0,): [["tt.divisibility", 16]]}))
        old = ASTSource(fn=fill, signature={0: "*fp16", 1: "i32"}, constants={2: 16})
        triton.compile(old, options={"num_warps": 2})
        triton.compile(fill, signature="*i8, i64", constants={"B": 32})

        from triton.compiler import AttrsDescriptor, instance_descriptor
        from triton.backends.compiler import AttrsDescriptor as Of32
        hints = AttrsDescriptor(divisible_by_16=(0,), equal_to_1=(1,))
        triton.compile(ASTSource(fill, "*i16, i32", constants={2: 8}, attrs=hints))
        triton.compile(ASTSource(fill, "*i32, i32", {2: 8}, Of32.from_hints({1: 16})))
        configs = [instance_descriptor([0, 1], [])]
        triton.compile(fill, signature="*i64, i32", constants={2: 8}, configs=configs)
    """
    loaded = load_source(write(tmp_path / "s.py", FILL, calls), target)
    assert loaded.notes == ()
    assert [(kernel.signature, kernel.constexprs, kernel.options) for kernel in loaded.kernels] == [
        ({"out": "*fp32:16", "n": "i32"}, {"B": 8}, {}),
        ({"out": "*fp16", "n": "i32"}, {"B": 16}, {"num_warps": 2}),
        ({"out": "*i8", "n": "i64"}, {"B": 32}, {}),
        ({"out": "*i16:16", "n": "i32:1"}, {"B": 8}, {}),
        ({"out": "*i32", "n": "i32:16"}, {"B": 8}, {}),
        ({"out": "*i64:16", "n": "i32:16"}, {"B": 8}, {}),
    ]


def test_asm_is_compiled_for_the_target_that_the_script_gave(tmp_path):
    dump = """
        from triton.backends.compiler import GPUTarget
        source = triton.compiler.ASTSource(fill, "*fp32, i32", {"B": 64})
        asm = triton.compile(source, GPUTarget("cuda", 80, 32), {"num_warps": 2}).asm
        for stage in ("ptx", "ttir"):
            with open(f"{__file__}.{stage}", "w") as file:
                file.write(asm[stage])
    """
    assert (
        load_source(write(tmp_path / "s.py", FILL, dump), "Ascend910B3", allow_writes=True).notes
        == ()
    )
    assert re.search(r"(?s)\.target sm_80.*\.reqntid 64", (tmp_path / "s.py.ptx").read_text())
    assert "tt.make_range {end = 64" in (tmp_path / "s.py.ttir").read_text()


def test_a_script_stops_at_asm_that_cannot_be_compiled(tmp_path):
    path = write(tmp_path / "s.py", FILL, 'fill[(1,)](pointer, 8, 3).asm["ttir"]')
    (note,) = load_source(path).notes
    assert re.search(r"asm\['ttir'\] could not be compiled: .*power of 2", note.message)


def test_a_misspelt_keyword_is_reported_and_another_back_ends_option_is_not(tmp_path):
    launches = """
        @triton.jit
        def tile(x, BLOCK: tl.constexpr = 8): ...
        tile[(1,)](pointer, num_wraps=4, BLOKC=4)
        tile[(1,)](pointer, waves_per_eu=2, multibuffer=True, enable_warp_specialization=False)
    """
    wrong, right = load_source(write(tmp_path / "s.py", FILL, launches)).kernels
    assert right.notes == ()
    assert [(note.rule, note.line, note.help) for note in wrong.notes] == [
        ("misspelt-keyword", 13, "did you mean 'num_warps'?"),
        ("misspelt-keyword", 13, "did you mean 'BLOCK'?"),
    ]


def test_an_exit_shows_what_the_script_said(tmp_path):
    parse = "import argparse; p = argparse.ArgumentParser(); p.add_argument('n'); p.parse_args()"
    (note,) = load_source(write(tmp_path / "s.py", FILL, parse)).notes
    assert "s.py: error: the following arguments are required: n" in note.details
    assert "after `--`" in note.help


def test_a_spawned_process_is_explained(tmp_path):
    spawn = """
        import multiprocessing
        if __name__ == "__main__":
            process = multiprocessing.get_context("spawn").Process(target=int, args=("x",))
            process.start()
            process.join()
            raise SystemExit(process.exitcode)
    """
    (note,) = load_source(write(tmp_path / "s.py", spawn)).notes
    assert "processes that it spawns" in note.help


def test_a_file_whose_kernels_are_called_from_another_needs_no_launch(tmp_path):
    write(tmp_path / "parts.py", FILL)
    caller = """
        from parts import fill, pointer, triton

        @triton.jit
        def outer(out):
            fill(out, 8, 8)
        outer[(1,)](pointer)
    """
    write(tmp_path / "main.py", caller)
    loaded = load_source(tmp_path)
    assert ([kernel.name for kernel in loaded.kernels], loaded.notes) == (["outer"], ())


def test_a_new_conftest_is_noticed(tmp_path, monkeypatch):
    write(tmp_path / "parts.py", FILL)
    test = "from parts import *\ndef test_fill(): fill[(1,)](pointer, 8, 8)"
    path = write(tmp_path / "tests/test_s.py", test)
    monkeypatch.chdir(tmp_path)
    assert load_source(path).notes == ()
    conftest = write(tmp_path / "conftest.py", "import missing_plugin")
    (note,) = load_source(path).notes
    assert (note.location, "missing_plugin" in note.message) == (Location(str(conftest), 1), True)


def test_a_new_variable_matters_only_to_code_that_looks_through_them(tmp_path, monkeypatch):
    def launched(name):
        (kernel,) = load_source(tmp_path / name).kernels
        return kernel.args["n"]

    looks = "import os; n = sum(int(v) for k, v in os.environ.items() if k.startswith('MYLIB_'))"
    copies = "import time, urllib.request as r; r.getproxies_environment(); n = time.time_ns()"
    write(tmp_path / "looks.py", FILL, looks, "\nfill[(1,)](pointer, n, 8)")
    write(tmp_path / "copies.py", FILL, copies, "\nfill[(1,)](pointer, n, 8)")
    monkeypatch.setenv("RUN_NUMBER", "1")
    assert launched("looks.py") == 0
    first = launched("copies.py")
    monkeypatch.setenv("MYLIB_A", "222")
    monkeypatch.setenv("RUN_NUMBER", "2")
    assert (launched("looks.py"), launched("copies.py")) == (222, first)


@pytest.mark.parametrize(
    ("ending", "cause"),
    [("fill[(1,)](pointer)", "missing a required argument: 'n'"), ("os.abort()", "SIGABRT")],
)
def test_what_a_script_launched_outlives_it(tmp_path, ending, cause):
    path = write(tmp_path / "s.py", FILL, f"import os; fill[(1,)](pointer, 8, 8)\n{ending}")
    loaded = load_source(path)
    (note,) = loaded.notes
    assert [kernel.name for kernel in loaded.kernels] == ["fill"]
    assert (note.rule, note.location) == ("script-stopped", Location(str(path), 11))
    assert cause in note.message


def test_launches_after_the_last_line_are_recorded(tmp_path):
    script = """
        import atexit, concurrent.futures, threading

        def late():
            threading.main_thread().join()
            fill[(1,)](pointer, 8, 16)

        idle = concurrent.futures.ThreadPoolExecutor()
        idle.submit(int).result()
        threading.Thread(target=threading.Event().wait, daemon=True).start()
        threading.Thread(target=late).start()
        atexit.register(fill[(1,)], pointer, 8, 32)
    """
    loaded = load_source(write(tmp_path / "s.py", FILL, script))
    assert [kernel.constexprs["B"] for kernel in loaded.kernels] == [16, 32]
    assert loaded.notes == ()


def test_a_failing_test_does_not_stop_the_others(tmp_path):
    tests = """
        import pytest

        @pytest.mark.parametrize("block", [0, 8, 16])
        def test_fill(block):
            fill[(64 // block,)](pointer, 64, block)
    """
    path = write(tmp_path / "test_s.py", FILL, tests)
    path.write_bytes(path.read_text().replace("\n", "\r").encode("utf-8-sig"))
    loaded = load_source(path, argv=("-k", "not 16"))
    assert [kernel.constexprs for kernel in loaded.kernels] == [{"B": 8}]
    assert [(note.rule, note.line) for note in loaded.notes] == [("script-stopped", 15)]


def test_a_script_that_launches_nothing_gets_a_pipeline_that_loads(tmp_path):
    text = re.sub(r"\bn\b", "rows", FILL).replace("out", "X")
    path = write(tmp_path / "s.py", text.replace("expr)", "expr, EVEN: tl.constexpr)"))
    (note,) = load_source(path).notes
    (entry,) = yaml.safe_load(note.data["pipeline"])["kernels"]
    assert (note.rule, entry.pop("source")) == ("no-launches", str(path))
    assert entry["constexprs"] == {"B": 64, "EVEN": False}
    assert load_source(path, **entry).kernels[0].signature == {"X": "*fp32:16", "rows": "i32"}


def test_without_torch_a_script_says_so_and_a_kernel_file_loads(tmp_path, monkeypatch):
    bare = tmp_path / "bare"
    module = """
        import torch, torch.nn.functional as F

        class Layer(torch.autograd.Function):
            @staticmethod
            @torch.amp.custom_fwd(device_type="cuda")
            def forward(context, x: torch.Tensor | None): ...
    """
    path = write(tmp_path / "s.py", FILL, module)
    venv.create(bare)
    monkeypatch.setattr(sys, "executable", str(bare / "bin/python"))
    monkeypatch.setattr(sys, "path", [folder for folder in sys.path if "-packages" not in folder])
    with pytest.raises(InputError, match="needs torch") as caught:
        load_source(path)
    assert caught.value.location == Location(str(path), 11)
    assert load_source(path, function="fill", signature={"n": "i32"}).kernels[0].name == "fill"
