"""Launches as passes see them: recorded, captured, or stated in a pipeline."""

from pathlib import Path

import pytest
from support import write

import tritonpipe
from tritonpipe.analysis import Launch, Location, Tensor

KERNEL = """
    import triton
    import triton.language as tl

    @triton.jit
    def scale(x, out, n, factor, B: tl.constexpr):
        r = tl.program_id(0) * B + tl.arange(0, B)
        tl.store(out + r, tl.load(x + r, mask=r < n) * factor, mask=r < n)
"""
SCRIPT = """
    import os
    import torch

    whole = torch.zeros(8, 100, device="cuda")
    for _ in range(3):
        scale[(1,)](whole[:, :20], whole[4:], 33, float("inf"), 64)
    scale[(7, 2)](whole.t(), torch.empty(401, device="cuda"), 401, 0.5, 64)
    for n in range(1, 2000):
        scale[(n,)](whole, whole, 16 * n, 1.0, 128)
    compiled = scale.warmup(torch.float32, torch.float32, 3, 1.0, 32, grid=(1,))
    if os.fork() == 0:
        compiled[(4, 1, 1)](whole, whole, 99, 1.0, 32)
        os._exit(0)
    os.wait()
"""
PASS = """
    from tritonpipe.analysis import Pass

    class Sizes(Pass):
        name, reads = "sizes", "ttir"

        def run(self, unit):
            for launch in unit.launches:
                sizes = f"{launch.grid} {launch.tensors['x'].shape} {launch.sharing('x')}"
                yield self.finding(launch.site, sizes)
"""
STATED = """
    targets: cuda:90
    stages: {sizes: {uses: ./sizes.py, needs: ttir}}
    kernels:
      - source: kernel.py
        function: scale
        signature: {x: "*fp16", out: "*fp16", n: i32, factor: fp32}
        constexprs: {B: 64}
        grid: ["cdiv(n, B)"]
        tensors: {out: [1000]}
        launches:
          - {args: {n: 1000}, tensors: {x: [10, 100]}}
          - {args: {n: 10}, tensors: {x: {shape: [5, 2], strides: [4, 1], offset: 9, storage: out}}}
"""


@pytest.fixture(scope="module")
def script(tmp_path_factory):
    return write(tmp_path_factory.mktemp("launches") / "script.py", KERNEL, SCRIPT)


@pytest.fixture(scope="module")
def jobs(script, session):
    plan = session.plan(tritonpipe.pipeline([script], "cuda:90"))
    return {planned.job.constexprs["B"]: planned.job for planned in plan.jobs}


def test_each_launch_is_kept_whole_and_equal_ones_are_counted(script, jobs):
    in_whole = {"dtype": "fp32", "storage": "x", "storage_bytes": 3200}
    sliced = {
        "x": Tensor(shape=(8, 20), strides=(100, 1), offset=0, **in_whole),
        "out": Tensor(shape=(4, 100), strides=(100, 1), offset=400, **in_whole),
    }
    transposed = {
        "x": Tensor(shape=(100, 8), strides=(1, 100), offset=0, **in_whole),
        "out": Tensor("fp32", (401,), (1,), 0, "out", 1604),
    }
    assert jobs[64].launches == (
        Launch(Location(str(script), 14), (1,), {"n": 33, "factor": float("inf")}, sliced, 3),
        Launch(Location(str(script), 15), (7, 2), {"n": 401, "factor": 0.5}, transposed),
    )
    assert (jobs[64].grid, jobs[64].args["n"]) == ((7, 2), 401)


def test_of_many_launches_the_first_and_the_extremes_are_kept(jobs):
    assert [launch.grid[0] for launch in jobs[128].launches] == [*range(1, 65), 1999]
    assert jobs[128].kernel.omitted_launches == 1999 - 65


def test_a_compiled_kernel_that_a_forked_process_launches(jobs):
    (launch,) = jobs[32].launches
    assert (launch.grid, launch.args["n"], launch.sharing("x")) == ((4, 1, 1), 99, ["out"])


def test_a_capture_keeps_every_launch(script, jobs, warm_cli, session):
    assert warm_cli("capture", script, "-t", "cuda:90").status == 0
    for planned in session.plan(tritonpipe.load("captured/pipeline.yaml")).jobs:
        recorded = jobs[planned.job.constexprs["B"]]
        assert planned.job.launches == recorded.launches
        assert planned.job.kernel.omitted_launches == recorded.kernel.omitted_launches


@pytest.fixture
def run_stated(tmp_path, session):
    write(tmp_path / "kernel.py", KERNEL)
    write(tmp_path / "sizes.py", PASS)

    def run(old="", new=""):
        path = write(tmp_path / "pipeline.yaml", STATED.replace(old, new))
        return session.run(tritonpipe.load(path)).jobs[0]

    return run


def test_a_pipeline_states_launches_and_only_the_passes_that_read_them_rerun(run_stated):
    said = [(found.line, found.message) for found in run_stated().findings if found.rule == "sizes"]
    assert said == [(11, "(16,) (10, 100) []"), (12, "(1,) (5, 2) ['out']")]
    job = run_stated("[5, 2]", "[5, 3]")
    assert job.stage("sizes").reason == "launches changed"
    assert job.stage("ttir").status == job.stage("cast-chain").status == "cached"
    assert job.job.launches[1].tensors["out"].storage_bytes == 2 * 1000


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("{x: [10", "{n: [10", 11, "unknown pointer argument 'n'"),
        ("{out: [1000]}", "{outt: [1000]}", 9, "did you mean 'out'"),
        ("strides: [4, 1]", "strides: [4]", 12, "2 size(s) and 1 stride(s)"),
        ("storage: out", "storage-bytes: 32", 12, "ends at byte 54 of a storage of 32"),
        ("[10, 100]", "[10, -1]", 11, ">= 0"),
        ("{n: 10}", "{m: 10}", 12, "unknown argument 'm'"),
        ("{args: {n: 10}", "{site: train.py, args: {n: 10}", 12, "not a line of a file"),
        ("{n: 10}", "{n: 10, factor: half}", 12, "launches[1].args.factor: expected"),
        ("[10, 100]", "[10, n]", 11, "tensors.x[1]: expected a whole number, got text"),
        ("offset: 9", "dtype: float32", 12, "is fp32, but the signature says fp16"),
        ("offset: 9", "dtype: fp61", 12, "fp61"),
        (
            "storage: out}",
            "storage: out, storage-bytes: 64}, out: {shape: 1, storage-bytes: 60}",
            12,
            "'out' has both 60 and 64 bytes",
        ),
    ],
)
def test_a_wrong_launch_is_refused_at_its_line(run_stated, old, new, line, words):
    with pytest.raises(tritonpipe.InputError) as refusal:
        run_stated(old, new)
    assert (refusal.value.location.line, words in str(refusal.value)) == (line, True), refusal.value


def test_a_launch_as_people_type_it(run_stated):
    typed = '{site: "train.py:3:9", args: {n: "1000"}, tensors: {x: 1000}}'
    launch = run_stated("{args: {n: 1000}, tensors: {x: [10, 100]}}", typed).job.launches[0]
    assert (Path(launch.site.file).name, launch.site.line) == ("train.py", 3)
    assert (launch.args, launch.tensors["x"].shape) == ({"n": 1000}, (1000,))
