"""Each mistake in a pipeline file gets its line, its cause and, where one fits, a hint."""

import resource
import subprocess

import pytest
from support import TRITONPIPE, write
from support.project import Project

import tritonpipe

CLEAN = """\
version: 1
targets: [cuda:90]
kernels:
  - source: kernels.py
    function: scale
    signature: {x: "*fp32:16", out: "*fp32:16"}
    constexprs: {BLOCK: 1024}
    options: {num_warps: 4}
    args: {n: 4096}
    grid: ["cdiv(n, BLOCK)"]
stages:
  loads: {uses: ./loads.py, needs: ttir}
"""
LAST = "needs: ttir}\n"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return Project(tmp_path_factory.mktemp("bad-input")).folder


@pytest.mark.parametrize(
    ("old", "new", "line", "cause", "hint"),
    [
        ("[cuda:90]", "[cuda:90", 3, "broken YAML", "it starts on line 2"),
        ("    function", "\tfunction", 5, "a tab cannot indent", "spaces"),
        ("    options", "    constexprs", 8, "'constexprs' is repeated: it is on line 7", ""),
        ("signature:", "signatur:", 6, "unknown key 'signatur'", "did you mean 'signature'"),
        ('"*fp32:16",', "*fp32:16,", 6, "as an alias", 'quote it: "*fp32:16"'),
        ('"*fp32:16",', "*fp32,", 6, "as an alias", 'quote it: "*fp32"'),
        ("kernels:", "torch-device: gpu\nkernels:", 3, "torch-device must be cuda or npu", ""),
        ("version: 1", "version: 2", 1, "unknown version 2", ""),
        ("cuda:90", "Ascend910B5", 2, "unknown target", "did you mean 'Ascend910B"),
        ("cuda:90", "Ascend950", 2, "unknown target", "did you mean 'Ascend950"),
        ("cuda:90", "cuda:91", 2, "unknown target", "'cuda:90'"),
        ("cuda:90", "gfx943", 2, "unknown target", "did you mean 'hip:gfx942'"),
        ("cuda:90", "cuda: 90", 2, "expected text", "a space after ':'"),
        ("cuda:90", "h100", 2, "unknown target 'h100'", "cuda:90"),
        ("kernels.py", "kernel.py", 4, "no such file", "did you mean 'kernels.py'"),
        ("scale", "scal", 5, "'scal'", "did you mean 'scale'"),
        ("out:", "ouy:", 6, "unknown argument of scale 'ouy'", "did you mean 'out'"),
        (', out: "*fp32:16"', "", 6, "misses the argument 'out'", "give its type"),
        ('x: "*fp32:16"', 'x: "*fp33"', 6, "unknown type 'fp33'", "did you mean 'fp32'"),
        ('x: "*fp32:16"', 'x: "*fp32:8"', 6, "unknown hint ':8'", "divisible by 16"),
        ("{BLOCK: 1024}", "{}", 4, "'BLOCK' of scale has no value", "constexprs"),
        ("BLOCK: 1024", 'BLOCK: "1024"', 7, "is the text '1024'", "no quotes"),
        ("BLOCK: 1024", "BLOCK: 2**10", 7, "is the text '2**10'", "no arithmetic"),
        ("version: 1", "version:\u00a01", 1, "a no-break space as ' '", "ASCII"),
        ("function: ", "function\uff1a", 5, "a fullwidth colon as ':'", "ASCII"),
        ("num_warps: 4", "num_wraps: 4", 8, "unknown option", "did you mean 'num_warps'"),
        ("num_warps: 4", "num_warps: 3", 8, "num_warps must be a power of 2", ""),
        ("num_warps: 4", "num_warps: four", 8, "num_warps", ""),
        ("options: {num_warps: 4}", "matrix: {BLOK: [1]}", 8, "'BLOK'", "did you mean 'BLOCK'"),
        ("options: {num_warps: 4}", "matrix: {num_warps: []}", 8, "no values", ""),
        ("options: {num_warps: 4}", "options: 4", 8, "expected a mapping, got a whole", ""),
        ('"cdiv(n, BLOCK)"', "cdiv(n, BLOCK)", 10, "cannot read the grid", "quote"),
        ("cdiv(n, BLOCK)", "n / BLOCK", 10, "cannot hold 'n / BLOCK'", "//"),
        ("cdiv(n, BLOCK)", "n + __import__('os')", 10, "a grid cannot hold", ""),
        ("needs: ttir", "needs: ttri", 12, "unknown stage 'ttri'", "did you mean 'ttir'"),
        ("needs: ttir", "needs: ptx", 12, "reads ttir, but 'ptx' makes ptx", "'ttir'"),
        ("./loads.py", "cast-chian", 12, "unknown pass", "did you mean 'cast-chain'"),
        (LAST, "needs: ttir, with: {verv: x}}", 12, "'verv'", "did you mean 'verb'"),
        (LAST, LAST + "  ttir: {needs: llir}", 13, "the stages form a cycle", ""),
        (LAST, LAST + "  llir: {needs: ttir}", 13, "reads ttgir, but 'ttir' makes ttir", "ttgir"),
        (LAST, LAST + "  cubn: {with: {a: 1}}", 13, "unknown stage", "did you mean 'cubin'"),
        (LAST, LAST + "  x: {run: [wc -l], needs: ptx}", 13, "cannot find the program", "shell"),
        (LAST, LAST + "  ../x: {run: [wc], needs: ptx}", 13, "a stage's name takes", ""),
        (LAST, LAST + "extends: cdua", 13, "unknown built-in pipeline", "did you mean 'cuda'"),
        (LAST, LAST + "extends: ./p.yaml", 13, "`extends` forms a cycle", ""),
        (LAST, LAST + "rules: {ignore: cast-chan}", 13, "unknown rule", "'cast-chain'"),
        (LAST, LAST + "rules: {severity: {loads: fatal}}", 13, "'fatal'", "warning"),
        (LAST, LAST + "budgets: {register: 1}", 13, "unknown key", "did you mean 'registers'"),
        (LAST, LAST + "toolchains: tritn==3.6.0", 13, "unknown toolchain", "'triton'"),
        (LAST, LAST + "---\nversion: 1", 13, "broken YAML", ""),
    ],
)
def test_a_mistake_is_explained(old, new, line, cause, hint, folder, session):
    assert old in CLEAN
    path = write(folder / "p.yaml", CLEAN.replace(old, new, 1))
    with pytest.raises(tritonpipe.InputError) as raised:
        session.plan(tritonpipe.load(path))
    error = raised.value
    assert (error.location.file, error.location.line) == (str(path), line), error
    assert cause in error.message
    assert hint in error.hint


