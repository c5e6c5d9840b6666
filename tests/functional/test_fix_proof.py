"""The compiler and the emulator accept correct rewrites and reject wrong ones."""

import pytest
from support.fixing import NPU, copied, runner_of

from tritonpipe.fixes.edits.source import Edit, Unfixable
from tritonpipe.fixes.edits.workspace import Workspace
from tritonpipe.fixes.proof.claims import claims_of
from tritonpipe.fixes.proof.emulation import emulate
from tritonpipe.fixes.proof.pairs import pairs_of
from tritonpipe.fixes.proof.proposal import Proposal
from tritonpipe.fixes.repair import Repair
from tritonpipe.fixes.rewrites import integers

EDITS = {
    "past_the_end": ("inside = i < n  # ragged", "inside = i <= n"),
    "last_program": ("tl.program_id(0).to(tl.int64) * BLOCK", "tl.program_id(0) * BLOCK"),
    "second_dtype": ("value.to(tl.float16).to(tl.float32)", "value"),
    "edge_value": ("tl.where(flag > 0, 1, 0)", "tl.where(flag + 1 > 1, 1, 0)"),
    "in_place": ("2 * first, i < n)  # first", "2 * first, i < n); first = tl.load(x + i, i < n)"),
    "calls_helper": ("return value + 1", "return tl.abs(value) + 1"),
    "reordered": ("tl.sum(low + high)", "tl.sum(low) + tl.sum(high)"),
    "tiny_values": ("/ tl.sum(shares)", "/ tl.sum(shares) * 1.01"),
    "gathered": ("tl.log(picked)", "tl.log(picked * 1.0)"),
    "never_stores": ("3.0, i < 0", "4.0, i < 0"),
    "pointer_table": ("7)  # through the table", "8)"),
    "idle_store": ("5.0, i < n", "2.0 + 3.0, i < n"),
}


@pytest.fixture(scope="module")
def prove(session, tmp_path_factory):
    """Proves the edit of one kernel. All are made, and compiled, together."""
    path = copied("fix/proofs.py", tmp_path_factory.mktemp("proof"))
    runner, workspace, text = runner_of(session, path, NPU), Workspace(), path.read_text()
    edits = [
        Edit(str(path), text.index(old), text.index(old) + len(old), new)
        for old, new in EDITS.values()
    ]
    pairs = pairs_of(runner.run(workspace), runner.run(workspace.edited(edits)))

    def prove(kernel, **options):
        own = [pair for pair in pairs if pair.before.job.name == kernel]
        proposal = Proposal("", [], [], **options)
        evidence = emulate(session, own, proposal)
        return evidence.is_complete, claims_of(evidence, own, proposal)

    return prove


@pytest.mark.parametrize(
    ("kernel", "reason"),
    [
        ("past_the_end", r"out\[16\] is 1.0, and should be .* \(n=16\)"),
        ("last_program", "a store of the rewrite is outside `out`"),
        ("second_dtype", r"out\[\d+\] is"),
        ("edge_value", "is 0, and should be 1"),
        ("in_place", r"x\[\d+\] is"),
        ("calls_helper", r"out\[\d+\] is"),
        ("reordered", r"out\[\d+\] is"),
    ],
)
def test_difference_is_found(prove, kernel, reason):
    with pytest.raises(Unfixable, match=reason):
        prove(kernel)


def test_rounding_excuses_another_order_but_not_a_small_error_in_tiny_values(prove):
    assert "within rounding" in prove("reordered", reorders=True)[1].checked[0]
    with pytest.raises(Unfixable, match="differs in the emulator"):
        prove("tiny_values", reorders=True)


def test_indices_are_valid_and_logarithms_get_positive_data(prove):
    is_complete, claims = prove("gathered")
    assert is_complete
    assert claims.checked[0].endswith("equal to the original's, and the new HIVM agrees")
    assert "gathered (bf16, i64)" in claims.checked[1]
    assert claims.unchecked == ()
    assert claims.assumed == "no two tensors overlap, as in the launches seen"


def test_what_never_ran_is_not_claimed(prove):
    is_complete, claims = prove("never_stores")
    assert (is_complete, claims.checked) == (False, ())
    assert claims.unchecked == ("never_stores, since the original writes nothing",)
    is_complete, claims = prove("pointer_table")
    assert (is_complete, claims.checked) == (False, ())
    assert claims.unchecked[0].endswith("the original writes only outside its tensors")
    (gap,) = prove("idle_store")[1].unchecked
    assert gap.endswith("which no run reached")


@pytest.mark.parametrize(
    ("operator", "operand", "reason"),
    [
        ("&", "3", "lane_parity differs in the emulator"),
        ("%", "(4 + 4)", "the compiler still reports it"),
        ("&", "7.0", "the change would cause compile-error"),
    ],
)
def test_wrong_rewrite_is_never_offered(session, tmp_path, monkeypatch, operator, operand, reason):
    edits = integers._Division._edits
    monkeypatch.setattr(
        integers._Division, "_edits", lambda division, *_: edits(division, operator, operand)
    )
    runner = runner_of(session, copied("fix/rewrites.yaml", tmp_path), kernels=("lane_parity",))
    fixes = Repair(runner, unsafe=True).run(migrate=False)
    assert fixes.diff == ""
    assert fixes.remaining[0].reason.startswith(reason)
