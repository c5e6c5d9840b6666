from hypothesis import given
from hypothesis import strategies as st

from tritonpipe.execution.judging.silencing import Silencer
from tritonpipe.model.finding import Finding
from tritonpipe.model.location import Location

RULES = st.sets(st.sampled_from(["cast-chain", "ub-overflow", "mine"]), min_size=1)


def silenced(text, rule="mine"):
    silencer = Silencer({"k.py": text})
    return [
        line
        for line in range(1, text.count("\n") + 2)
        if silencer.covers(
            Finding(rule=rule, severity="warning", location=Location("k.py", line), message="")
        )
    ]


def test_a_comment_covers_its_whole_statement_and_no_other():
    assert silenced("a = 1\nb = f(\n  1)  # tritonpipe: ignore[mine]\nc = 2") == [2, 3]


def test_a_comment_on_its_own_line_covers_the_next_statement():
    assert silenced("# tritonpipe: ignore\n\na = 1\nb = 2") == [3]


def test_a_comment_on_a_definition_leaves_its_body_alone():
    assert silenced("@jit\ndef f():  # tritonpipe: ignore[mine]\n    a = 1") == [1, 2]


@given(RULES, st.sampled_from(["", " ", "  "]), st.sampled_from(["", "  # why", " 因为"]))
def test_exactly_the_listed_rules_are_silenced(rules, gap, tail):
    text = f"a = 1  #{gap}tritonpipe:{gap}ignore{gap}[{f',{gap}'.join(sorted(rules))}]{tail}"
    assert silenced(text) == ([1] if "mine" in rules else [])
