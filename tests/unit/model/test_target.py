import pytest
from hypothesis import given
from hypothesis import strategies as st

from tritonpipe.model.errors import InputError
from tritonpipe.model.target import ASCEND_CHIPS, Target

PIECES = ["cuda", "hip", "sm", "gfx", "Ascend", "910B", *":_. 0139a٩"]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("sm_90", "cuda:90"),
        ("SM90a", "cuda:90"),
        ("cuda:8.6", "cuda:86"),
        ("cuda:120", "cuda:120"),
        ("gfx90a", "hip:gfx90a"),
        ("npu:910b3", "Ascend910B3"),
    ],
)
def test_vendors_spellings(written, meant):
    assert str(Target.parse(written)) == meant


@given(st.sampled_from(ASCEND_CHIPS), st.sampled_from([str.lower, str.upper, " {} ".format]))
def test_a_chip_is_found_however_it_is_typed(chip, retype):
    assert str(Target.parse(retype(chip))) == chip


@given(st.lists(st.sampled_from(PIECES), max_size=5).map("".join))
def test_any_text_is_refused_with_a_hint_or_prints_as_itself(text):
    try:
        target = Target.parse(text)
    except InputError as error:
        assert error.hint
    else:
        assert Target.parse(str(target)) == target
