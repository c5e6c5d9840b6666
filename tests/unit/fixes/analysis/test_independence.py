"""Which kernels may have their block resized or split, as read from their text."""

import textwrap
from contextlib import nullcontext

import pytest
from support.fixing import edited, uncompiled_site

from tritonpipe.fixes.analysis.independence import independent
from tritonpipe.fixes.analysis.resizing import resizable
from tritonpipe.fixes.edits.source import Unfixable
from tritonpipe.fixes.rewrites.tiling import tile

INDEX = "i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)\n"
LOAD = INDEX + "v = tl.load(x + i, i < n)\n"


def site_of(folder, body):
    head = "@triton.jit\ndef kernel(x, out, n, BLOCK: tl.constexpr):\n"
    return uncompiled_site(folder, head + textwrap.indent(body, "    "))


RESIZABLE = {
    "plain": (LOAD + "tl.store(out + i, v, i < n)", 0),
    "in place": (LOAD + "tl.store(x + i, v * 2, i < n)", 0),
    "second axis": (LOAD.replace("id(0)", "id(axis=1)") + "tl.store(out + i, v, i < n)", 1),
    "wide": (LOAD.replace("(0) *", "(0).to(tl.int64) *") + "tl.store(out + i, v, i < n)", 0),
    "gather": (LOAD + "tl.store(out + i, tl.load(x + v.to(tl.int32), i < n), i < n)", 0),
    "random": (INDEX + "tl.store(out + i, tl.rand(7, i), mask=i < n)", 0),
    "pairs": (INDEX + "tl.store(out + 2 * i, 0, i < n)\ntl.store(out + 2 * i + 1, 1, i < n)", 0),
    "rows summed": (
        INDEX + "t = tl.load(x + i[:, None] * 8 + tl.arange(0, 8)[None, :], i[:, None] < n)\n"
        "tl.store(out + i, tl.sum(t, axis=1), i < n)",
        0,
    ),
    "clipped length": (
        "first = tl.program_id(0) * BLOCK\nr = tl.arange(0, BLOCK)\n"
        "tl.store(out + first + r, 0, r < min(BLOCK, n - first))",
        0,
    ),
    "guarded": (
        "first = tl.program_id(0) * BLOCK\nif first < n:\n"
        "    i = first + tl.arange(0, BLOCK)\n    tl.store(out + i, 0, i < n)",
        0,
    ),
    "block pointer": (
        "p = tl.make_block_ptr(out, (n,), (1,), (tl.program_id(0) * BLOCK,), (BLOCK,), (0,))\n"
        "tl.store(p, tl.zeros((BLOCK,), tl.float32), boundary_check=(0,))",
        0,
    ),
    "one checked axis": (
        "first = tl.program_id(0) * BLOCK\n"
        "p = tl.make_block_ptr(out, (8, n), (n, 1), (0, first), (8, BLOCK), (1, 0))\n"
        "tl.store(p, tl.zeros((8, BLOCK), tl.float32), boundary_check=1)",
        0,
    ),
    "already tiled": (
        "SUB: tl.constexpr = 64 if BLOCK % 64 == 0 else BLOCK\nfor s in range(0, BLOCK, SUB):\n"
        "    i = tl.program_id(0) * BLOCK + s + tl.arange(0, SUB)\n    tl.store(out + i, 0, i < n)",
        0,
    ),
    "stepping loop": (
        "for s in tl.range(0, n, BLOCK):\n"
        "    i = s + tl.arange(0, BLOCK)\n    tl.store(out + i, 0, i < n)",
        None,
    ),
    "counting loop": (
        "for k in range(tl.cdiv(n, BLOCK)):\n"
        "    i = k * BLOCK + tl.arange(0, BLOCK)\n    tl.store(out + i, 0, i < n)",
        None,
    ),
}


@pytest.mark.parametrize(("body", "axis"), RESIZABLE.values(), ids=RESIZABLE)
def test_block_can_have_any_size(tmp_path, body, axis):
    assert resizable(site_of(tmp_path, body), "BLOCK").axis == axis


