"""Which parameters another caller could use to change the type of a value."""

import textwrap

import pytest
from support.fixing import uncompiled_site

from tritonpipe.fixes.analysis.dtypes import open_parameters, open_to_floats

HEAD = """\
@triton.jit
def kernel(x, out, n, scale, MODE: tl.constexpr, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    v = tl.load(x + i + n, i < n)
"""


def last_value(folder, body):
    launch = "\nkernel[(1,)](x, out, n, scale, mode, 64)\n"
    site = uncompiled_site(folder, HEAD + textwrap.indent(body, "    ") + launch)
    return site, site.function, site.function.body[-1].value


@pytest.mark.parametrize(
    ("body", "names"),
    [
        ("i", []),
        ("v", ["x"]),
        ("v.to(tl.int16)", []),
        ("v.to(MODE)", ["MODE"]),
        ("tl.cast(v, dtype=out.dtype.element_ty)", ["out"]),
        ("v.to(tl.int16) * scale", ["scale"]),
        ("w = v.to(tl.int16)\nif MODE == 1:\n    w = w / 2\nw", ["MODE"]),
        ("tl.load(out + v)", ["out"]),
    ],
)
def test_parameters_that_decide_a_type(tmp_path, body, names):
    assert open_parameters(*last_value(tmp_path, body)) == names


@pytest.mark.parametrize(
    ("body", "names"),
    [
        ("i < n", []),
        ("i < scale", ["scale"]),
        ("i == v", ["x"]),
        ("tl.load(out + v)\ni == v", []),
        ("tl.store(out + i, 0, v > 0)\ni == v", ["x"]),
    ],
)
def test_integer_may_become_a_float_unless_it_is_an_index(tmp_path, body, names):
    assert open_to_floats(*last_value(tmp_path, body)) == names
