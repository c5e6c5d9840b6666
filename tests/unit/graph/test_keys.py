"""Different work never shares a key."""

import dataclasses
import types
import typing

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from support.planning import TOOLCHAIN, planned_job
from support.requests import REQUESTS

from tritonpipe.backends import common_targets, parse_target
from tritonpipe.graph.action import Action
from tritonpipe.graph.ingredients import ingredients_of, what_changed
from tritonpipe.graph.keys import JobKeys
from tritonpipe.model.digest import digest
from tritonpipe.model.target import Target
from tritonpipe.store.records import facts_read
from tritonpipe.worker.analyze.messages import RunPass
from tritonpipe.worker.compile.messages import CompileStage
from tritonpipe.worker.rpc.messages import File, Input

# Few words, so that equal ones meet, and those that keys use for themselves among them.
WORDS = st.sampled_from(["", "a", "b", "a:b", "0", "the stage", "the pass", "tritonpipe", "input"])
VALUES = st.recursive(
    st.sampled_from([None, True, False, 0, 1, 1.0]) | WORDS,
    lambda members: st.lists(members, max_size=2) | st.dictionaries(WORDS, members, max_size=2),
    max_leaves=3,
)
SIMPLE = {
    str: WORDS,
    int: st.integers(0, 2),
    float: st.sampled_from([0.5, 1.5]),
    bool: st.booleans(),
    type(None): st.none(),
    typing.Any: VALUES,
    Target: st.sampled_from(common_targets()).map(parse_target),
}
CUDA = parse_target("cuda:90")


def values_of(shape):
    origin, members = typing.get_origin(shape), typing.get_args(shape)
    if origin in (types.UnionType, typing.Union):
        return st.one_of(*map(values_of, members))
    if origin is typing.Literal:
        return st.sampled_from(members)
    if origin is dict:
        return st.dictionaries(WORDS, values_of(members[1]), max_size=2)
    if origin in (list, tuple):
        return st.lists(values_of(members[0]), max_size=2).map(origin)
    if shape in SIMPLE:
        return SIMPLE[shape]
    return st.builds(shape, **fields_of(shape))


def fields_of(cls):
    hints = typing.get_type_hints(cls)
    return {field.name: values_of(hints[field.name]) for field in dataclasses.fields(cls)}


def spelled(value):
    """Tells 1 from True and from 1.0, as a compiler does. A dict's order does not count."""
    if dataclasses.is_dataclass(value):
        return type(value), spelled(vars(value))
    if isinstance(value, dict):
        return {key: spelled(member) for key, member in value.items()}
    return list(map(spelled, value)) if isinstance(value, list | tuple) else repr(value)


@pytest.mark.parametrize("cls", [cls for cls in REQUESTS if dataclasses.fields(cls)])
@settings(max_examples=25)
@given(data=st.data())
def test_every_field_of_every_request_is_in_its_key(cls, data):
    request = data.draw(values_of(cls))
    for name, values in fields_of(cls).items():
        other = dataclasses.replace(request, **{name: data.draw(values)})
        is_same_work = spelled(other) == spelled(request)
        assert (ingredients_of(other) == ingredients_of(request)) == is_same_work


REQUEST = st.one_of(*map(values_of, REQUESTS))
GIVEN = st.builds(
    Input, WORDS, st.just(True), st.fixed_dictionaries({"ir": st.builds(File, WORDS, st.binary())})
)
WORK = {
    "request": REQUEST,
    "follow_up": st.none() | st.builds(RunPass, WORDS, WORDS, st.just({}), st.just(CUDA)),
    "fingerprints": st.lists(WORDS, min_size=1, max_size=2),
    "given": st.none() | GIVEN,
    "env": st.dictionaries(WORDS, WORDS, max_size=2),
    "inputs": st.lists(WORDS, max_size=2),
    "facts": st.dictionaries(st.sampled_from("ab"), VALUES),
}


def key_of(request, follow_up, fingerprints, given, env, inputs, facts):
    toolchains = tuple(TOOLCHAIN(fingerprint=fingerprint) for fingerprint in fingerprints)
    action = Action(
        name="stage", request=request, follow_up=follow_up, toolchains=toolchains, given=given
    )
    ingredients = JobKeys(planned_job([action], env=env)).recipe(action, inputs).ingredients
    return digest(digest(ingredients), facts_read(facts, "ab"))


@given(st.fixed_dictionaries(WORK), st.sampled_from(list(WORK)), st.data())
def test_work_that_differs_in_any_part_has_another_key(work, part, data):
    # A job puts its own kernel into this request, and the test above covers its fields.
    other = work | {part: data.draw(WORK[part])}
    assume("Frontend" not in (type(work["request"]).__name__, type(other["request"]).__name__))
    assert (key_of(**other) == key_of(**work)) == (spelled(other) == spelled(work))


def test_a_change_is_named_in_the_users_words():
    def reason(before, now):
        return what_changed(ingredients_of(before), ingredients_of(now), ())

    run = RunPass("/checks.py", "1", {"least": 8}, CUDA)
    assert reason(run, dataclasses.replace(run, options={"least": 4})) == "least changed"
    assert reason(run, dataclasses.replace(run, version="2")) == "the pass changed"
    assert reason(run, CompileStage(CUDA, "ptx")) == "the stage changed"
    assert reason(run, run) == ""
