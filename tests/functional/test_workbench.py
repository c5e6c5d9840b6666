"""show, trace, diff and bisect."""

import re
from pathlib import Path

import pytest
from support import CASES, ROOT, write

TOUR = ROOT / "pipelines/examples/tour.yaml"
ADD = [TOUR, "--kernel=add", "--target=cuda:90"]
BUCKET = [TOUR, "--kernel=bucket", "--target=Ascend910B3"]
UNSUPPORTED = """
import triton
import triton.language as tl


# tritonpipe: kernel {signature: {x: "*i32"}}
@triton.jit
def sorts(x):
    offsets = tl.arange(0, 64)
    tl.store(x + offsets, tl.sort(tl.load(x + offsets)))


@triton.jit
def sums(a, b, c, d, e, f):
    return a + d, b + e, c + f


# tritonpipe: kernel {signature: {x: "*fp32"}}
@triton.jit
def reduces(x):
    values = tl.load(x + tl.arange(0, 64))
    a, b, c = tl.reduce((values, values * 2, values * 3), 0, sums)
    tl.store(x, a + b + c)
"""


def test_show_prints_the_last_mlir_without_locations(warm_cli):
    plain = warm_cli("show", *ADD).stdout
    assert 'ttg.target = "cuda:90"' in plain
    assert "loc(" not in plain
    assert "kernels.py" in warm_cli("show", *ADD, "--locations").stdout
    assert '"tt.load"' in warm_cli("show", *ADD, "--generic").stdout


def test_printed_ir_holds_no_ci_command_and_means_the_same(warm_cli):
    kernel = r"""
        import triton
        import triton.language as tl

        # tritonpipe: kernel {signature: {x: "*i32"}}
        @triton.jit
        def loud(x):
            code: tl.constexpr = "/*\n::error::one ##[error]two */ mov.u32 $0, 7;"
            tl.store(x, tl.inline_asm_elementwise(code, "=r", [], tl.int32, True, 1))
    """
    path = write(Path("loud.py"), kernel)
    ttir, ptx = (warm_cli("show", path, "-t", "cuda:90", "-s", s).stdout for s in ("ttir", "ptx"))
    assert r"\0A::error::one #\23[error]two" in ttir
    assert "\n: :error::one ## [error]two" in ptx
    printed = write(Path("loud.ttir"), ttir)
    assert r"#\23[error]two" in warm_cli("opt", printed).stdout
    warm_cli("opt", printed, "-o", "parsed.ttir")
    assert "##[error]two" in Path("parsed.ttir").read_text()


@pytest.mark.parametrize("stage", ["ttgir", "llir", "ptx"])
def test_show_highlights_and_changes_nothing_else(warm_cli, stage):
    colored = warm_cli("show", *ADD, "-s", stage, env={"FORCE_COLOR": "1", "NO_COLOR": None}).stdout
    assert "\x1b[" in colored
    plain = warm_cli("show", *ADD, "-s", stage).stdout
    assert re.sub(r"\x1b\[[\d;]*m", "", colored).strip() == plain.strip()


@pytest.mark.parametrize(
    ("target", "stage", "load", "store"),
    [
        ("cuda:90", "ttgir", "tt.load", "tt.store"),
        ("cuda:90", "llir", "ld.global", "st.global"),
        ("cuda:90", "ptx", "ld.global", "st.global"),
        ("hip:gfx942", "amdgcn", "_load_dwordx4 v", "_store_dwordx4"),
        ("Ascend910B3", "hivm", "hivm.hir.load", "hivm.hir.store"),
    ],
)
def test_show_keeps_what_came_from_one_line(warm_cli, target, stage, load, store):
    loading, storing = (
        warm_cli("show", TOUR, "-k", "add", "-t", target, "-s", stage, "--line", line).stdout
        for line in ("11", "kernels.py:12")
    )
    assert (load in loading, store in loading) == (True, False)
    assert (load in storing, store in storing) == (False, True)


def test_trace_lists_tritons_passes(warm_cli):
    report = warm_cli("trace", *ADD, "--format=json").report
    assert [trace["stage"] for trace in report["traces"]] == ["ttir", "ttgir", "llir"]
    passes = {step["pass"]: step for step in report["traces"][1]["passes"]}
    first, coalesce = passes["convert-triton-to-tritongpu"], passes["tritongpu-coalesce"]
    assert first["options"]["target"] == "cuda:90"
    assert coalesce["changed"]
    assert coalesce["lines"] > first["lines"]
    assert coalesce["seconds"] > 0
    assert not passes["tritongpu-accelerate-matmul"]["changed"]

    table = warm_cli("trace", *ADD, "-s", "ttgir", "--changed").stdout
    assert re.search(r"tritongpu-coalesce +[\d.]+ +\d+  changed", table)
    assert "tritongpu-accelerate-matmul" not in table


def test_trace_shows_one_pass_and_ends_at_the_stages_output(warm_cli):
    diff = warm_cli("trace", *ADD, "--diff=tritongpu-coalesce").stdout
    assert re.search(r"(?m)^\+.*sizePerThread = \[4\]", diff)
    assert "// no change" in warm_cli("trace", *ADD, "--diff=tritongpu-accelerate-matmul").stdout
    *_, last = warm_cli("trace", *ADD, "-s", "ttgir", "--format=json").report["traces"][0]["passes"]
    after = warm_cli("trace", *ADD, "-s", "ttgir", "--after", last["pass"]).stdout
    assert after.partition("\n")[2].strip() == warm_cli("show", *ADD).stdout.strip()