TIED = {
    "sum": (LOAD + "tl.store(out + i, v / tl.sum(v), i < n)", "`sum` is a reduction"),
    "method": (LOAD + "tl.store(out + i, v - v.max(0), i < n)", "`max` is a reduction"),
    "scan": (LOAD + "tl.store(out + i, tl.cumsum(v, 0), i < n)", "`cumsum` is a scan"),
    "sort": (LOAD + "tl.store(out + i, tl.sort(v), i < n)", "`sort` is a permutation"),
    "flip": (LOAD + "tl.store(out + i, tl.flip(v, 0), i < n)", "`flip` is a permutation"),
    "softmax": (LOAD + "tl.store(out + i, tl.softmax(v), i < n)", "`softmax` is a reduction"),
    "histogram": (LOAD + "h = tl.histogram(v, 8)", "`histogram` is not known"),
    "gather": (LOAD + "tl.store(out + i, tl.gather(v, i % 4, 0), i < n)", "`gather` is not known"),
    "reshape": (LOAD + "w = tl.reshape(v, (2, BLOCK // 2))", "`reshape` is not known"),
    "outer product": (LOAD + "w = v[:, None] * v[None, :]", "two axes"),
    "shift in place": (LOAD + "tl.store(x + i + 1, v, i < n)", "one element may write to `x`"),
    "shift through a loaded pointer": (
        INDEX + "p = tl.load(x).to(tl.pointer_type(tl.int8))\ntl.store(p + i + 1, tl.load(p + i))",
        "one element may write to the target of a computed pointer",
    ),
    "loaded pointer with a tensor's type": (
        LOAD + "p = tl.load(x).to(out.dtype) if n else out; tl.store(p + i + 1, v)",
        "one element may write to the target of a computed pointer",
    ),
    "index scaled by a float": (
        INDEX + "p = x + (i * n).to(tl.int32)\ntl.store(p, tl.load(p) + 1)",
        "one element may write to `x`",
    ),
    "flag": (LOAD + "tl.store(out + tl.program_id(0), 1)", "one address for the whole block"),
    "length": (LOAD + "tl.store(out + i, v / v.shape[0], i < n)", "`shape` is not known"),
}


@pytest.mark.parametrize(("body", "reason"), TIED.values(), ids=TIED)
def test_tied_elements_are_refused_at_their_line(tmp_path, body, reason):
    with pytest.raises(Unfixable, match=reason) as refusal:
        independent(site_of(tmp_path, body), "BLOCK")
    assert refusal.value.location.line == 9


SIZE_SHOWS = {
    "program's number": INDEX + "tl.store(out + i, tl.program_id(0), i < n)",
    "lane's number": INDEX + "tl.store(out + i, tl.arange(0, BLOCK), i < n)",
    "size": LOAD + "tl.store(out + i, v / BLOCK, i < n)",
    "scale per block": LOAD + "tl.store(out + i, v * tl.load(x + tl.program_id(0)), i < n)",
    "long shift register": INDEX + "a, b, c, d, e = 0, 0, 0, 0, 0\nfor k in range(n):\n"
    "    a, b, c, d, e = b, c, d, e, tl.program_id(0)\ntl.store(out + i, a, i < n)",
    "whole row": "r = tl.arange(0, BLOCK)\ntl.store(out + tl.program_id(0) * n + r, 0, r < n)",
    "unmasked loop": "for s in range(0, n, BLOCK):\n    tl.store(out + s + tl.arange(0, BLOCK), 0)",
    "unmasked guard": "if tl.program_id(0) * BLOCK >= n:\n    return\n"
    + INDEX
    + "tl.store(out + i, 0)",
}


@pytest.mark.parametrize("body", SIZE_SHOWS.values(), ids=SIZE_SHOWS)
def test_block_that_shows_in_the_results_can_be_split_but_not_resized(tmp_path, body):
    site = site_of(tmp_path, body)
    assert independent(site, "BLOCK").starts
    with pytest.raises(Unfixable, match=r"another BLOCK|no mask stops"):
        resizable(site, "BLOCK")


