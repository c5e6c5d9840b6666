"""The loop over programs: what it writes, which launches it finds, and what it refuses."""

import textwrap

import pytest
from msgspec.structs import replace
from support.fixing import edited, uncompiled_site

from tritonpipe.fixes.analysis.sites import Site
from tritonpipe.fixes.edits.source import Unfixable
from tritonpipe.fixes.rewrites import programs
from tritonpipe.model.finding import Finding

LAUNCH = "kernel[(n,)](x, out, n, 64)\n"
ROW = "row = tl.program_id(0)  # of x\ntl.store(out + row, tl.load(x + row * n))\n"


def proposed(folder, body, host=LAUNCH, grid=(2**20,)):
    head = "@triton.jit\ndef kernel(x, out, n, BLOCK: tl.constexpr):\n"
    site = uncompiled_site(folder, head + textwrap.indent(body, "    ") + host, grid=grid)
    finding = Finding(
        rule="grid-limit", severity="error", location=site.kernel.location, message=""
    )
    site = Site(site.workspace, (replace(site.results[0], findings=(finding,)),))
    return site, next(programs.propose(site)).edits


def test_users_name_for_the_program_becomes_the_counter(tmp_path):
    assert edited(*proposed(tmp_path, ROW)).endswith(
        "def kernel(x, out, n, BLOCK: tl.constexpr, grid_size):\n"
        "    for row in range(tl.program_id(0), grid_size, tl.num_programs(0)):  # of x\n"
        "        tl.store(out + row, tl.load(x + row * n))\n"
        "kernel[(VECTOR_CORES,)](x, out, n, 64, grid_size=int(n))\n"
    )


@pytest.mark.parametrize(
    ("test", "negated"),
    [
        ("row >= n", "row < n"),
        ("tl.load(x) > 0", "not (tl.load(x) > 0)"),
        ("row > 3 and row < 9", "not (row > 3 and row < 9)"),
        ("not BLOCK", "BLOCK"),
        # An argument may be NaN, or None.
        ("x <= n", "not (x <= n)"),
        ("BLOCK", "not BLOCK"),
        ("n", "(0 if n is None else n) == 0"),
        ("row & 1", "(row & 1) == 0"),
    ],
)
def test_early_return_becomes_a_branch(tmp_path, test, negated):
    body = f"row = tl.program_id(0)\nif {test}:\n    return\ntl.store(out + row, 1)\n"
    expected = f"        if {negated}:\n            tl.store(out + row, 1)\n"
    assert expected in edited(*proposed(tmp_path, body))


@pytest.mark.parametrize(
    ("exit", "branch"),
    [
        ("if n > 3: return\n", "if n <= 3:\n"),
        ("if n > 3:\n    # padding\n    return\n", "# padding\nif n <= 3:\n"),
        (
            "if BLOCK:\n    if n > 3:\n        return\n",
            "is_active = True\nif BLOCK:\n    is_active = n <= 3\nif is_active:\n",
        ),
        (
            "if n > 3:\n    tl.store(x, 0)\n    return\nelse:\n    tl.store(x, 1)\n",
            "if n > 3:\n    tl.store(x, 0)\nelse:\n    tl.store(x, 1)\n",
        ),
    ],
)
def test_other_exits_become_branches(tmp_path, exit, branch):
    expected = textwrap.indent(f"{branch}    tl.store(out, 1)\n", " " * 8)
    assert expected in edited(*proposed(tmp_path, f"{exit}tl.store(out, 1)\n"))


def test_variable_gets_a_new_name_after_an_exit_since_its_type_may_change(tmp_path):
    body = "p = x\nif n:\n    return\np += tl.arange(0, BLOCK)\ntl.store(p, 1)\n"
    assert "active_p = p + tl.arange(0, BLOCK)\n" in edited(*proposed(tmp_path, body))


def test_grid_may_come_from_either_arm_of_a_branch(tmp_path):
    host = "if n:\n    g = (n, 1)\nelse:\n    g = (2, 3)\nkernel[g](\n    x, out, n, 64,\n)\n"
    expected = "64,\n    grid_x=int(g[0]),\n    grid_y=int(g[1]),\n)\n"
    assert edited(*proposed(tmp_path, ROW, host)).endswith(expected)


def test_launch_in_a_file_that_did_not_run_is_edited(tmp_path):
    other = tmp_path / "other.py"
    other.write_text("from script import kernel as k\n\nk[4, 5](1, 2, 3, 64)\n")
    (tmp_path / "unrelated.py").write_text("import script\ndef kernel(): ...\nkernel()\n")
    site, edits = proposed(tmp_path, ROW)
    changed = site.workspace.edited(edits).changed
    assert len(changed) == 2
    assert changed[str(other)].text.endswith("k[VECTOR_CORES,](1, 2, 3, 64, grid_x=4, grid_y=5)\n")


