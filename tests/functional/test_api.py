"""The Python API, as scripts use it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, pinned
from support.project import Project

import tritonpipe


def test_results_stream_as_jobs_finish(tmp_path, session):
    project = Project(tmp_path)
    project.kernel["matrix"] = {"BLOCK": [1 << power for power in range(1, 17)]}
    plan = session.plan(tritonpipe.load(project.save()), tritonpipe.Selection(until=("ttir",)))
    results = session.stream(plan)

    assert "tt.load" in next(results).ir("ttir")

    assert session.dry_run(plan).jobs[-1].stage("frontend").status == "stale"
    assert len(list(results)) == 15


def test_the_plan_is_a_networkx_dag(tmp_path, session):
    import networkx

    graph = session.plan(tritonpipe.load(Project(tmp_path).save())).graph
    assert networkx.is_directed_acyclic_graph(graph)
    path = networkx.shortest_path(graph, (0, "frontend"), (0, "cubin"))
    assert [name for _, name in path] == ["frontend", "ttir", "ttgir", "llir", "ptx", "cubin"]


def test_a_stage_that_made_nothing_says_so(tmp_path, session):
    job = Project(tmp_path).job(session, until=("ttir",))
    with pytest.raises(tritonpipe.InputError, match="no artifact: --until ttir"):
        job.ir("ptx")


def test_the_example_script_passes_a_jit_function(cache_dir):
    env = {
        "PYTHONPATH": str(Path(pinned("triton").folder).parent),
        "TRITONPIPE_CACHE_DIR": str(cache_dir),
    }
    command = [sys.executable, ROOT / "pipelines/examples/sweep.py"]
    output = subprocess.check_output(command, env=os.environ | env, text=True)
    assert "ub-overflow" in output
    assert "The largest block that fits everywhere is 8192" in output


STATES_LAUNCHES = """
    import torch
    import tritonpipe
    from kernels import scale

    signature = {"x": "*fp32:16", "out": "*fp32:16"}
    view = {"shape": torch.Size([4, 8]), "strides": (1, 4), "dtype": torch.float32}
    launches = [{"tensors": {"x": view | {"storage": "out"}}, "grid": [3], "count": 2}]
    keys = {"signature": signature, "constexprs": {"BLOCK": 32}, "tensors": {"out": (64,)}}
    kernel = tritonpipe.kernel(scale, **keys, launches=launches)
    with tritonpipe.Session() as session:
        (planned,) = session.plan(tritonpipe.pipeline([kernel], "cuda:90")).jobs
    (launch,) = planned.job.launches
    x = launch.tensors["x"]
    print(launch.grid, launch.count, x.strides, x.storage_bytes, launch.sharing("x"))
    try:
        tritonpipe.kernel(scale, tensors={"x": {"sizes": [4]}})
    except tritonpipe.InputError as error:
        print(error.message)
"""


def test_a_kernel_states_its_launches(tmp_path, cache_dir):
    Project(tmp_path).write("program.py", STATES_LAUNCHES)
    env = {
        "PYTHONPATH": str(Path(pinned("triton").folder).parent),
        "TRITONPIPE_CACHE_DIR": str(cache_dir),
    }
    command = [sys.executable, tmp_path / "program.py"]
    launch, refusal = subprocess.check_output(command, env=os.environ | env, text=True).splitlines()
    assert launch == "(3,) 2 (1, 4) 256 ['out']"
    assert "unknown field `sizes`" in refusal
