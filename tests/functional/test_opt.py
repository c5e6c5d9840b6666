"""`tritonpipe opt`. Pipes and `-verify-diagnostics` are in tests/lit/opt."""

import re
import subprocess
from pathlib import Path

import pytest
from support import CASES, ROOT, pinned, write

OLD_TTIR = CASES / "ir/add_ten_triton31.ttir"
OLD_TTGIR = CASES / "ir/add_ten_triton31.ttgir"
TO_GPU = "-convert-triton-to-tritongpu=target=cuda:80"
OLDER = "--toolchain=triton==3.6.0"
ASCEND = "--target=Ascend910B3"
# Rewriting block pointers asserts that each was made in the function.
ABORTS = """
tt.func public @step(%block: !tt.ptr<tensor<64xf32>>) {
  %one = arith.constant 1 : i32
  %next = tt.advance %block, [%one] : <tensor<64xf32>>
  %values = tt.load %next : !tt.ptr<tensor<64xf32>>
  tt.store %block, %values : !tt.ptr<tensor<64xf32>>
  tt.return
}
"""
TWICE = """
tt.func @twice(%x: i32) -> i32 {
  %a = arith.muli %x, %x : i32
  %b = arith.muli %x, %x : i32
  %sum = arith.addi %a, %b : i32
  tt.return %sum : i32
}
"""


@pytest.fixture
def opt(warm_cli):
    def run(*arguments, status=0):
        done = warm_cli("opt", *arguments)
        assert done.status == status, done.stderr
        return done

    return run


@pytest.mark.parametrize("toolchain", ["--toolchain=triton==3.9.0", OLDER])
def test_lowers_the_ir_of_an_old_triton_step_by_step(opt, toolchain):
    converted = opt(OLD_TTIR, f"{TO_GPU} num-warps=2", toolchain).stdout
    assert 'ttg.target = "cuda:80"' in converted
    assert "warpsPerCTA = [2]" in converted
    assert "ttg.convert_layout" not in converted
    assert "ttg.convert_layout" in opt(OLD_TTGIR, "--tritongpu-coalesce", toolchain).stdout
    assert "define ptx_kernel void @add_ten" in opt(OLD_TTGIR, "-target=llvmir", toolchain).stdout


def test_lowers_for_the_chip_that_the_ir_names(opt):
    assert ".target sm_80" in opt(OLD_TTGIR, "--target=ptx").stdout
    for_amd = "-convert-triton-to-tritongpu=target=hip:gfx942"
    assert '"ttg.threads-per-warp" = 64' in opt(OLD_TTIR, for_amd).stdout
    assert "s_endpgm" in opt(OLD_TTIR, for_amd, "--target=amdgcn").stdout


def test_a_pipeline_equals_its_passes(opt):
    pipeline = "builtin.module(convert-triton-to-tritongpu{target=cuda:80},tt.func(cse))"
    assert opt(OLD_TTIR, "--pass-pipeline", pipeline) == opt(TO_GPU, OLD_TTIR, "--cse")


def test_prints_alignment_beside_each_operation_as_triton_spells_it(opt):
    printed = opt(OLD_TTIR, "-test-print-alignment").stdout
    assert (
        "%2 = tt.make_range {end = 64 : i32, start = 0 : i32} : tensor<64xi32> => contiguity = [64]"
        ", divisibility = [1073741824], constancy = [1], constant_value = <none>"
    ) in printed
    assert (
        "%4 = arith.addi %3, %2 : tensor<64xi32> => contiguity = [64], divisibility = [64]"
        in printed
    )


def test_lists_the_passes_of_every_tool_with_their_options(opt):
    sections = dict(re.findall(r"(?m)^(\S.*):\n((?: .*\n)*)", opt("--list").stdout))
    assert "--tritongpu-pipeline\n      num-stages=<int>" in sections["triton 3.9.0"]
    assert "max-iterations=10 (fixed)" in sections["triton 3.9.0"]
    assert sections["triton 3.9.0"].count("  --") > 100
    assert "--triton-rewrite-tensor-pointer" in sections["triton-ascend 3.2.0"]
    assert "named-ops=<bool>" in sections["triton-adapter-opt"]
    assert "--hivm-plan-memory" in sections["bishengir-opt"]
    assert "--remove-cast-chains" in sections["Python"]


def test_one_command_crosses_ascends_three_tools(opt):
    passes = ["-triton-combine", "-triton-to-linalg=named-ops=true", "-convert-arith-to-hfusion"]
    done = opt(OLD_TTIR, *passes, "--mlir-print-ir-after-all")
    assert "linalg.elemwise_binary {fun = #linalg.binary_fn<add>}" in done.stdout
    assert re.findall(r"IR Dump After (\S+)", done.stderr) == [
        "triton-combine",
        "triton-to-linalg",
        "convert-arith-to-hfusion",
    ]
    assert "error" not in done.stderr


