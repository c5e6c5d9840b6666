"""A safe fix changes no result of a whole script, at sizes and dtypes that it has not seen.

The judge is Triton's own interpreter, which shares nothing with the analyses or the emulator.
Set FIX_SEEDS to try more random scripts.
"""

import os
import pickle
import shutil
import subprocess

import numpy as np
import pytest
from support import CASES, ROOT, pinned
from support.fixing import NPU, fix
from support.random_scripts import random_script

LOOPED, TILED = "loop over the grid's programs on 40 cores", "loop over BLOCK in sub-blocks"
FIXED = {
    "grid_short_of_mask": TILED,
    "padding_is_cleared": TILED,
    "size_changes_after_grid": TILED,
    "in_place_rows": TILED,
    "three_axes": LOOPED,
    "hash_of_program": LOOPED,
    "tuned_grid": LOOPED,
    "three_errors": "compute the offset in 64 bits",
}
REFUSED = {
    "shifted_view": "may overlap in `source` and `target`",
    "late_wrap": "must not be negative or wrap around",
    "helper_with_unseen_caller": "`value` must not be negative",
    "dtype_is_an_argument": "may round if `x` has another dtype",
    "waits_for_last": "its programs may wait for each other",
}
RANDOM = [f"random_{seed}" for seed in range(int(os.environ.get("FIX_SEEDS", "6")))]


@pytest.fixture(scope="module")
def outcomes(session, tmp_path_factory):
    """For each script its fixes, its new text, and its results before and after."""
    folder = tmp_path_factory.mktemp("safety")
    shutil.copytree(CASES / "fix/tempting", folder, dirs_exist_ok=True)
    for seed, name in enumerate(RANDOM):
        (folder / f"{name}.py").write_text(random_script(seed))
    fixes, scripts = {}, []
    for name in (*FIXED, *REFUSED, *RANDOM):
        path = folder / f"{name}.py"
        scripts += [shutil.copy(path, folder / f"{name}.before"), path]
        fixes[name] = fix(session, path, NPU)
        fixes[name].write()
    oracle, exchange = ROOT / "tests/oracles/scripts.py", folder / "results"
    subprocess.run([pinned("triton").python, "-B", oracle, exchange, *scripts], check=True)
    results = iter(pickle.loads(exchange.read_bytes()))
    return {
        name: (own, (folder / f"{name}.py").read_text(), next(results), next(results))
        for name, own in fixes.items()
    }


@pytest.mark.parametrize("name", [*FIXED, *REFUSED, *RANDOM])
def test_results_are_the_same(outcomes, name):
    _, text, before, after = outcomes[name]
    for old, new in zip(before, after, strict=True):
        np.testing.assert_array_equal(new, old, text)


@pytest.mark.parametrize("name", [*FIXED, *RANDOM])
def test_error_is_fixed(outcomes, name):
    fixes = outcomes[name][0]
    assert not fixes.before.passes()
    assert fixes.after.passes(), [left.reason for left in fixes.remaining]
    assert fixes.changes[0].summary.startswith(FIXED.get(name, ""))


@pytest.mark.parametrize("name", REFUSED)
def test_refusal_gives_the_true_reason(outcomes, name):
    fixes = outcomes[name][0]
    reasons = [
        *(left.reason for left in fixes.remaining),
        *(held.unsafe for held in fixes.withheld),
    ]
    assert fixes.diff == ""
    assert any(REFUSED[name] in reason for reason in reasons), reasons


def test_kernel_that_loops_over_programs_is_still_checked_at_its_own_sizes(outcomes):
    assert not outcomes["three_errors"][0].changes[-1].claims.unchecked


def test_rewrites_keep_comments_and_add_no_dead_lines(outcomes):
    looped, tuned = outcomes["three_axes"][1], outcomes["tuned_grid"][1]
    assert "        # The batch changes slowest in memory.\n" in looped
    assert "batch, y = program // grid_x // grid_y, program // grid_x % grid_y\n" in looped
    assert "if y < height - skipped:\n            own_out = out + ((batch" in looped
    assert "(out, height, 0, grid_x=int(width), grid_y=int(height), grid_z=1)" in looped
    assert "grid_y = tl.cdiv(extent_y, BLOCK)" in tuned
    assert "def grid" not in tuned
    assert "2**31 programs" in outcomes["three_axes"][0].changes[0].claims.assumed
    assert "sub_x = x + tl.program_id(0) * x_stride\n" in outcomes["in_place_rows"][1]
