"""`export`, against the real JIT: it must find every entry, and would have written the same."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import CASES, ROOT, pinned, write

from tritonpipe.backends import parse_target

MODEL = CASES / "export/model.py"
SCALE = """
    import torch
    import triton
    import triton.language as tl

    # tritonpipe: kernel {signature: {x: "*fp32:16", n: i32}, constexprs: {B: 64}}
    @triton.jit
    def scale(x, n, B: tl.constexpr):
        tl.store(x + tl.arange(0, B), n)

    def main(device):
        scale[(1,)](torch.empty(64, device=device), 7, B=64)
"""


def jit_compiles(script, cache, target="cuda:90", requirement="triton", env=None):
    triton = parse_target(target).triton
    command = [sys.executable, "-O", ROOT / "tests/oracles/cache_hits.py", script]
    own = {"PYTHONPATH": str(Path(pinned(requirement).folder).parent), "TRITON_CACHE_DIR": cache}
    printed = subprocess.check_output(
        [*command, *map(str, vars(triton).values())], env=os.environ | own | (env or {})
    )
    return json.loads(printed)


@pytest.mark.parametrize(
    ("target", "requirement"),
    [("cuda:90", "triton"), ("cuda:90", "triton==3.6.0"), ("hip:gfx942", "triton")],
)
def test_the_jit_compiles_nothing(warm_cli, tmp_path, target, requirement):
    toolchain = ["--toolchain", requirement] if "=" in requirement else []
    done = warm_cli("export", MODEL, "-t", target, *toolchain, "--out", "shipped")
    assert done.status == 0, done.stderr
    assert "Exported 7 jobs to shipped." in done.stdout
    found = jit_compiles(MODEL, tmp_path / "shipped", target, requirement)
    assert [(compile["name"], compile["hit"]) for compile in found] == [
        (name, True) for name in ["apply"] * 4 + ["strided"] * 2 + ["product"]
    ]
    if toolchain:
        made = jit_compiles(MODEL, tmp_path / "empty", target, requirement)
        assert not any(compile["hit"] for compile in made)
        assert [compile["metadata"] for compile in found] == [one["metadata"] for one in made]


def test_a_stated_kernel_is_found_where_it_is_deployed(warm_cli, tmp_path):
    script, deployed = write(tmp_path / "scale.py", SCALE), tmp_path / "deployed"
    env = {"DISABLE_PTXAS_OPT": "1"}
    done = warm_cli(
        "export", script, "-t", "cuda:90", "-o", "out", "--deploy-dir", deployed, env=env
    )
    assert f"TRITON_CACHE_DIR={deployed}" in done.stdout
    assert "DISABLE_PTXAS_OPT=true" in done.stdout
    shutil.move(tmp_path / "out", deployed)
    assert [compile["hit"] for compile in jit_compiles(script, deployed, env=env)] == [True]


def test_what_cannot_be_exported_is_said(warm_cli, tmp_path):
    script = write(tmp_path / "scale.py", SCALE)
    assert warm_cli("capture", script, "-t", "cuda:90").status == 0
    for arguments, status, words in [
        ((script, "-t", "Ascend910B3"), 2, "kernels for Ascend910B3 cannot be exported"),
        ((script, "-t", "cuda:90", "--deploy-dir", "here"), 2, "it must be an absolute path"),
        ((script, "-t", "cuda:90", "--set", "B=63"), 1, "must be a power of 2"),
        ((ROOT / "tests/lit/Inputs/square.ttir", "-t", "cuda:90"), 1, "it starts from IR"),
        (("captured/pipeline.yaml", "--toolchain", "triton==3.6.0"), 1, "not captured with"),
    ]:
        done = warm_cli("export", *arguments, "--out", "out")
        assert (done.status, words in done.stderr) == (status, True), done.stderr
    assert not (tmp_path / "out").exists()
    assert "Exported 1 job" in warm_cli("export", "captured/pipeline.yaml", "-o", "out").stdout


def test_out_holds_each_binarys_metadata(cli, tmp_path):
    script = write(tmp_path / "scale.py", SCALE)
    assert cli("check", script, "-t", "cuda:90", "--set", "num_warps=2", "--out", "out").status == 0
    (path,) = (tmp_path / "out/scale").rglob("*.json")
    metadata = json.loads(path.read_text())
    assert (path.name, metadata["name"], metadata["num_warps"]) == ("scale.json", "scale", 2)
    assert (metadata["shared"], metadata["target"]["arch"]) == (0, 90)
    assert metadata["signature"] == {"x": "*fp32:16", "n": "i32"}
