import pytest
from hypothesis import given
from hypothesis import strategies as st

from tritonpipe.model.errors import InputError
from tritonpipe.model.finding import Finding
from tritonpipe.model.location import Location
from tritonpipe.report.expectations import mismatches


@pytest.fixture(scope="module")
def check(tmp_path_factory):
    """The mismatches between a file and one warning on one of its lines."""
    path = tmp_path_factory.mktemp("expectations") / "kernel.py"

    def check(text, line, message="4 bytes, not 16", **options):
        path.write_text(text, "utf-8")
        place = Location(str(path), line)
        finding = Finding(rule="narrow", severity="warning", location=place, message=message)
        return [
            mismatch.partition(".py:")[2] for mismatch in mismatches([finding], [path], **options)
        ]

    return check


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("x  # expected-warning", 1),
        ("// expected-warning @+1 {{not 16}}\nx", 2),
        ("x\n# expected-warning[narrow]@-1", 1),
        ("# expected-warning@below {{4}}\n# expected-warning@below[narrow]\nx", 3),
        ("x\n# expected-warning@above", 1),
        ("x  # expected-warning-re {{{{[0-9]{1}}} bytes, not {{1[0-9]}}}}", 1),
        ("\ufeff# expected-warning@+1 注释\r\nx", 2),
    ],
)
def test_met(check, text, line):
    assert check(text, line) == []


@pytest.mark.parametrize(
    "expectation",
    [
        "expected-error",
        "expected-warning@+1",
        "expected-warning[other]",
        "expected-warning {{4.bytes}}",
        "expected-warning-re {{{{[a-z]}} bytes}}",
    ],
)
def test_unmet(check, expectation):
    assert {mismatch.partition(": ")[2] for mismatch in check(f"x  # {expectation}\ny", 1)} == {
        f"no finding matches {expectation}",
        "unexpected warning[narrow]: 4 bytes, not 16",
    }


def test_only_expected_lets_other_findings_pass(check):
    assert check("x", 1, only_expected=True) == []


@pytest.mark.parametrize("rest", ["@soon", " {{open", "[two words]", "-re {{{{(}}}}"])
def test_malformed(check, rest):
    with pytest.raises(InputError) as raised:
        check(f"x\n# expected-warning{rest}", 1)
    assert raised.value.location.line == 2


@given(st.text("ab .*[(\\#/@é"), st.integers(-3, 3))
def test_any_words_are_matched_as_text(check, words, offset):
    text = f"\n\n\n# expected-warning@{offset:+} {{{{{words}}}}}\n\n\n"
    assert check(text, 4 + offset, f"<{words}>") == []
    assert len(check(text, 5 + offset, words)) == 2
