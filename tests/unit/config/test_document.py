import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from tritonpipe.config.document import Document
from tritonpipe.config.schema import PipelineFile
from tritonpipe.config.validation import validate
from tritonpipe.model.errors import InputError

NAMES = st.from_regex(r"[a-z_]{1,8}", fullmatch=True)
SCALARS = st.none() | st.booleans() | st.integers(-(2**63), 2**63) | NAMES
PIECES = [*"-:[]{},&*!|>'\"#\t\n ?%@é\0", "a", "1", "<<: ", "&a ", "*a", "!!int ", "\n  ", ": "]
KEYS = "kernels stages source matrix grid needs with rules severity budgets timeout targets env"


def trees(keys):
    return st.recursive(
        SCALARS, lambda members: st.lists(members) | st.dictionaries(keys, members), max_leaves=12
    )


@given(trees(NAMES), st.booleans())
def test_it_reads_what_pyyaml_writes(value, flow):
    assert Document(yaml.safe_dump(value, default_flow_style=flow), "p.yaml").value == value


@given(st.dictionaries(NAMES, trees(NAMES), min_size=1))
def test_each_key_is_where_it_was_written(value):
    text = yaml.safe_dump(value)
    document = Document(text, "p.yaml")
    for key in value:
        assert text.splitlines()[document.place(key).line - 1].lstrip("'").startswith(key)


@given(st.lists(st.sampled_from(PIECES), max_size=20).map("".join))
def test_any_text_is_read_or_refused_at_a_line(text):
    try:
        Document(text, "p.yaml")
    except InputError as error:
        assert 1 <= error.location.line <= text.count("\n") + 2


@given(trees(st.sampled_from(KEYS.split())))
def test_any_value_is_a_pipeline_or_refused_at_a_line(value):
    text = yaml.safe_dump(value)
    try:
        assert isinstance(validate(Document(text, "p.yaml"), PipelineFile), PipelineFile)
    except InputError as error:
        assert 1 <= error.location.line <= text.count("\n")


@pytest.mark.parametrize(
    ("text", "value"),
    [("1e-5", 1e-5), ("None", None), ("True", True), ("cuda:90", "cuda:90"), ("2**10", "2**10")],
)
def test_scalars_mean_what_python_programmers_expect(text, value):
    assert Document(f"a: {text}", "p.yaml").value == {"a": value}


def test_own_keys_win_over_merged_ones():
    text = "a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {x: 3, <<: [*a, *b]}"
    assert Document(text, "p.yaml").value["c"] == {"x": 3, "y": 1, "z": 2}
