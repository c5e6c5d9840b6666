"""Stage by stage, from stored artifacts, the results are the vendor's own."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from support import CASES, ROOT, pinned, write

import tritonpipe
from tritonpipe.toolchains.environment import steers_compiler, worker_environment

PIPELINE = f"""
targets: [cuda:90, hip:gfx942]
toolchains: TOOLCHAIN
x-common: &common
  source: {CASES / "compile/kernels.py"}
  constexprs: {{BLOCK: 64}}
  options: {{num_warps: 8}}
kernels:
  - <<: *common
    function: matmul
    signature:
      {{a: "*fp16:16", b: "*fp16:16", c: "*fp16:16", N: "i32:16", K: "i32:16", stride: "i32:1"}}
  - {{<<: *common, function: softmax, signature: {{x: "*fp32:16", out: "*fp32", n: i32}}}}
  - {{<<: *common, function: squash, signature: {{x: "*fp32"}}}}
"""
STAGES = {"cuda": ["ptx", "cubin"], "hip": ["amdgcn", "hsaco"]}


@pytest.mark.parametrize("requirement", ["triton==3.9.0", "triton==3.6.0"])
def test_every_stage_equals_triton_compile(requirement, session, cache_dir, tmp_path):
    python = pinned(requirement).python
    env = os.environ | {"TRITON_HOME": str(tmp_path)}
    subprocess.run(
        [python, ROOT / "tests/oracles/triton_compile.py", tmp_path], check=True, env=env
    )
    path = write(tmp_path / "p.yaml", PIPELINE.replace("TOOLCHAIN", requirement))

    session.run(session.plan(tritonpipe.load(path), tritonpipe.Selection(until=("llir",))))
    # New workers, which have none of the state that the earlier stages leave in LLVM.
    report = tritonpipe.run(path, cache_dir=cache_dir, jobs=1)

    assert [job.status for job in report.jobs] == ["ok"] * 6
    for job in report.jobs:
        for stage in ["ttir", "ttgir", "llir", *STAGES[job.target.backend]]:
            theirs = tmp_path / f"{job.target}-{job.name}-{stage}"
            assert Path(job.stage(stage).artifact).read_bytes() == theirs.read_bytes(), theirs.name
        assert job.metrics["registers"] > 0
        assert job.metrics["spill_bytes"] == 0
        assert (job.metrics["shared_bytes"] > 1024) == (job.name == "matmul")


@pytest.mark.parametrize("requirement", ["triton==3.9.0", "triton==3.6.0"])
def test_a_kernel_that_asks_for_its_target_is_told_the_jobs(requirement, session, tmp_path):
    kernel = """
        import triton
        import triton.language as tl
        from triton.language.target_info import cuda_capability_geq

        # tritonpipe: kernel {signature: {x: "*i32"}}
        @triton.jit
        def which(x):
            tl.store(x, 700 + 10 * tl.target_info.is_hip() + cuda_capability_geq(9))
    """
    targets = ["cuda:80", "cuda:90", "hip:gfx942"]
    path = write(tmp_path / "k.py", kernel)
    pipeline = tritonpipe.pipeline([path], targets, toolchains=requirement)
    report = session.run(session.plan(pipeline, tritonpipe.Selection(until=("ttir",))))
    stored = [re.findall(r"constant (\d+)", job.ir("ttir")) for job in report.jobs]
    assert stored == [["700"], ["701"], ["710"]]


@pytest.mark.parametrize("requirement", ["triton==3.9.0", "triton==3.6.0"])
def test_a_descriptor_of_three_axes_compiles_for_a_cluster(requirement, session, tmp_path):
    kernel = """
        import triton
        import triton.language as tl

        # tritonpipe: kernel {signature: {x: "*fp16:16"}, options: {num_ctas: 2}}
        @triton.jit
        def double(x):
            tiles = tl.make_tensor_descriptor(x, [8, 8, 64], [512, 64, 1], [4, 8, 64])
            tiles.store([4, 0, 0], tiles.load([0, 0, 0]) * 2)
    """
    path = write(tmp_path / "k.py", kernel)
    (job,) = session.run(tritonpipe.pipeline([path], "cuda:90", toolchains=requirement)).jobs
    assert job.status == "ok"


def test_keys_cover_the_variables_that_triton_says_change_its_output():
    folder = Path(pinned("triton").folder)
    script = """