@pytest.mark.parametrize(
    ("loop", "address", "is_apart"),
    [
        ("for k in range(n):", "out + k * n + i", True),
        ("for k in range(0, 9 * n, n):", "out + k + i", True),
        ("for k in range(9):\n    out += n", "out + i", True),
        ("for k in range(n):", "out + k + i", False),
        ("for k in range(n):", "out + k * BLOCK + 2 * i", False),
        ("for k in range(n):", "out + 2 * (k * n + i)", True),
        ("for k in range(n):", "out + tl.load(x + k) + i", False),
        ("while n > 0:\n    out += 3", "out + i", False),
    ],
)
def test_store_in_a_loop_must_move_by_whole_rows(tmp_path, loop, address, is_apart):
    site = site_of(tmp_path, f"i = tl.arange(0, BLOCK)\n{loop}\n    tl.store({address}, n, i < n)")
    with nullcontext() if is_apart else pytest.raises(Unfixable, match="in different trips"):
        assert independent(site, "BLOCK").starts


def test_tiling_again_changes_only_the_size(tmp_path):
    site = site_of(tmp_path, RESIZABLE["already tiled"][0])
    after = edited(site, tile(site.function, independent(site, "BLOCK"), "BLOCK", 32))
    assert after == site.function.source.text.replace("64", "32")


@pytest.mark.parametrize("left", ["n", "0.1", "tl.program_id(0) / 3", "n.to(tl.float32)", "SHIFT"])
def test_float_before_the_range_is_still_added_last(tmp_path, left):
    site = site_of(tmp_path, f"tl.store(out + tl.arange(0, BLOCK), {left} + tl.arange(0, BLOCK))")
    after = edited(site, tile(site.function, independent(site, "BLOCK"), "BLOCK", 32))
    assert f"(out + sub_start + tl.arange(0, SUB_BLOCK), {left} + (sub_start + " in after


ROTARY = (
    "d = tl.arange(0, 8)[None, :]\nlow = x + tl.arange(0, BLOCK)[:, None] * n + d\n"
    "tl.store(low, tl.load(low + n // 2, d < {0}), d < {0})"
)


def test_halves_of_a_row_stay_apart_only_under_their_mask(tmp_path):
    assert independent(site_of(tmp_path, ROTARY.format("n // 2")), "BLOCK").starts
    with pytest.raises(Unfixable, match="one element may write to `x`"):
        independent(site_of(tmp_path, ROTARY.format("n")), "BLOCK")


def test_alias_is_followed_into_the_file_that_it_is_imported_from(tmp_path):
    (tmp_path / "names.py").write_text(
        "import triton.language as tl\nwiden = tl.cast\nadd = tl.sum"
    )
    body = LOAD + "tl.store(out + i, {}, i < n)\n"
    kernel = "from names import widen\nimport names\n@triton.jit\ndef kernel(x, out, n, BLOCK):\n"
    kernel += textwrap.indent(body, "    ")
    assert resizable(uncompiled_site(tmp_path, kernel.format("widen(v, tl.float32)")), "BLOCK")
    with pytest.raises(Unfixable, match="`sum` is a reduction"):
        independent(uncompiled_site(tmp_path, kernel.format("names.add(v)")), "BLOCK")


HELPERS = """
@triton.jit
def ranges(A: tl.constexpr, C: tl.constexpr):
    return tl.arange(0, A), tl.arange(0, C)
@triton.jit
def total(*parts):
    return tl.sum(parts[0][:])
"""


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("a, b = ranges(BLOCK, 4)\nc, d = ranges(4, BLOCK)", "BLOCK in only some calls"),
        (LOAD + "tl.store(out + i, total(v))", "`total..` is not known"),
    ],
)
def test_helper_is_followed_only_where_its_calls_are_plain(tmp_path, body, reason):
    kernel = "@triton.jit\ndef kernel(x, out, n, BLOCK):\n" + textwrap.indent(body, "    ")
    with pytest.raises(Unfixable, match=reason):
        independent(uncompiled_site(tmp_path, HELPERS + kernel), "BLOCK")
