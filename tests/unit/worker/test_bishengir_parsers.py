"""Properties of the readers of bishengir-compile's log, and of a chip's description."""

from hypothesis import given, settings
from hypothesis import strategies as st

from tritonpipe.ir.ascend.chip import chip_figures
from tritonpipe.ir.module import Module
from tritonpipe.worker.bishengir.log import SPACES, Log, Overflow

seeded = settings(derandomize=True, deadline=None, max_examples=60)
MISLEADING = ["Cannot find hivmc", "ub overflow, requires 9 bits while 1 bits", "error: no"]

overflows = st.tuples(st.sampled_from(list(SPACES)), st.integers(1, 2**40), st.integers(1, 2**24))
file_names = st.text(
    st.characters(categories=["L", "N", "Zs"], include_characters="#:(%"), min_size=1
)
counts = st.integers(1, 4096)


def escaped(name):
    return "".join(chr(byte) if byte < 128 else f"\\{byte:02X}" for byte in name.encode())


@seeded
@given(st.text(), st.sampled_from([0, 1, -6, -11]))
def test_any_log_gives_a_refusal_of_one_line(printed, status):
    message = Log(printed, status).refusal().failure.message
    assert len(message.splitlines()) == 1


@seeded
@given(st.lists(overflows, min_size=1), st.lists(st.sampled_from(MISLEADING), min_size=1))
def test_messages_are_kept_apart_from_the_ir_around_them(reported, names):
    modules = [
        f'"builtin.module"() ({{\n  "a.b"() loc("{name}")\n}}) : () -> ()\n' for name in names
    ]
    dumps = "".join(f"// -----// IR Dump After P (p) //----- //\n{module}\n" for module in modules)
    errors = "".join(
        f"error: {scope} overflow, requires {needed} bits while {limit} bits available!\n"
        for scope, needed, limit in reported
    )
    log = Log(dumps + errors + dumps, 1)

    newest = {scope: Overflow(SPACES[scope], *bits) for scope, *bits in reversed(reported)}
    assert set(log.overflows) == set(newest.values())
    assert log.dumps_of("p") == modules * 2
    assert not log.reached_hivmc
    assert log.refusal().outcome == f"{SPACES[reported[0][0]].lower()}-overflow"


@seeded
@given(
    st.dictionaries(st.from_regex(r"[A-Z][A-Z0-9_]*", fullmatch=True), st.integers(0, 2**31 - 1))
)
def test_a_chips_figures_are_read_back(figures):
    entries = ", ".join(
        f'#dlti.dl_entry<"{name}", {value} : i32>' for name, value in figures.items()
    )
    spec = f'#dlti.target_system_spec<"NPU" : #hacc.target_device_spec<{entries}>>'
    assert (
        chip_figures(Module(f"module attributes {{dlti.target_system_spec = {spec}}} {{}}"))
        == figures
    )
