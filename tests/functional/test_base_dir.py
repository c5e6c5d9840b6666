"""With --base-dir, a project is cached wherever it lies, and what it saves tells no place."""

import re
import shutil
from pathlib import Path

import pytest
from support import run_cli, write

SCRIPT = """
    import torch
    import triton
    import triton.language as tl
    from helpers import first_column

    @triton.jit
    def total(x, out, n):
        rows = tl.arange(0, 256)
        tl.store(out, tl.sum(first_column(x, rows).to(tl.float32).to(tl.float16)))

    x = torch.empty(255, 64, dtype=torch.float16, device="cuda")
    total[(1,)](x, x, 255)
"""
HELPERS = """
    import triton
    import triton.language as tl

    @triton.jit
    def first_column(x, rows):
        return tl.load(x + rows * 64)
"""
OWN_PASS = """
    from tritonpipe.analysis import Pass

    class Own(Pass):
        name, reads = "own", "ttir"

        def run(self, unit):
            yield self.finding(unit.definition, "seen")
"""
PIPELINE = """
    targets: [cuda:90, Ascend910B3]
    kernels: src/script.py
    stages: {own: {uses: ./own.py, needs: ttir}}
"""


@pytest.fixture
def first(tmp_path):
    folder = tmp_path / "première"
    write(folder / "src/script.py", SCRIPT)
    write(folder / "src/helpers.py", HELPERS)
    write(folder / "own.py", OWN_PASS)
    write(folder / "pipeline.yaml", PIPELINE)
    return folder


def places(report):
    return {
        (finding["rule"], place["file"], place["line"])
        for job in report["jobs"]
        for finding in job["findings"]
        for place in (finding, *finding["related"])
    }


def test_a_moved_project_is_cached_and_its_findings_follow_it(first, tmp_path, cache_dir):
    def run(folder):
        arguments = ("run", folder / "pipeline.yaml", "--base-dir", folder, "--format", "json")
        return run_cli(*arguments, "--out", folder / "out", cwd=folder / "src", cache=cache_dir)

    before = run(first).report
    # CI often reaches its checkout through a link.
    second = tmp_path / "link"
    second.symlink_to(shutil.move(first, tmp_path / "première-2"))
    after = run(second).report

    statuses = {stage["status"] for job in after["jobs"] for stage in job["stages"]}
    assert statuses == {"cached", "skipped"}
    assert places(after) == places(before)
    assert places(after) >= {
        ("own", "script.py", 7),
        ("cast-chain", "script.py", 9),
        ("out-of-bounds", "helpers.py", 6),
        ("out-of-bounds", "script.py", 12),
    }
    for name in ("cuda-90/total.ttir", "cuda-90/total.ptx", "Ascend910B3/total.hivm"):
        artifact = (second / "out/total" / name).read_text()
        assert '"src/script.py"' in artifact
        assert '"/' not in artifact

    write(second / "own.py", OWN_PASS.replace("seen", "edited"))
    assert "edited" in run(second).stdout


def test_a_capture_holds_no_absolute_path(first, tmp_path, cache_dir):
    def run(*arguments):
        return run_cli(*arguments, "-t", "cuda:90", cwd=first, cache=cache_dir)

    run("capture", "src/script.py", "--base-dir", ".", "--out", tmp_path / "saved")
    saved = "".join(file.read_text() for file in tmp_path.glob("saved/**/*.*"))
    assert '"src/helpers.py"' in saved
    assert "premi" not in saved
    assert str(tmp_path) not in saved
    report = run("run", tmp_path / "saved/pipeline.yaml", "--until", "ttir", "--format", "json")
    assert ("out-of-bounds", "src/helpers.py", 6) in places(report.report)


def test_a_reproducer_holds_no_absolute_path(tmp_path, cache_dir):
    imports = "import triton\nimport triton.language as tl\n"
    helpers = """
        @triton.jit
        def sums(a, b, c, d, e, f):
            return a + d, b + e, c + f
    """
    refused = """
        from library.helpers import sums

        # tritonpipe: kernel {signature: {x: "*fp32"}}
        @triton.jit
        def three_sums(x):
            values = tl.load(x + tl.arange(0, 64))
            a, b, c = tl.reduce((values, values * 2, values * 3), 0, sums)
            tl.store(x, a + b + c)
    """
    write(tmp_path / "site-packages/library/helpers.py", imports, helpers)
    kernel = write(tmp_path / "elsewhere/kernel.py", imports, refused)
    base = tmp_path / "project"
    base.mkdir()
    arguments = ("show", kernel, "-t", "Ascend910B3", "-s", "ttadapter", "--base-dir", base)
    env = {"PYTHONPATH": str(tmp_path / "site-packages")}
    said = run_cli(*arguments, cwd=base, cache=cache_dir, env=env).stderr
    reproducer = Path(re.search(r"--run-reproducer (\S+)`", said)[1]).read_text()
    files = set(re.findall(r'"([^"]*\.py)"', reproducer))
    assert files == {"outside/kernel.py", "outside/library/helpers.py"}


def test_nor_does_that_of_a_pass_that_kills_its_worker(tmp_path, cache_dir):
    base = tmp_path / "project"
    aborts = f"""
        tt.func public @step(%block: !tt.ptr<tensor<64xf32>>) {{
          %one = arith.constant 1 : i32 loc("{base}/kernel.py":1:1)
          %next = tt.advance %block, [%one] : <tensor<64xf32>> loc("{tmp_path}/other.py":2:1)
          %values = tt.load %next : !tt.ptr<tensor<64xf32>>
          tt.store %block, %values : !tt.ptr<tensor<64xf32>>
          tt.return
        }}
    """
    pipeline = """
        targets: Ascend910B3
        kernels: step.ttir
        stages: {rewrite: {passes: [triton-rewrite-tensor-pointer], needs: ttir}}
    """
    write(base / "step.ttir", aborts)
    arguments = ("show", write(base / "pipeline.yaml", pipeline), "-s", "rewrite")
    said = run_cli(*arguments, "--base-dir", base, cwd=base, cache=cache_dir).stderr
    assert "SIGABRT" in said
    reproducer = Path(re.search(r"--run-reproducer (\S+)`", said)[1]).read_text()
    assert set(re.findall(r'"([^"]*\.py)"', reproducer)) == {"kernel.py", "outside/other.py"}
    assert '"/' not in reproducer
