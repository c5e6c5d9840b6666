"""Each rewrite for a single finding: what it writes, and whether it is safe."""

import pytest
from support.fixing import copied, fix

SAFE = {
    "round_trip_bf16": ("cast-chain", "i < n).to(tl.bfloat16)"),
    "wide_offsets": ("scalarized-loop", "inside = tl.arange(0, BLOCK) < remaining"),
    "lane_parity": ("scalarized-loop", "+ (i & 7) * 2"),
    "grouped": ("scalarized-loop", "+ ((i >> 2) & 1)"),
    "round_trip": (
        "cast-chain",
        "i < n)\n    tl.store(out + i, value.to(tl.float16) + (n + i).to(tl.float16),",
    ),
}
UNSAFE = {
    "paged": ("scalarized-loop", "(i & (PAGE - 1))", "PAGE must be a power of two"),
    "wide_values": ("scalarized-loop", "program_id(0).to(tl.int32)", "below 2**31"),
    "scaled": ("unintended-fp64", "scale = tl.cast(scale, tl.float32)", "is less precise"),
    "tiny_epsilon": ("unintended-fp64", "epsilon = 1.2e-38", "is less precise"),
    "copy": ("unaligned-access", "n = n // 8 * 8", "n is a multiple of 8"),
    "squashed": (
        "remapped-libdevice",
        "tl.extra.ascend.libdevice.tanh(value)",
        "round differently",
    ),
}


@pytest.fixture(scope="module")
def outcomes(session, tmp_path_factory):
    """What `fix --write` does, then `fix --unsafe --write`, and the kernels after each."""
    pipeline = copied("fix/rewrites.yaml", tmp_path_factory.mktemp("rewrites"))

    def written(unsafe):
        fixes = fix(session, pipeline, unsafe=unsafe)
        fixes.write()
        return fixes, pipeline.with_suffix(".py").read_text()

    return written(unsafe=False), written(unsafe=True)


def by_kernel(changes):
    return {change.kernel: change for change in changes}


@pytest.mark.parametrize("kernel", SAFE)
def test_exact_rewrite_is_made(outcomes, kernel):
    (fixes, text), (rule, written) = outcomes[0], SAFE[kernel]
    change = by_kernel(fixes.changes)[kernel]
    assert rule in change.rules
    assert "equal to the original's, and the new HIVM agrees" in change.claims.checked[0]
    assert written in text


@pytest.mark.parametrize("kernel", UNSAFE)
def test_other_rewrite_waits_for_unsafe(outcomes, kernel):
    (careful, careful_text), (bold, bold_text) = outcomes
    rule, written, assumption = UNSAFE[kernel]
    assert assumption in by_kernel(careful.withheld)[kernel].unsafe
    assert written not in careful_text
    assert rule in by_kernel(bold.changes)[kernel].rules
    assert written in bold_text


def test_generic_libdevice_is_no_longer_imported(outcomes):
    assert "import libdevice" not in outcomes[1][1]


def test_look_alikes_are_refused_even_with_unsafe(outcomes):
    assert {left.kernel: left.reason for left in outcomes[1][0].remaining} == {
        "loaded_remainder": "`tl.load(x + i, i < n)` may be negative or wrap around, "
        "and then `&` and `>>` differ",
        "huge_offsets": "its 64-bit values are not known to fit 32 bits at the launches' sizes",
    }


def test_wrong_results_are_mended(session, tmp_path):
    path = copied("fix/wrong.py", tmp_path)
    before, fixes = path.read_text(), fix(session, path, "cuda:90")
    fixes.write()
    widened = before.replace("row * stride", "row.to(tl.int64) * stride")
    assert path.read_text() == widened.replace('key=["n"]', 'key=["n"], restore_value=["out"]')
    assert fixes.changes[0].claims.checked[1].startswith("the first program of 1 launch")
    (withheld,) = fixes.withheld
    assert (withheld.kernel, withheld.rules) == ("hashed", ("offset-overflow",))
    assert "may rely on its wrap-around" in withheld.unsafe
