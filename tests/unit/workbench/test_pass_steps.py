from hypothesis import given
from hypothesis import strategies as st

from tritonpipe.worker.compile.passes.steps import read_dumps

runs = st.lists(
    st.tuples(st.sampled_from(["lower", "plan"]), st.booleans(), st.integers(0, 2)), max_size=6
)


def dump(moment, name, version, ending=""):
    heading = f"// -----// IR Dump {moment} Pass{ending} ({name}) //----- //\n"
    return [heading, "module {\n", f"  version {version}\n", "}\n", "\n", "a warning\n"]


@given(runs, st.booleans())
def test_each_pass_gets_its_own_modules_whatever_it_runs_inside(passes, last_fails):
    lines, expected, version = [], [], 0
    for at, (name, changes, inner_passes) in enumerate(passes, 1):
        fails = last_fails and at == len(passes)
        lines += dump("Before", name, version)
        if changes or fails:
            lines += (dump("Before", "cse", -1) + dump("After", "cse", -2)) * inner_passes
            lines += dump("After", name, version + 1, " Failed" if fails else "")
        before, version = version, version + changes
        after = None if fails else f"module {{\n  version {version}\n}}\n"
        expected.append((name, f"module {{\n  version {before}\n}}\n", after))

    steps = read_dumps(list(enumerate(lines)))

    assert [(step.call.name, step.before, step.after) for step in steps] == expected
    assert all(step.seconds >= 0 for step in steps)