import os, re, sys
from triton._C.libtriton import get_cache_invalidating_env_vars
with open(sys.argv[1], "rb") as library:
    for name in set(re.findall(rb"\\0([A-Z][A-Z0-9]+_[A-Z0-9_]{3,50})(?=\\0)", library.read())):
        os.environ[name.decode()] = "1"
        if name.decode() not in get_cache_invalidating_env_vars():
            del os.environ[name.decode()]
print(*get_cache_invalidating_env_vars())
"""
    command = [pinned("triton").python, "-c", script, folder / "_C/libtriton.so"]
    names = subprocess.check_output(command, text=True).split()
    assert len(names) > 10
    fixed = worker_environment({}, Path("scratch"))
    assert [name for name in names if not (steers_compiler(name) or name in fixed)] == []


BROKEN = """
import triton
import triton.language as tl


@triton.jit
def helper(B: tl.constexpr):
    return tl.arange(0, B) + missing


# tritonpipe: kernel {signature: {x: "*i32"}, constexprs: {B: 16}}
@triton.jit
def in_helper(x, B: tl.constexpr):
    tl.store(x + helper(B), 0)


# tritonpipe: kernel {signature: {x: "*i32"}, constexprs: {B: 16}}
@triton.jit
def in_library(x, B: tl.constexpr):
    tl.store(x, tl.sum(tl.arange(0, B), 3))


# tritonpipe: kernel {signature: {x: "*i32"}, matrix: {B: [16, 32]}}
@triton.jit
def asserts(x, B: tl.constexpr):
    tl.static_assert(B > 16, "B is too small")
    tl.store(x, B)
"""


@pytest.mark.parametrize("target", ["cuda:90", "Ascend910B3"])
def test_an_error_in_a_kernel_fails_its_job_at_the_users_line(target, session, tmp_path):
    source = write(tmp_path / "broken.py", BROKEN)

    jobs = session.run(tritonpipe.pipeline([source], target)).jobs

    assert [job.status for job in jobs] == ["failed", "failed", "failed", "ok"]
    errors = [job.findings[0] for job in jobs[:3]]
    assert [(error.rule, error.file, error.line) for error in errors] == [
        ("compile-error", str(source), line) for line in (7, 19, 25)
    ]
    assert "missing is not defined" in errors[0].message
    assert errors[2].message == "frontend: static assertion failed: B is too small"
    assert jobs[0].stage("ttir").reason == "frontend failed"


def test_block_pointers_get_advice_where_triton_has_removed_them(session, tmp_path):
    path = write(
        tmp_path / "p.yaml",
        f"""
        targets: cuda:90
        toolchains: triton==3.9.0
        kernels:
          source: {CASES / "ascend/kernels.py"}
          function: column_block_ptr
          signature: {{x: "*fp32", out: "*fp32"}}
          constexprs: {{B: 64}}
        """,
    )
    (finding,) = session.run(tritonpipe.load(path)).findings
    assert finding.line == 91
    assert "--toolchain triton==3.8.0" in finding.help


def test_an_abort_fails_one_job_with_the_compilers_words(session, tmp_path):
    path = write(
        tmp_path / "p.yaml",
        f"""
        targets: [cuda:81, cuda:80]
        kernels:
          source: {CASES / "compile/kernels.py"}
          function: softmax
          signature: {{x: "*fp32", out: "*fp32", n: i32}}
          constexprs: {{BLOCK: 1024}}
        """,
    )
    aborted, fine = session.run(tritonpipe.load(path)).jobs
    assert (aborted.status, fine.status) == ("failed", "ok")
    (stage,) = (stage for stage in aborted.stages if stage.failure)
    assert stage.outcome == "crashed"
    assert "sm_81" in stage.failure.log