def test_launch_under_a_name_from_a_third_module_is_edited(tmp_path):
    (tmp_path / "api.py").write_text("from script import kernel as scale\n")
    model = tmp_path / "model.py"
    model.write_text("from api import scale\n\nscale[(4,)](1, 2, 3, 64)\n")
    site, edits = proposed(tmp_path, ROW)
    assert site.workspace.edited(edits).changed[str(model)].text.endswith("grid_size=4)\n")


def test_launch_whose_import_cannot_be_followed_is_refused(tmp_path):
    (tmp_path / "model.py").write_text("from api import kernel\n\nkernel[(4,)](1, 2, 3, 64)\n")
    with pytest.raises(Unfixable, match="cannot tell whether this launches `kernel`"):
        proposed(tmp_path, ROW)


def test_grid_of_at_least_one_program_stays_so(tmp_path):
    host = 'kernel[lambda meta: (max(1, triton.cdiv(n, meta["BLOCK"])),)](x, out, n)\n'
    assert "extent=max(1, int(n)))" in edited(*proposed(tmp_path, ROW, host))


@pytest.mark.parametrize(
    ("host", "argument"),
    [
        ("kernel[(lengths.max(),)]", "grid_size=int(lengths.max())"),
        ("def f(m=4): kernel[(2 * m,)]", "grid_size=int(2 * m)"),
        ("g = (lengths[-1],)\nkernel[g]", "grid_size=int(g[0])"),
        ("kernel[lambda meta: (np.prod(s),)]", "grid_size=int(np.prod(s))"),
        ("kernel[lambda meta: (math.ceil(t / meta['BLOCK']),)]", "extent=int(math.ceil(t))"),
        ("m = len(x)\nfor s in steps:\n    m = m * s\nkernel[(m,)]", "grid_size=int(m)"),
        ("m = x.shape[0] * 2\nkernel[(triton.cdiv(m, 8),)]", "grid_size=triton.cdiv(m, 8)"),
    ],
)
def test_size_that_may_be_a_numpy_or_torch_scalar_becomes_an_int(tmp_path, host, argument):
    assert edited(*proposed(tmp_path, ROW, f"{host}(x, out, n)\n")).endswith(f"{argument})\n")


@pytest.mark.parametrize("grid", [(2**16, 2**15), (2**31 - 1,)])
def test_grid_that_would_wrap_the_counter_is_refused(tmp_path, grid):
    with pytest.raises(Unfixable, match="32-bit counter cannot count"):
        proposed(tmp_path, ROW, grid=grid)


def test_grid_may_share_a_tensor_with_a_view_of_it(tmp_path):
    host = "kernel[(x.size(0),)](x.contiguous(), out, x.stride(0), 64)\n"
    assert "grid_size=x.size(0))" in edited(*proposed(tmp_path, ROW, host))


def test_loop_that_only_counts_does_not_wait(tmp_path):
    body = "k = 0\nwhile k < n:\n    tl.atomic_add(out, tl.load(x + k))\n    k += 1\n"
    assert "for program in" in edited(*proposed(tmp_path, body))


@pytest.mark.parametrize(
    ("body", "host", "reason"),
    [
        ("while tl.atomic_cas(out, 0, 1) == 1:\n    pass\n", LAUNCH, "may wait for each other"),
        (
            "if n:\n    if BLOCK:\n        return\n    n = 1\n" + ROW,
            LAUNCH,
            "not a plain early exit",
        ),
        (ROW, "g = [n]\ng.append(2)\nkernel[g](x, out, n, 64)\n", "a list that other code may"),
        ("f = 0\nwhile f == 0:\n    f: tl.int32 = tl.load(x)\n", LAUNCH, "may wait for each"),
        ("tl.store(out, BLOCK(tl.load(x)))\n", LAUNCH, "`BLOCK` can be any function"),
        ("tl.store(out, BLOCK.act(tl.load(x)))\n", LAUNCH, "`BLOCK.act` can be any function"),
        ("tl.inline_asm_elementwise(ASM, '=r', [], tl.int32, True, 1)\n", LAUNCH, "assembly may"),
        (ROW, "kernel[(q[0],)](x, out, q.pop(0), 64)\n", "may change `q`"),
        (ROW, "kernel[(q.pop(),)](x, out, len(q), 64)\n", "may change `q`"),
        (ROW, "kernel[lambda m: (m['n'],)](x, out, next(q), 64)\n", "compute `n` a second time"),
        (ROW, LAUNCH + "register(kernel)\n", "also used other than as"),
        (ROW, "def run(grid):\n    kernel[grid](x, out, n, 64)\n", "how many axes"),
        (ROW, "@triton.jit\ndef first():\n    return tl.program_id(0)\n" + LAUNCH, "the helper"),
    ],
)
def test_refusal(tmp_path, body, host, reason):
    with pytest.raises(Unfixable, match=reason):
        proposed(tmp_path, body, host)