def test_the_command_shows_the_line_and_exits_with_2(folder, cli):
    write(folder / "p.yaml", CLEAN.replace("signature:", "signatur:"))
    result = cli("run", "p.yaml", "--format", "json", cwd=folder)
    assert (result.status, result.stdout) == (2, "")
    assert "p.yaml:6:5" in result.stderr
    assert '6 |     signatur: {x: "*fp32:16"' in result.stderr


def test_python_is_not_a_pipeline(folder):
    with pytest.raises(tritonpipe.InputError, match="tritonpipe check"):
        tritonpipe.load(folder / "kernels.py")


def test_edited_ir_that_does_not_parse_is_bad_input(folder, cli):
    write(folder / "p.yaml", CLEAN)
    write(folder / "edited.ttir", "module {\n  nonsense\n}")
    result = cli("run", "p.yaml", "--ir", "ttir=edited.ttir", cwd=folder)
    assert result.status == 2
    assert "edited.ttir:2" in result.stderr


UNTIDY = """\
# Skalierung für 昇腾 
x-types: &types {x: "*float32:16"}
targets: SM_90
kernels:
  source: kernels.py   
  function: scale
  signature: {<<: *types, out: " *torch.float32 :16"}
  constexprs: {BLOCK: 1_024}
  matrix: {num_warps: 4}
  args: {n: 4096}
  grid: triton.cdiv(n, BLOCK)
  exclude:
stages:
  loads: {uses: loads.py, needs: [ttir]}"""  # noqa: W291


def test_a_file_as_people_type_and_save_it_gives_the_same_result(tmp_path, session):
    project = Project(tmp_path / "mes noyaux 内核")
    (clean,) = session.run(tritonpipe.load(write(project.folder / "p.yaml", CLEAN))).jobs
    (project.folder / "p.yaml").write_text(UNTIDY, "utf-8-sig", newline="\r\n")
    for path in project.folder.glob("*.py"):
        path.write_text(path.read_text() + "# déjà 完成\n", "utf-8-sig", newline="\r\n")

    (untidy,) = session.run(tritonpipe.load(project.folder / "p.yaml")).jobs

    assert (untidy.status, untidy.job.grid, untidy.findings) == ("ok", (4,), clean.findings)
    assert untidy.ir("ptx") == clean.ir("ptx")


LAUGHS = "x-0: &a0 [1, 1]\n" + "".join(
    f"x-{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(40)
)
HUGE_MATRIX = f"matrix: {{BLOCK: {[*range(9999)]}, num_stages: {[*range(9999)]}}}"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        pytest.param(LAUGHS, "more than 1,000,000 values", id="aliases"),
        pytest.param("a: " + "[" * 900, "nested more than 40 deep", id="nesting"),
        pytest.param("#" * (17 << 20), "larger than 16 MiB", id="size"),
        pytest.param(
            CLEAN.replace("options: {num_warps: 4}", HUGE_MATRIX),
            "99,980,001 jobs are more than the limit of 100,000",
            id="matrix",
        ),
    ],
)
def test_a_file_past_a_limit_is_refused_in_little_memory(text, cause, folder):
    done = subprocess.run(
        [*TRITONPIPE, "run", write(folder / "p.yaml", text), "--cache-dir", folder / "cache"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (300 << 20, 300 << 20)),
    )
    assert done.returncode == 2
    assert cause in done.stderr
    assert len(done.stderr) < 1000
