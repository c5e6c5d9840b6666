import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.sample_reports import write_source

from tritonpipe.model.location import Location
from tritonpipe.report.spans import SourceFile, Sources


def underlined(tmp_path, text, line=1, column=0, callee="", name="k.py"):
    file, sources = write_source(tmp_path, text, name), Sources()
    span = sources.span(Location(file, line, column), callee)
    return span.line, span.start, sources.file(file).lines[span.line - 1][span.start : span.end]


@pytest.mark.parametrize(
    ("text", "operation", "last_operand", "callee", "expected"),
    [
        ("a = tl.load(x + i % n)", "i % n", "n)", "", "i % n"),
        ("a = tl.load(x + i, mask=m)", "tl.load", "m)", "", "tl.load"),
        ("a = tl.load(x + i, mask=m)", "tl.load", "m)", "load", "tl.load"),
        ("a = k * (b + c)", "k *", "b + c", "", "k * (b + c)"),
        ("a = (b + c).to(f32)", "(b", "f32", "to", "to"),
        ("s = '漢字é'; a = b // c", "b //", "c", "", "b // c"),
    ],
)
def test_both_kinds_of_column_lead_to_the_operation(
    tmp_path, text, operation, last_operand, callee, expected
):
    def offset(part):
        return text.encode().rindex(part.encode())

    for column in (offset(operation) + 1, offset(last_operand)):
        assert underlined(tmp_path, text, 1, column, callee)[2] == expected


@pytest.mark.parametrize(("column", "start"), [(5, 4), (12, 4), (24, 23), (31, 23)])
def test_the_column_chooses_among_calls_of_one_name(tmp_path, column, start):
    text = "a = tl.load(p).to(t) + tl.load(q).to(t)"
    assert underlined(tmp_path, text, 1, column, "load") == (1, start, "tl.load")


@pytest.mark.parametrize(("column", "start"), [(5, 4), (12, 4), (13, 12), (20, 12)])
def test_a_load_of_an_index_is_told_from_the_load_that_uses_it(tmp_path, column, start):
    assert underlined(tmp_path, "a = tl.load(tl.load(p))", 1, column, "load")[1] == start


def test_a_call_that_began_on_an_earlier_line(tmp_path):
    text = "a = tl.load(\n    x,\n    mask=m,\n)"
    assert underlined(tmp_path, text, 3, 9, "load") == (1, 4, "tl.load")


@pytest.mark.parametrize(
    ("text", "name", "column", "expected"),
    [
        ("def add(x):\n    pass", "k.py", 0, "add"),
        ("def add(x):\n    pass", "k.py", 1, "add"),
        ("a = b + c  # why", "k.py", 0, "a = b + c"),
        ("  a = (b +", "k.py", 7, "a = (b +"),
        ("\ufeffa = b % c\r\n", "k.py", 5, "b % c"),
        ("  grid: [0]", "p.yaml", 9, "[0]"),
        ("  %0 = tt.load %p", "k.ttir", 0, "%0 = tt.load %p"),
    ],
)
def test_lines_with_no_expression_to_point_at(tmp_path, text, name, column, expected):
    assert underlined(tmp_path, text, 1, column, name=name)[2] == expected


def test_a_place_that_is_not_there_has_no_span(tmp_path):
    file = write_source(tmp_path)
    places = [Location(file, 99), Location(file), Location(f"{file}x", 1), Location("")]
    assert [Sources().span(place) for place in places] == [None] * 4


def test_a_kernel_that_inductor_quoted_reads_as_code(tmp_path):
    text = "k = compile('k', '''\n@tuned(1)\n@triton.jit\ndef k(x):\n    a = tl.load(x)\n''', 0)"
    assert underlined(tmp_path, text, 5, 0, "load") == (5, 8, "tl.load")
    assert SourceFile(str(tmp_path / "k.py")).block(5) == range(3, 6)


def test_source_is_read_in_the_encoding_that_it_names(tmp_path):
    (tmp_path / "k.py").write_bytes("# coding: gbk\na = 1  #加法\n".encode("gbk"))
    source = SourceFile(str(tmp_path / "k.py"))
    assert (source.lines[1], source.code(2)) == ("a = 1  #加法", "a = 1")


expressions = st.recursive(
    st.sampled_from(["x", "漢", "1", "'é#'"]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(["tl.load({},\n {})", "({} %\t{})", "({}).to({})", "x[{}, {}]", "{} ) {}"]),
        inner,
        inner,
    ),
    max_leaves=6,
)


@settings(derandomize=True, deadline=None)
@given(expressions, st.integers(0, 40), st.sampled_from(["", "load", "to"]))
def test_any_column_leads_to_a_part_of_some_line(tmp_path_factory, code, column, callee):
    source = SourceFile(write_source(tmp_path_factory.getbasetemp(), f"a = {code}", "spans.py"))
    for line in range(1, len(source.lines) + 1):
        span = source.span(Location("", line, column), callee)
        assert 0 <= span.start < span.end <= len(source.lines[span.line - 1])
