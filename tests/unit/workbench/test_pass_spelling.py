from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from tritonpipe.model.errors import InputError
from tritonpipe.workbench.opt_arguments import FLAGS, parse_arguments
from tritonpipe.worker.compile.passes.spelling import (
    Call,
    numbered,
    parse_call,
    parse_pipeline,
    pass_and_run,
)

names = st.sampled_from(["cse", "num-warps", "tritongpu-F32DotTC", "use_async_copy", "x"])
values = st.text("ab1:,=. -", max_size=8)
calls = st.builds(Call, names, st.dictionaries(names, values, max_size=3))


@given(calls)
def test_a_call_is_read_back_from_both_spellings(call):
    assert parse_call(str(call)) == call
    assert parse_call(call.flag) == call


@given(st.lists(calls, max_size=3), st.lists(calls, max_size=3))
def test_a_nested_pipeline_is_read_in_order(outer, inner):
    nested = f"tt.func({', '.join(map(str, inner))})"
    text = f"builtin.module({','.join([*map(str, outer), nested])})"
    assert parse_pipeline(text) == outer + inner


@given(st.lists(st.sampled_from(["cse", "inline", "sccp"])))
def test_labels_are_distinct_and_name_their_runs(passes):
    labels = numbered(passes)
    assert len(set(labels)) == len(labels)
    for at, (name, run) in enumerate(map(pass_and_run, labels)):
        assert (name, run or 1) == (passes[at], passes[: at + 1].count(name))


noise = st.text("-=ab (){},'\"\n", max_size=8)


@given(
    st.lists(
        st.tuples(st.sampled_from(["", "-", *(f"--{flag}" for flag in FLAGS)]), noise), max_size=4
    )
)
def test_any_command_line_is_read_or_refused(words):
    with suppress(InputError):
        assert all(call.name for call in parse_arguments(list(map("".join, words))).calls)