def test_runs_a_python_pass_of_the_users_between_mlir_passes(opt):
    write(
        Path("products.py"),
        """
        from dataclasses import dataclass

        from tritonpipe.analysis import Pass


        @dataclass(frozen=True)
        class Products(Pass):
            name = "products"
            reads = "ttir"
            noun: str = "product"

            def run(self, unit):
                for op in unit.module.walk("arith.muli"):
                    yield self.finding(op, f"a {self.noun}")
        """,
    )
    file = write(Path("twice.mlir"), TWICE)
    done = opt(file, "--load-pass-plugin=products.py", "-products", "-cse", "-products=noun=square")
    assert re.findall(r"twice.mlir:(\d).*\[products\]: a (\w+)", done.stderr) == [
        ("2", "product"),
        ("3", "product"),
        ("2", "square"),
    ]


def test_each_part_of_a_split_file_stands_alone(opt):
    file = write(Path("parts.mlir"), f"{TWICE}// -----\nnonsense\n// -----{TWICE}")
    done = opt(file, "-split-input-file", "-cse", status=2)
    assert [part.count("arith.muli") for part in done.stdout.split("// -----")] == [1, 0, 1]
    assert "parts.mlir:8:1: custom op 'nonsense' is unknown" in done.stderr


def test_writes_the_output_file_only_on_success(opt):
    opt(OLD_TTIR, "-o", "out.mlir")
    opt(OLD_TTIR, "-tritongpu-coalesce", "-o", "out.mlir", status=1)
    assert Path("out.mlir").read_text() == opt(OLD_TTIR).stdout


def test_a_file_as_people_save_it(opt):
    messy = Path("模块 é.mlir")
    messy.write_bytes(("\ufeff// 注释" + TWICE).replace("\n", "\r\n").encode())
    assert opt(messy, "-cse") == opt(write(Path("clean.mlir"), TWICE), "-cse")


def test_prints_locations_and_generic_form_on_request(opt):
    assert "loc(" not in opt(OLD_TTIR).stdout
    assert 'loc("kernel.py":9:45)' in opt(OLD_TTIR, "--mlir-print-debuginfo").stdout
    pretty = opt(OLD_TTIR, "--mlir-print-debuginfo", "--mlir-pretty-debuginfo").stdout
    assert ("> kernel.py:9:45\n" in pretty, "loc" in pretty) == (True, False)
    assert '"tt.load"(' in opt(OLD_TTIR, "--mlir-print-op-generic").stdout


def test_allows_unregistered_dialects_on_request(opt):
    file = write(Path("foreign.mlir"), '"mine.use"() : () -> ()')
    opt(file, status=2)
    for where in ([], [OLDER]):
        assert "mine.use" in opt(file, "-allow-unregistered-dialect", *where).stdout
    file.write_text('tt.func @f() {\n"mine.use"() : () -> ()\ntt.return\n}')
    assert "mine.use" in opt(file, "-allow-unregistered-dialect", ASCEND).stdout


def test_prints_layouts_in_place_on_request(opt):
    printed = opt(OLD_TTGIR, "-mlir-print-local-scope", "--mlir-print-debuginfo").stdout
    assert ", #ttg.blocked<{sizePerThread" in printed
    assert not re.search(r"#(blocked|loc)", printed)


def test_an_option_that_is_left_out_has_triton_opts_default(opt):
    """No back end runs this pass, and with zeros for its options it refuses any module."""
    timed = TWICE.replace("%a =", 'proton.record start "a"\nproton.record end "a"\n%a =')
    file = write(Path("f.mlir"), f'module attributes {{"ttg.num-warps" = 4 : i32}} {{{timed}}}')
    opt(file, "-convert-proton-to-protongpu")
    refused = opt(file, "-convert-proton-to-protongpu=scratch-mem-alignment=0", status=1)
    assert "must be power of 2" in refused.stderr


def test_a_program_that_has_every_pass_gets_the_whole_command(opt):
    file = write(
        Path("parts.mlir"),
        """
        module attributes {hivm.module_core_type = #hivm.module_core_type<AIV>} {}
        // -----
        // expected-error @+1 {{unknown}}
        nonsense
        """,
    )
    flags = (ASCEND, "-split-input-file", "-verify-diagnostics", "--mlir-print-value-users")
    assert "module_core_type<AIV>" in opt(file, "-cse", *flags).stdout
    file.write_text(file.read_text().replace("{{unknown}}", "{{other words}}"))
    assert "parts.mlir:4:1: error: unexpected error" in opt(file, *flags, status=1).stderr


