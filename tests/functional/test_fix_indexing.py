"""Masks in place of wraps, and comparisons in 32 bits, with no `--unsafe`."""

import pytest
from support.fixing import NPU, copied, fix


@pytest.fixture(scope="module")
def fixes(session, tmp_path_factory):
    return fix(session, copied("fix/indexing.py", tmp_path_factory.mktemp("indexing")), NPU)


def test_slow_indices_are_rewritten_safely(fixes):
    changes = {change.kernel: change for change in fixes.changes}
    assert set(changes) == {"matmul", "wide_mask", "one_hot"}
    assert changes["matmul"].summary == "mask the loads in place of `% M` and `% N`"
    assert {left.kernel for left in fixes.remaining} == {"repeat"}


def test_result_has_no_copy_of_a_variable(fixes):
    assert "+    a_tile = a + rows[:, None] * K" in fixes.diff
    assert "+    a_rows" not in fixes.diff
    assert "+    remaining = tl.minimum(tl.maximum(n - start, 0), B).to(tl.int32)" in fixes.diff


def test_data_that_does_wrap_is_refused(fixes):
    reasons = {left.reason for left in fixes.remaining}
    assert "a mask cannot replace `% n`: this stores the elements that wrap around" in reasons
