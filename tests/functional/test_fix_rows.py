"""Passes over sub-blocks give the original's results in Triton's own interpreter."""

import random
import shutil
from itertools import product

import numpy as np
import pytest
from support import CASES, write
from support.fixing import IMPORTS
from support.rows import HEAD, edited_text, edits_of, interpreted, job_for, launch_of

from tritonpipe.fixes.edits.source import Unfixable

KERNELS = [
    "softmax",
    "layer_norm",
    "add_then_norm",
    "norm_backward",
    "cross_entropy",
    "tile",
    "own_types",
    "online",
    "lane_accumulator",
    "with_helper",
    "row_dot",
    "either_norm_backward",
    "with_reducing_helper",
    "greedy",
]
TYPED = ("layer_norm", "add_then_norm", "own_types", "greedy")


def assert_same_results(path, edits, launches):
    rewritten = write(path.with_name(f"new_{path.name}"), edited_text(path, edits))
    results = [interpreted(version, launches) for version in (path, rewritten)]
    for launch, before, after in zip(launches, *results, strict=True):
        tolerance = 2e-3 if before.dtype == np.float16 else 1e-5
        np.testing.assert_allclose(after, before, tolerance, tolerance, err_msg=launch[0])


def test_usual_kernels_keep_their_results(tmp_path):
    path = tmp_path / "rows.py"
    shutil.copy(CASES / "fix/rows.py", path)
    job = job_for(tmp_path, in_place=True)
    sizes = (
        (50, 64, True, True),
        (64, 64, False, False),
        (5, 64, False, True),
        (7, 8, True, False),
    )
    launches = [
        launch_of(name, seed, "float32", *size)
        for seed, (name, size) in enumerate(product(KERNELS, sizes))
    ]
    launches += [launch_of(*case) for case in product(TYPED, [0], ("float16", "float64", "int64"))]
    for name in ("softmax", "cross_entropy", "online"):
        launches.append(launch_of(name, 0))
        launches[-1][2][0][:40] = -np.inf
    assert_same_results(path, [edits_of(path, name, job) for name in KERNELS], launches)


STATEMENTS = (
    "{v} = tl.load({p} + at, mask, other=1)",
    "{v} = tl.load({p} + at + 1, mask, other=0)",
    "{v} = {w} + {s}",
    "{v} -= {w}",
    "{v} = tl.where(cols % 3 == 0, {w}, {s})",
    "{s} = tl.sum({v}) % 5",
    "{s} = tl.max({v}) - tl.min({w})",
    "{s} += tl.sum({v}) % 3",
    "{s} = {t} + 1",
    "{s} = tl.load({p} + base + 20)",
    "tl.store({p} + at, {v} % 7, mask)",
    "tl.store({p} + at, {s}, mask)",
    "tl.store({p} + base + 40, {s})",
    "{p} += 1",
)
HEADS = ("if FLAG:", "if {s} > 0:", "for _ in range(2):")


def random_lines(choose, count, depth=1):
    for _ in range(count):
        names = {key: choose.choice(group) for key, group in NAMES.items()}
        if depth < 3 and choose.random() < 0.15:
            yield "    " * depth + choose.choice(HEADS).format(**names)
            yield from random_lines(choose, choose.randint(1, 3), depth + 1)
        else:
            yield "    " * depth + choose.choice(STATEMENTS).format(**names)


NAMES = {"v": "ab", "w": "ab", "s": "cd", "t": "cd", "p": ("x", "y", "out", "out")}
OPENING = """
    base = tl.program_id(0) * stride
    cols = tl.arange(0, B)
    at, mask = base + cols, cols < n
    a = tl.load(x + at, mask, other=0)
    b = tl.load(y + at, mask, other=2)
    c = tl.load(side + base)
    d = tl.load(side + base + 1)
"""
CLOSING = "\n    tl.store(side + at, a + b + c + d, mask)\n"


@pytest.mark.parametrize("in_place", [False, True])
def test_random_kernels_are_refused_or_keep_their_results(tmp_path, in_place):
    choose, job, texts, names = random.Random(in_place), job_for(tmp_path, in_place), [], []
    for name in (f"kernel_{at}" for at in range(70)):
        body = "\n".join(random_lines(choose, choose.randint(2, 6)))
        text = f"@triton.jit\ndef {name}{HEAD}{OPENING}{body}{CLOSING}\n\n"
        try:
            edits_of(write(tmp_path / "one.py", IMPORTS + text), name, job)
        except Unfixable:
            continue
        texts.append(text)
        names.append(name)
    assert 15 < len(names) < 60
    path = write(tmp_path / "random_rows.py", IMPORTS + "".join(texts))
    launches = [
        launch_of(name, at, n=60, flag=at % 3 > 0, in_place=in_place)
        for at, name in enumerate(names)
    ]
    assert_same_results(path, [edits_of(path, name, job) for name in names], launches)
