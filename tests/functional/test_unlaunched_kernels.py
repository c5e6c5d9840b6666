"""Kernels that no script launches: `init`, `kernel()` with configs, and vendors' Inductor files."""

import json
import subprocess
import sys
from pathlib import Path

import yaml
from support import CASES, pinned, write
from support.loading import load_source

import tritonpipe

CURRENT = CASES / "current"
IMPORTS = "import triton\nimport triton.language as tl\n"
HELPERS = """
    @triton.jit
    def put(where, values, keep):
        tl.store(where, values, mask=keep)
"""
KERNELS = """
    from helpers import put

    @triton.jit
    def gather(table, ids, y, first, width, gain, seed: tl.int64,
               B: tl.constexpr, RELU: tl.constexpr):
        columns = tl.arange(0, B)
        row = tl.load(ids + first + tl.program_id(0))
        table += row * width
        values = tl.load(table + columns, columns < width) * gain
        if RELU:
            values = tl.maximum(values, 0)
        put(y + columns, values, columns < width)

    @triton.jit
    def product(a, b, c, lda, T: tl.constexpr, OUT: tl.constexpr):
        tile = tl.arange(0, T)[:, None] * lda + tl.arange(0, T)[None, :]
        tl.store(c + tile, tl.dot(tl.load(a + tile), tl.load(b + tile)).to(OUT))
"""


def test_init_writes_one_pipeline_that_runs(session, warm_cli, tmp_path):
    write(tmp_path / "ops/helpers.py", IMPORTS, HELPERS)
    write(tmp_path / "ops/kernels.py", IMPORTS, KERNELS)
    assert warm_cli("init", "ops", "-t", "cuda:90").status == 0
    text = (tmp_path / "tritonpipe.yaml").read_text()
    gather, product = yaml.safe_load(text)["kernels"]
    floats = "*fp32:16"
    assert gather == {
        "source": "ops/kernels.py",
        "function": "gather",
        "signature": {"table": floats, "ids": "*i32:16", "y": floats}
        | {"first": "i32", "width": "i32", "gain": "fp32", "seed": "i64"},
        "constexprs": {"B": 64, "RELU": False},
    }
    assert product["signature"] == {"a": "*fp16:16", "b": "*fp16:16", "c": floats, "lda": "i32"}
    assert product["constexprs"] == {"T": 64, "OUT": "tl.float32"}
    values = [line.strip() for line in text.splitlines() if line.startswith(" " * 6)]
    assert [line for line in values if "# guess:" not in line] == ['seed: "i64"']
    plan = session.plan(tritonpipe.load("tritonpipe.yaml"), tritonpipe.Selection(until=("ttir",)))
    assert [job.status for job in session.run(plan).jobs] == ["ok", "ok"]

    again = warm_cli("init", "ops", "-t", "cuda:80")
    assert (again.status, (tmp_path / "tritonpipe.yaml").read_text()) == (2, text)


def test_init_writes_an_autotuners_configs(session, warm_cli, tmp_path):
    kernel = """
        CONFIGS = [
            triton.Config({"B": 64, "N": 2}, num_warps=1, maxnreg=64),
            triton.Config({"B": 128}, num_warps=2),
            triton.Config({"B": 256}, num_warps=8),
        ]

        @triton.autotune(CONFIGS, [])
        @triton.jit
        def fill(x, B: tl.constexpr, STEP: tl.constexpr, N: tl.constexpr = 1):
            tl.static_assert(B < 256)
            tl.store(x + tl.arange(0, B) * STEP, N)
    """
    write(tmp_path / "tuned.py", IMPORTS, kernel)
    assert warm_cli("init", "tuned.py", "-t", "cuda:90").status == 0
    path = tmp_path / "tritonpipe.yaml"
    path.write_text(path.read_text().replace("STEP: 64  # guess", "STEP: 3  #"))
    plan = session.plan(tritonpipe.load(path), tritonpipe.Selection(until=("frontend",)))
    report = session.run(plan)
    keys = ("B", "N", "STEP", "num_warps", "maxnreg")
    assert [[*map(job.config.get, keys), job.status] for job in report.jobs] == [
        [64, 2, 3, 1, 64, "ok"],
        [128, 1, 3, 2, None, "ok"],
        [256, 1, 3, 8, None, "failed"],
    ]
    assert report.passes()

    assert warm_cli("init", "tuned.py", "-t", "Ascend910B3", "-o", "npu.yaml").status == 0
    assert "# without maxnreg" in (tmp_path / "npu.yaml").read_text()
    assert len(session.plan(tritonpipe.load(tmp_path / "npu.yaml")).jobs) == 3


def test_kernel_takes_configs(tmp_path, cache_dir):
    program = """
        import sys, tritonpipe

        @triton.autotune([triton.Config({"B": 64}, 1), triton.Config({"B": 128}, 2)], [])
        @triton.jit
        def k(x, B: tl.constexpr, N: tl.constexpr = 1):
            tl.store(x + tl.arange(0, B), N)

        listed = [{"B": 16, "num_warps": 8}, triton.Config({"B": 32, "N": 2}, 4)]
        cases = [{}, {"matrix": {"N": [2, 3]}}, {"matrix": listed}, {"constexprs": {"B": 8}}]
        with tritonpipe.Session(sys.argv[1], jobs=1) as session:
            for keys in cases:
                kernel = tritonpipe.kernel(k, signature={"x": "*fp32"}, **keys)
                jobs = session.dry_run(tritonpipe.pipeline([kernel], "cuda:90")).jobs
                print([[job.config.get(key, 0) for key in ("B", "N", "num_warps")] for job in jobs])
    """
    site = str(Path(pinned("triton").folder).parent)
    path = write(tmp_path / "p.py", f"import sys; sys.path.append({site!r})\n", IMPORTS, program)
    printed = subprocess.check_output([sys.executable, path, cache_dir], text=True)
    assert list(map(json.loads, printed.splitlines())) == [
        [[64, 1, 1], [128, 1, 2]],
        [[64, 2, 1], [64, 3, 1], [128, 2, 2], [128, 3, 2]],
        [[16, 1, 8], [32, 2, 4]],
        [[8, 1, 0]],
    ]


def test_a_default_may_read_any_object(session):
    case = CURRENT / "default_from_finfo.py"
    (job,) = session.run(tritonpipe.pipeline([case], "cuda:90")).jobs
    assert (job.status, job.config) == ("ok", {"TOP": 65504.0})


def test_torch_npus_output_is_read_whole(session, tmp_path):
    text = (CURRENT / "npu_output_code.py").read_text()
    imports = "from torch_npu._inductor.npu_triton_helpers import libdevice\nimport triton\n"
    text = text.replace("import triton\n", imports).replace("+ 1,", "+ libdevice.tanh(x0 * 0.5),")
    path = write(tmp_path / "output_code.py", text, "triton_unk_fused_add_0.run(buffer, 4096)\n")
    (job,) = session.run(tritonpipe.pipeline([path], "Ascend910B3")).jobs
    assert (job.status, job.job.grid) == ("ok", (2,))
    assert {finding.severity for finding in job.findings} == {"note"}


def test_rocms_hints_are_kept(tmp_path):
    path = write(tmp_path / "output_code.py", (CURRENT / "rocm_output_code.py").read_text())
    (kernel,) = load_source(path, "hip:gfx942").kernels
    assert kernel.signature == {"p": "*fp32:16:2gb", "xnumel": "i32:16"}
