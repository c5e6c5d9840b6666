import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from tritonpipe.graph.grid import evaluate
from tritonpipe.model.errors import InputError

VALUES = {"n": 1000, "BLOCK": 64}
PYTHON = VALUES | {"cdiv": lambda a, b: (a + b - 1) // b}
FORMS = ["({} + {})", "({} * {})", "({} // {})", "({} % {})", "cdiv({}, {})", "min({}, {})"]
EXPRESSIONS = st.recursive(
    st.sampled_from(list(VALUES)) | st.integers(0, 99).map(str),
    lambda inner: st.builds(str.format, st.sampled_from(FORMS), inner, inner),
    max_leaves=6,
)
PIECES = [*"()+-*/%,.[]'\0 9n", "**", "<<", "cdiv", "max", "lambda:", "BLOCK", "1e9", " if "]


@given(EXPRESSIONS)
def test_it_agrees_with_python(text):
    try:
        expected = eval(text, dict(PYTHON))
    except ZeroDivisionError:
        assume(False)
    assert evaluate(text, VALUES) == expected


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_gives_a_size_or_an_input_error(text):
    try:
        assert 0 <= evaluate(text, VALUES) < 2**63
    except InputError as error:
        assert "grid" in error.message or "argument" in error.message


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("9**9**9", "from 0 to 128"),
        ("(9**99)**99", "larger than"),
        ("1+" * 200 + "1", "300 characters"),
        ("n // 0", "divides by zero"),
        ("BLOCK - n", "is -936"),
        ("n.real", "cannot hold"),
    ],
)
def test_refusals(text, cause):
    with pytest.raises(InputError, match=cause):
        evaluate(text, VALUES)