def test_a_warm_worker_does_not_convert_fp8_as_for_the_chip_before(opt):
    tensor = "tensor<256x{}, #b>".format
    file = write(
        Path("fp8.mlir"),
        "#b = #ttg.blocked<{sizePerThread = [4], threadsPerWarp = [64], warpsPerCTA = [1], "
        'order = [0]}>\nmodule attributes {"ttg.num-warps" = 1, "ttg.threads-per-warp" = 64} {\n'
        f"tt.func @f(%x: {tensor('f32')}) {{\n"
        f"%y = tt.fp_to_fp %x, rounding = rtne : {tensor('f32')} -> {tensor('f8E5M2FNUZ')}\n"
        "tt.return\n}}",
    )
    for arch, has_instruction in (("gfx942", True), ("gfx950", False)):
        lowered = opt(file, f"-convert-triton-amdgpu-to-llvm=arch={arch}", OLDER).stdout
        assert ("cvt.pk.bf8.f32" in lowered) == has_instruction


def test_an_unknown_pass_installs_nothing(cli, tmp_path):
    folder = tmp_path / "toolchains"
    folder.mkdir()
    installed = Path(pinned("triton").python).parents[1]
    (folder / installed.name).symlink_to(installed)
    done = cli("opt", OLD_TTIR, "-hivm-zzz", env={"TRITONPIPE_TOOLCHAIN_DIR": str(folder)})
    assert (done.status, "--target=Ascend910B3 installs" in done.stderr) == (2, True)
    assert not list(folder.glob("*ascend*"))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["-tritongpu-coalese"], "did you mean 'tritongpu-coalesce'"),
        (["-hivm-plan-memry"], "did you mean 'hivm-plan-memory'"),
        (["-mlir-timing"], "has no switch for mlir-timing"),
        (["-zzz", ASCEND], "unknown pass 'zzz' for Ascend910B3"),
        (["-zzz"], "`tritonpipe opt --list`"),
        (["-convert-triton-to-tritongpu=targt=x"], "did you mean 'target'"),
        (["-canonicalize=max-iterations=3"], "cannot set the option 'max-iterations'"),
        (["-tritongpu-pipeline=num-stages=99999999999"], "must be a 32-bit integer"),
        (["-tritongpu-pipeline=num-stages=2,x=1"], "options are separated by spaces"),
        (["--pass-pipeline=builtin.module(cse"], "lacks a closing )"),
        (["-tritongpu-coalesce", "-triton-to-linalg"], "pipe one `tritonpipe opt` into another"),
        (["-target=llvmir"], "only ttgir can be lowered"),
        (["-unaligned-access"], "unaligned-access reads ttgir, and this module is ttir"),
        (["-ub-overflow"], "ub-overflow is not a pass for cuda:80"),
        (["-tritongpu-coalesce", ASCEND], "unknown pass 'tritongpu-coalesce' for Ascend910B3"),
        (["--run-reproducer"], "holds no reproducer's pipeline"),
        (["-o", "absent/out.mlir"], "cannot write absent/out.mlir"),
        (["-o"], "-o needs a value"),
        (["another.mlir"], "opt reads one file"),
    ],
)
def test_bad_usage(opt, arguments, words):
    assert words in opt(OLD_TTIR, *arguments, status=2).stderr


@pytest.mark.parametrize("where", [OLDER, ASCEND])
def test_a_crash_has_a_name_a_message_and_a_reproducer_that_repeats_it(opt, where):
    file = write(Path("aborts.mlir"), ABORTS)
    first = opt(file, "-cse", "-triton-rewrite-tensor-pointer", "-symbol-dce", where, status=1)
    reproducer = re.search(r"--run-reproducer (\S+)`", first.stderr)[1]
    again = opt("--run-reproducer", reproducer, status=1)
    for done in (first, again):
        assert "the pass that failed is triton-rewrite-tensor-pointer" in done.stderr
        assert "Assertion `rewritedInfo.count(op.getPtr())' failed" in done.stderr


def test_a_failure_in_an_ascend_program_has_them_too(opt):
    passes = ["-triton-to-linalg", "-cse", "-convert-linalg-to-hfusion", "-canonicalize"]
    first = opt(OLD_TTIR, *passes, "--mlir-pass-pipeline-crash-reproducer=r.mlir", status=1)
    for done in (first, opt("--run-reproducer", "r.mlir", status=1)):
        assert "the pass that failed is convert-linalg-to-hfusion" in done.stderr
        assert "kernel.py:9:55: failed to legalize operation 'linalg.generic'" in done.stderr


def test_a_layout_that_the_switch_does_not_know_cannot_crash_the_worker(tmp_path):
    script = """
        import ctypes
        from triton._C.libtriton import ir
        from tritonpipe.worker.compile import unregistered

        unregistered._switch = lambda *_: ctypes.string_at(0)
        unregistered.allow_unregistered_dialects(ir.context())
        print("alive")
    """
    command = [pinned("triton").python, write(tmp_path / "script.py", script)]
    env = {"PYTHONPATH": str(ROOT)}
    assert subprocess.check_output(command, cwd=tmp_path, env=env, text=True) == "alive\n"
