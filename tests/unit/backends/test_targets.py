import pytest
from hypothesis import given
from hypothesis import strategies as st

from tritonpipe.backends import BACKENDS, parse_target
from tritonpipe.model.errors import InputError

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
    assert str(parse_target(written)) == meant


@given(
    st.sampled_from(BACKENDS["ascend"].common_targets),
    st.sampled_from([str.lower, str.upper, " {} ".format]),
)
def test_a_chip_is_found_however_it_is_typed(chip, retype):
    assert str(parse_target(retype(chip))) == chip


@given(st.lists(st.sampled_from(PIECES), max_size=5).map("".join))
def test_any_text_is_refused_with_a_hint_or_prints_as_itself(text):
    try:
        target = parse_target(text)
    except InputError as error:
        assert error.hint
    else:
        assert parse_target(str(target)) == target
