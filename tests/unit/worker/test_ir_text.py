"""What is done to IR as text, before any compiler parses it."""

from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st
from support import CASES

from tritonpipe.model.errors import InputError
from tritonpipe.model.location import Location
from tritonpipe.model.printed_locations import frames_in, quoted
from tritonpipe.sources.ir_outline import outline
from tritonpipe.worker.compile.ir_text import (
    hash_comment,
    locations_blanked,
    modernized,
)

SAMPLES = [path.read_text() for path in sorted(CASES.glob("ir/*.tt*ir"))]
NAMES = st.text(st.characters(codec="utf-8"), min_size=1)
LOCATIONS = st.recursive(
    st.sampled_from(["unknown", "#loc3"]) | NAMES.map(lambda name: f"{quoted(name)}:1:2"),
    lambda inner: (
        st.builds("callsite({} at {})".format, inner, inner)
        | st.builds("{}({})".format, NAMES.map(quoted), inner)
    ),
)


@st.composite
def damaged(draw):
    text = draw(st.sampled_from(SAMPLES))
    start = draw(st.integers(0, len(text)))
    return text[:start] + draw(st.text('#"(){}\\\n loc')) + text[start + draw(st.integers(0, 99)) :]


@given(damaged(), st.sampled_from(["3.2.0", "3.6.0", "3.9.0"]))
def test_every_line_keeps_its_number(text, version):
    assert modernized(text, version).count("\n") == text.count("\n")
    assert list(map(len, locations_blanked(text).split("\n"))) == list(map(len, text.split("\n")))


@given(LOCATIONS)
def test_a_location_of_any_depth_goes_and_a_string_stays(location):
    line = f'tt.print "loc(" loc({location}) // done'
    assert locations_blanked(line).split() == ["tt.print", '"loc("', "//", "done"]


@given(
    st.sampled_from(["", " cacheModifier = ca"]),
    st.sampled_from(["", " evictionPolicy = evict_last"]),
    st.sampled_from(["", " {isVolatile = true}"]),
)
def test_cache_policies_go_to_triton_3_9_and_back(cache, eviction, others):
    old = f"%x = tt.load %p, %mask{cache}{eviction}{others} : !tt.ptr<f32>"
    new = modernized(old, "3.9.0")
    assert ("cachePolicy" in new) == bool(cache or eviction)
    assert modernized(new, "3.8.0") == old


@given(NAMES)
def test_a_quoted_name_reads_back(name):
    assert list(frames_in(f"{quoted(name)}:3:4")) == [Location(name, 3, 4)]


def test_no_attribute_is_taken_for_a_comment():
    for text in SAMPLES:
        assert not any(hash_comment(text, line) for line in range(text.count("\n") + 1))


@given(damaged())
def test_a_damaged_file_has_an_outline_or_is_bad_input(text):
    try:
        found = outline(Path("k.mlir"), text)
    except InputError as error:
        assert error.location.file == "k.mlir"
    else:
        assert found.stage in ("ttir", "ttgir")
        assert 1 <= found.definition.line <= text.count("\n") + 1
