"""How a launch, its grid and an autotuner's configs are edited, however they are written."""

import pytest
from support.fixing import edited, uncompiled_site

from tritonpipe.fixes.rewrites.configs import editor_for
from tritonpipe.fixes.rewrites.search_space import SearchSpace

KERNEL = """@triton.jit
def kernel(x, out, n, BLOCK: tl.constexpr = 1024):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(x + i, i < n), i < n)
"""
META = "lambda meta: (triton.cdiv(n, meta['BLOCK']),)"


def grown(folder, host, block=32768):
    """The host code with another block, what that assumes, and why it was refused."""
    site = uncompiled_site(folder, KERNEL + host)
    space = SearchSpace(site, site.jobs, editor_for(site))
    if candidate := space.candidate({"BLOCK": block}):
        return edited(site, candidate.edits).partition(KERNEL)[2], candidate.unsafe
    return None, space.refusals[-1].message


@pytest.mark.parametrize(
    "host",
    [
        "kernel[(triton.cdiv(n, 1024),)](x, out, n, 1024)",
        f"kernel[{META}](x, out, n, BLOCK=1024)",
        f"grid = {META}\nkernel[grid](x, out, n, BLOCK=1024, num_warps=4)",
        "def grid(m):\n    return (triton.cdiv(n, m['BLOCK']),)\nkernel[grid](x, out, n, 1024)",
        "SIZE = 1024\nkernel[triton.cdiv(n, SIZE), 1, 1](x, out, n, SIZE)",
        "B: int = 1024\ndef run():\n    g = ((n + B - 1) // B,)\n    kernel[g](x, out, n, B)",
        "BLOCK = 1024\nkernel[(triton.cdiv(n, BLOCK),)](x, out, n, BLOCK=BLOCK)",
        "b, w = 1024, 4\nk = math.ceil(n / b)\nkernel[[k]](x, out, n, b, num_warps=w)",
        "def run(size=1024):\n    kernel[(-(-n // size),)](x, out, n, size)\nrun()",
        "kernel[((n + 1023) // 1024,)](x, out, n, 1024)",
        "kernel[((n - 1) // 1024 + 1,)](x, out, n, 1024)",
        "b = 1024\nkernel[lambda _: (max(1, triton.cdiv(n, b)),)](x, out, n, b)",
        f"settings = {{'BLOCK': 1024}}\nkernel[{META}](x, out, n, **settings)",
        "def up(a, b):\n    return (a + b - 1) // b\nkernel[(up(n, 1024),)](x, out, n, 1024)",
        "def g(a, b):\n    return (triton.cdiv(a, b),)\nb = 1024\nkernel[g(n, b)](x, out, n, b)",
        f"def cover(n):\n    return {META}\nkernel[cover(n)](x, out, n, 1024)",
        "kernel[\n    (triton.cdiv(n, 1024),)\n](\n    x, out, n,\n    BLOCK=1024,  # größe\n)",
    ],
)
def test_only_the_numbers_change(tmp_path, host):
    assert grown(tmp_path, host) == (host.replace("1024", "32768").replace("1023", "32767"), "")


@pytest.mark.parametrize(
    ("host", "after"),
    [
        (f"kernel[{META}](x, out, (n))", f"kernel[{META}](x, out, (n), BLOCK=32768)"),
        ("kernel[(1048576,)](x, out, n, 1 << 10)", "kernel[(32768,)](x, out, n, 32768)"),
        (
            "b = 1024\nkernel[(triton.cdiv(n, b),)](x, out, n, b)\nprint(b)",
            "b = 1024\nkernel[(triton.cdiv(n, 32768),)](x, out, n, 32768)\nprint(b)",
        ),
        (
            "g = (triton.cdiv(n, 1024),)\nkernel[g](x, out, n, 1024)\nother[g](x, 1024)",
            "g = (triton.cdiv(n, 1024),)\nkernel[(triton.cdiv(n, 32768),)](x, out, n, 32768)\n"
            "other[g](x, 1024)",
        ),
    ],
)
def test_what_other_code_uses_is_left_alone(tmp_path, host, after):
    assert grown(tmp_path, host) == (after, "")


@pytest.mark.parametrize("block", [256, 32768])
@pytest.mark.parametrize(
    ("host", "assumption"),
    [
        ("kernel[(n // 1024,)](x, out, n, 1024)", "the grid rounds down"),
        ("kernel[(triton.cdiv(len(x), 1024),)](x, out, n, 1024)", "must end the data where"),
        ("kernel[(triton.cdiv(n, 1024),)](x, out, n + 1, 1024)", "must end the data where"),
        ("n = f()\ng = (cdiv(n, 1024),)\nn = f()\nkernel[g](x, out, n, 1024)", "must end the data"),
        (f"kernel[{META[:-1]} 8 // meta['BLOCK'])](x, out, n, 1024)", "another axis of the grid"),
        ("g = (cdiv(o.n, 1024),)\no.n += 9\nkernel[g](x, out, o.n, 1024)", "must end the data"),
        ("kernel[(cdiv(o.n, 1024),)](x, out, o.n, 1024)", ""),
        ("kernel[(triton.cdiv(n, 1024),)](x, out, n - 1, 1024)", ""),
        ("n = x.numel()\nkernel[(triton.cdiv(x.numel(), 1024),)](x, out, n, 1024)", ""),
        ("kernel[(65536 * n // 1024,)](x, out, 5, 1024)", ""),
    ],
)
def test_only_the_text_can_show_that_the_same_elements_are_covered(
    tmp_path, host, assumption, block
):
    after, unsafe = grown(tmp_path, host, block)
    assert after is not None
    assert assumption in unsafe and bool(unsafe) == bool(assumption)


