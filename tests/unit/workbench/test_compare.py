import pytest
from hypothesis import given
from hypothesis import strategies as st

from tritonpipe.backends import syntax_of
from tritonpipe.workbench.compare import unified_diff
from tritonpipe.workbench.debug_info import without_locations

files = st.text('ab() "\\').map(lambda name: name.replace("\\", "\\\\").replace('"', '\\"'))
locations = st.recursive(
    files.map('"{}":1:2'.format) | st.just("#loc3"),
    lambda inner: st.builds("callsite({} at {})".format, inner, inner),
    max_leaves=4,
)
operands = st.lists(st.integers(0, 99), min_size=1, max_size=8).map(
    lambda picks: [pick % (at + 2) for at, pick in enumerate(picks)]
)


def module(uses, names):
    lines = [f"  %{names[at + 2]} = math.exp %{names[use]} : f32" for at, use in enumerate(uses)]
    return "\n".join([f"func @f(%{names[0]}: f32, %{names[1]}: f32) {{", *lines, "}"])


@given(locations)
def test_locations_go_and_strings_stay(location):
    bare = 'tt.print " loc(x) " : %0 : i32\n'
    assert (
        without_locations(
            f"#loc3 = loc({location})\n{bare[:-1]} loc({location})", syntax_of("ttir")
        )
        == bare
    )


@given(operands, st.permutations(range(10)))
def test_renaming_is_no_difference(uses, names):
    assert unified_diff(module(uses, range(10)), module(uses, names), syntax_of("ttir")) == []


@given(operands, operands, st.permutations(range(10)))
def test_another_operand_is_a_difference(uses, others, names):
    diff = unified_diff(module(uses, range(10)), module(others, names), syntax_of("ttir"))
    assert bool(diff) == (uses != others)


@pytest.mark.parametrize(
    ("kind", "left", "right", "differ"),
    [
        ("ptx", "mov.u32 %r1, %tid.x;", "mov.u32 %r7, %tid.x;", False),
        ("ptx", "mov.u32 %r1, %tid.x;", "mov.u32 %r1, %tid.y;", True),
        ("ptx", ".loc 1 2 3\nret;", ".loc 1 9 9\nret;", False),
        ("llir", "%1 = fadd float %0, %0, !dbg !4", "%5 = fadd float %2, %2, !dbg !9", False),
        ("ttir", 'tt.print "%d"', 'tt.print "%f"', True),
        ("ttgir", "#blocked = A\nuse #blocked>", "#blocked3 = A\nuse #blocked3>", False),
        ("ttgir", "#a = A\n#b = B\nuse #a>", "#a = A\n#b = B\nuse #b>", True),
        ("hivm", "#hivm.address_space<ub>", "#hacc.address_space<ub>", True),
    ],
)
def test_what_counts_as_a_name(kind, left, right, differ):
    assert bool(unified_diff(left, right, syntax_of(kind))) == differ
