import pytest
from hypothesis import given
from hypothesis import strategies as st

from tritonpipe.graph.signature import normalised
from tritonpipe.model.errors import InputError

PIECES = ["*", "k", "fp", "float", "int", "u", "i", "bf", "1", "16", "32", ":", " ", "tl.", "é"]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("*float32:16", "*fp32:16"),
        ("*torch.bfloat16", "*bf16"),
        ("tl.int64", "i64"),
        ("* FP16 : 16", "*fp16:16"),
        ("uint8", "u8"),
        ("*f32", "*fp32"),
        (["int", "*half"], ["i32", "*fp16"]),
    ],
)
def test_other_spellings(written, meant):
    assert normalised(written) == meant


@given(st.lists(st.sampled_from(PIECES), max_size=6).map("".join))
def test_any_text_is_refused_or_comes_out_in_a_spelling_that_stays(text):
    try:
        once = normalised(text)
    except InputError as error:
        assert error.message.startswith("unknown")
    else:
        assert normalised(once) == once