def test_trace_lists_ascends_passes(warm_cli):
    traces = warm_cli("trace", *BUCKET, "--format=json").report["traces"]
    _, adapter, hivm = (
        {step["pass"]: step["changed"] for step in trace["passes"]} for trace in traces
    )
    # It runs passes of its own, which are not listed apart.
    assert list(adapter.items())[-1] == ("triton-to-linalg", True)
    assert not any(name.startswith("cse") for name in adapter)
    assert (hivm["hivm-lower-to-loops#1"], hivm["hivm-lower-to-loops#2"]) == (False, True)


def test_diff_compares_targets_and_toolchains(warm_cli):
    both = [*ADD, "--target=hip:gfx942"]
    assert warm_cli("diff", *both, "--stage=ttir").status == 0
    done = warm_cli("diff", *both)
    assert done.status == 1
    assert re.search(r"(?m)^-#blocked.*Warp = \[32\].*\n(-.*\n)*\+#blocked.*\[64\]", done.stdout)
    done = warm_cli("diff", *ADD, "--toolchain=triton==3.6.0", "--toolchain=triton==3.9.0")
    assert done.stdout.splitlines()[:2] == [
        "--- ttgir of add, cuda:90, triton 3.6.0",
        "+++ ttgir of add, cuda:90, triton 3.9.0",
    ]


def test_diff_sees_through_names_and_locations_but_not_operands(warm_cli):
    original = CASES / "ir/add_ten_triton31.ttir"
    moved = original.read_text().replace("kernel.py", "elsewhere.py").replace("%arg0", "%source")
    write(Path("moved.ttir"), moved)
    write(Path("swapped.ttir"), moved.replace("tt.load %10", "tt.load %8"))
    same, other = (
        warm_cli("diff", original, name, "-t", "cuda:80", "-s", "ttir")
        for name in ("moved.ttir", "swapped.ttir")
    )
    assert (same.status, same.stdout) == (0, "")
    assert re.findall(r"(?m)^([-+]) .*(tt.load %\d+)", other.stdout) == [
        ("-", "tt.load %10"),
        ("+", "tt.load %8"),
    ]


def test_bisect_finds_where_a_rule_fires(warm_cli):
    done = warm_cli("bisect", *BUCKET, "--rule=scalarized-loop")
    assert "scalarized-loop fires first at hivm-lower-to-loops#2, in stage hivm" in done.stdout
    assert "kernels.py:18" in done.stdout
    assert warm_cli("bisect", *ADD, "--rule=unaligned-access").status == 1


def test_bisect_takes_a_users_rule_by_the_name_in_its_findings(warm_cli):
    write(
        Path("wide.py"),
        """
        from tritonpipe.analysis import Pass


        class Wide(Pass):
            name = "wide-load"
            reads = "ttgir"

            def run(self, unit):
                if "sizePerThread = [4]" in str(unit.module):
                    yield self.finding(unit.module.walk("tt.load")[0], "wide")
        """,
    )
    write(Path("p.yaml"), f"extends: {TOUR}\nstages: {{mine: {{uses: ./wide.py, needs: ttgir}}}}")
    done = warm_cli("bisect", "p.yaml", *ADD[1:], "--rule=wide-load")
    assert "fires first at tritongpu-coalesce, in stage ttgir" in done.stdout, done.stderr


def test_bisect_finds_where_a_pattern_comes_and_goes(warm_cli):
    first, _, gone = warm_cli("bisect", *ADD, "--pattern=convert_layout").stdout.splitlines()
    assert first.endswith("appears first at tritongpu-coalesce, in stage ttgir")
    assert gone == "  gone at tritongpu-remove-layout-conversions#1"
    assert "first in stage ptx" in warm_cli("bisect", *ADD, "--pattern=[.]entry").stdout
    assert "before any pass" in warm_cli("bisect", *ADD, "--pattern=tt.load", "-s", "ttir").stdout


def test_bisect_finds_where_the_compile_fails(warm_cli):
    done = warm_cli("bisect", write(Path("kernels.py"), UNSUPPORTED), "--target=Ascend910B3")
    assert re.findall(r"(?m)^(\w+), .* fails first at (.*)", done.stdout) == [
        ("sorts", "convert-hfusion-to-hivm, in stage hivm"),
        ("reduces", "triton-to-linalg, in stage ttadapter"),
    ]
    assert "Only reduce or reduce with index are supported" in done.stdout
    assert warm_cli("bisect", *ADD).status == 1

    shown = warm_cli("show", "kernels.py", "--kernel=sorts", "--target=Ascend910B3")
    again = warm_cli("opt", *re.search(r"`tritonpipe opt (.*)`", shown.stderr)[1].split())
    assert "'hivm.hir.vsort' op failed to verify" in again.stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["show", *ADD, "--stage=ttgi"], "did you mean 'ttgir'"),
        (["show", *ADD, "--stage=cubin"], "makes a binary"),
        (["show", *ADD, "--line=eleven"], "'eleven' is not a line"),
        (["show", *ADD, "--job=2"], "there is no job 2"),
        (["trace", *ADD, "--stage=ptx"], "runs no MLIR passes"),
        (["trace", *ADD, "-s", "ttir", "--diff=inlin"], "did you mean 'inline'"),
        (["diff", TOUR, "--kernel=add"], "3  add, Ascend910B3"),
        (["bisect", *ADD, "--rule=unaligned"], "did you mean 'unaligned-access'"),
        (["bisect", *ADD, "--pattern=("], "is not a regular expression"),
        (["bisect", *ADD, "--pattern=x", "--failure"], "give only one of"),
    ],
)
def test_bad_usage(warm_cli, arguments, words):
    done = warm_cli(*arguments)
    assert done.status == 2
    assert words in done.stderr
