"""Splits kernels with no compiler, and runs both versions in Triton's own interpreter."""

import ast
import pickle
import subprocess
from functools import cache
from itertools import chain

import numpy as np
from msgspec.structs import replace

from support import ROOT, pinned
from support.fixing import uncompiled_site
from tritonpipe.fixes.edits.functions import Function
from tritonpipe.fixes.edits.source import Source
from tritonpipe.fixes.edits.workspace import Workspace
from tritonpipe.fixes.rewrites.rows.passes import split
from tritonpipe.model.launch import Launch, Tensor

HEAD = "(x, y, out, side, rows, n, stride, B: tl.constexpr, FLAG: tl.constexpr):"
ROWS, STRIDE = 3, 80
TENSORS = ("x", "y", "out", "side")
_source = cache(Source)


def job_for(folder, in_place):
    """With `in_place`, `out` is `x`."""
    job = uncompiled_site(folder, "@triton.jit\ndef kernel():\n    pass").jobs[0]
    signature = dict.fromkeys(TENSORS, "*fp32") | dict.fromkeys(("rows", "n", "stride"), "i32")
    storages = dict(zip(TENSORS, ("x", "y", "x" if in_place else "out", "side"), strict=True))
    tensors = {
        name: Tensor("fp32", (ROWS, 50), (STRIDE, 1), 0, storage, ROWS * STRIDE * 4)
        for name, storage in storages.items()
    }
    launch = Launch(args={"rows": ROWS, "n": 50, "stride": STRIDE}, tensors=tensors)
    kernel = replace(job.kernel, signature=signature)
    return replace(job, kernel=kernel, constexprs={"B": 64, "FLAG": True}, launches=(launch,))


def edits_of(path, name, job, size=16):
    source = _source(str(path), path.read_text("utf-8"))
    nodes = (node for node in source.tree.body if isinstance(node, ast.FunctionDef))
    function = Function(source, next(node for node in nodes if node.name == name))
    return split(Workspace(), function, "B", [job]).edits(size)


def edited_text(path, edits):
    return Workspace().source(str(path)).edited(chain(*edits)).text


def launch_of(name, seed, dtype="float32", n=50, block=64, flag=True, in_place=False):
    """Small whole numbers, so that sums are exact in any order and maxima have ties."""
    random = np.random.default_rng(seed)
    x, y, out, side = random.integers(-4, 5, (4, (ROWS + 1) * STRIDE)).astype(dtype)
    x, y, out, side = map(np.copy, (x, y, out, side))
    values = [x, y, x if in_place else out, side, ROWS, n, STRIDE]
    return name, (ROWS,), values, {"B": block, "FLAG": flag}


def interpreted(path, launches):
    """Each launch's tensors afterwards."""
    exchange = path.with_suffix(".pickle")
    exchange.write_bytes(pickle.dumps(launches))
    oracle = ROOT / "tests/oracles/interpreter.py"
    subprocess.run([pinned("triton").python, "-B", oracle, path, exchange], check=True)
    return [np.stack(values[:4]) for values, _ in pickle.loads(exchange.read_bytes())]