@pytest.mark.parametrize(
    ("host", "old", "new"),
    [
        ("b = pow2(n)\nkernel[(cdiv(n, b),)](x, out, n, b)", "pow2(n)", "min(pow2(n), 256)"),
        (
            "b = min(4096, pow2(n))\nkernel[(cdiv(n, b),)](x, out, n, b)",
            "4096, pow2(n)",
            "pow2(n), 256",
        ),
        ("kernel[(cdiv(n, self.b),)](x, out, n, self.b)", "self.b", "min(self.b, 256)"),
    ],
)
def test_computed_block_gets_a_cap(tmp_path, host, old, new):
    assert grown(tmp_path, host, 256) == (host.replace(old, new), "")


@pytest.mark.parametrize(
    ("rule", "is_safe"),
    [("lambda a: a['n'] > 1", True), ('lambda a: a["n"] % a["BLOCK"]', False), ("is_even", False)],
)
def test_block_that_a_heuristic_may_read_needs_unsafe(tmp_path, rule, is_safe):
    text = f"@triton.heuristics({{'EVEN': {rule}}})\n{KERNEL}kernel[{META}](x, out, n, 1024)"
    site = uncompiled_site(tmp_path, text)
    candidate = SearchSpace(site, site.jobs, editor_for(site)).candidate({"BLOCK": 256})
    assert (not candidate.unsafe) == is_safe


def test_constant_that_another_file_imports_is_left_alone(tmp_path):
    (tmp_path / "other.py").write_text("from script import SIZE")
    host = "SIZE = 1024\nkernel[(cdiv(n, SIZE),)](x, out, n, SIZE)"
    capped = "SIZE = 1024\nkernel[(cdiv(n, min(SIZE, 256)),)](x, out, n, min(SIZE, 256))"
    assert grown(tmp_path, host, 256) == (capped, "")


@pytest.mark.parametrize(
    ("host", "reason"),
    [
        ("kernel[(programs(),)](x, out, n, 1024)", "is not a size divided by BLOCK"),
        ("kernel[(triton.cdiv(n, other),)](x, out, n, 1024)", "does not divide by BLOCK"),
        ("kernel[(triton.cdiv(n, self.b),)](x, out, n, self.b)", "the host computes BLOCK"),
        ("kernel[(1048575,)](x, out, n, 1024)", "cannot follow BLOCK exactly"),
        (f"kernel[{META}](x, out, n, **chosen())", "which other code sets"),
    ],
)
def test_launch_that_cannot_be_followed_is_refused(tmp_path, host, reason):
    after, why = grown(tmp_path, host)
    assert after is None
    assert reason in why


def config(block):
    return f"triton.Config({{'BLOCK': {block}}})"


@pytest.mark.parametrize(
    ("before", "configs", "gone"),
    [
        ("", f"[{config(64)}, {config(128)}, {config(256)}]", f", {config(256)}"),
        (
            "",
            f"[\n  {config(64)},\n  {config(256)},  # big\n  {config(128)},\n]",
            f"  {config(256)},  # big\n",
        ),
        ("", f"[{config('b')} for b in (64, 128, 256)]", ", 256"),
        (f"ALL = [{config(256)}, {config(64)}, {config(128)}]\n", "ALL", f"{config(256)}, "),
        (f"def every():\n    return [{config('b')} for b in [64, 128, 256]]\n", "every()", ", 256"),
    ],
)
def test_config_is_taken_out_of_its_list(tmp_path, before, configs, gone):
    text, after = pruned(tmp_path, before, configs)
    assert after == text.replace(gone, "")


def test_computed_configs_are_filtered(tmp_path):
    configs = f"[{config('2**k')} for k in range(6, 9)]"
    text, after = pruned(tmp_path, "", configs)
    assert after == text.replace(
        configs, f'[c for c in {configs} if c.kwargs["BLOCK"] not in [256]]'
    )


def pruned(folder, before, configs):
    text = (
        f"{before}@triton.autotune(configs={configs}, key=['n'])\n{KERNEL}kernel[{META}](x, out, n)"
    )
    site = uncompiled_site(folder, text, [{"BLOCK": size} for size in (64, 128, 256)])
    return site.function.source.text, edited(site, editor_for(site).prune(["BLOCK"], [(256,)]))


def test_configs_that_all_fail_are_replaced_by_one(tmp_path):
    configs = f"[{config(64)}, {config(128)}]"
    text = f"@triton.autotune({configs}, ['n'])\n{KERNEL}kernel[{META}](x, out, n)"
    site = uncompiled_site(tmp_path, text, [{"BLOCK": 64, "num_stages": 2}])
    candidate = SearchSpace(site, site.jobs, editor_for(site)).candidate({"BLOCK": 32768})
    assert """([triton.Config({"BLOCK": 32768})], ['n'])""" in edited(site, candidate.edits)
