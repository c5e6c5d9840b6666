import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tritonpipe.model.errors import InputError
from tritonpipe.sources.annotations import entries

CONSTEXPRS = st.dictionaries(st.sampled_from("ABC"), st.integers(0, 4096) | st.booleans())


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("annotations") / "kernels.py"
    path.touch()
    return path


@given(st.lists(CONSTEXPRS, min_size=1, max_size=3), st.sampled_from([None, 1]))
def test_each_comment_reaches_the_function_below_it(path, settings, indent):
    text = ""
    for number, constexprs in enumerate(settings):
        mapping = json.dumps({"constexprs": constexprs}, indent=indent).replace("\n", "\n# ")
        text += f"# tritonpipe: kernel {mapping}\n# Other words.\n@jit\ndef k{number}(): ...\n"
    expected = [(f"k{number}", constexprs) for number, constexprs in enumerate(settings)]
    assert [(entry.function, entry.constexprs) for entry in entries(path, text)] == expected


def test_a_mistake_is_placed_in_the_python_file(path):
    with pytest.raises(InputError, match=r"kernels\.py:3:5: unknown key 'gird'"):
        entries(path, "\n# tritonpipe: kernel {name: a,\n#   gird: 1}\ndef k(): ...")
