"""Properties of the readers of bishengir-compile's log, memory file and HIVM."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from tritonpipe.ir.ascend.chip import chip_figures
from tritonpipe.ir.ascend.memory import memory_spaces
from tritonpipe.ir.module import Module
from tritonpipe.toolchains.worker.bishengir.log import SPACES, Log, Overflow
from tritonpipe.toolchains.worker.bishengir.memory import memory_plan

seeded = settings(derandomize=True, deadline=None, max_examples=60)
UB_SIZE = '#dlti.dl_entry<"UB_SIZE", 1572864 : i32>\n'
BITS = {"i1": 1, "i8": 8, "f8E4M3FN": 8, "bf16": 16, "f32": 32, "i64": 64, "index": 64}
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
    message = Log(printed, status).refusal().failure["message"]
    assert len(message.splitlines()) == 1


@seeded
@given(st.lists(overflows, min_size=1), st.lists(st.sampled_from(MISLEADING), min_size=1))
def test_messages_are_kept_apart_from_the_ir_around_them(reported, names):
    modules = [
        f'"builtin.module"() ({{\n  "a.b"() loc("{name}")\n}}) : () -> ()\n' for name in names
    ]
    dumps = "".join(f"// -----// IR Dump After P (p) //----- //\n{each}\n" for each in modules)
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
    st.lists(st.tuples(st.lists(counts, min_size=1, max_size=2), counts), min_size=1), file_names
)
def test_the_peak_is_the_highest_end_of_any_copy(tmp_path_factory, buffers, file):
    entries = [
        {
            "buffer": f"%{at} = alloc : memref<{size}xi8, #hivm.address_space<ub>>",
            "source_location": f'loc("{escaped(file)}":{at + 1}:4)',
            "extent": size * 8,
            "offset": offsets,
            "life_time_in_ir": [at, at + 1],
            "is_tmpbuf": False,
        }
        for at, (offsets, size) in enumerate(buffers)
        for _ in offsets
    ]
    folder = tmp_path_factory.mktemp("memory")
    record = {"scope": "ub", "memory_info_array": entries}
    (folder / "memory_info_aiv.json").write_text(json.dumps({"Record": [record]}))

    ub = memory_spaces({"memory": json.dumps(memory_plan(folder, UB_SIZE, [])).encode()})["UB"]

    assert ub.peak_bytes == max(max(offsets) + size for offsets, size in buffers)
    assert [(x.file, x.line) for x in ub.buffers] == [(file, at + 1) for at in range(len(buffers))]
    live = {each.line for each in ub.live_at_peak()}
    taken = [size * len(offsets) for offsets, size in buffers]
    assert sum(taken[line - 1] for line in live) == max(
        map(sum, zip(taken, [0, *taken], strict=False))
    )


@seeded
@given(st.lists(st.tuples(counts, counts, counts, st.sampled_from(list(BITS))), min_size=1))
def test_without_a_memory_file_the_peak_comes_from_addresses(tmp_path_factory, buffers):
    hivm = UB_SIZE + "".join(
        f'%{2 * at} = "arith.constant"() <{{value = {address} : i64}}> : () -> i64 loc(unknown)\n'
        f'%{2 * at + 1} = "hivm.hir.pointer_cast"(%{2 * at}) : (i64) -> '
        f"memref<{rows}x{columns}x{kind}, #hivm.address_space<ub>> loc(unknown)\n"
        for at, (address, rows, columns, kind) in enumerate(buffers)
    )
    (ub,) = memory_plan(tmp_path_factory.getbasetemp(), hivm, [])["spaces"]
    ends = (
        address + (rows * columns * BITS[kind] + 7) // 8 for address, rows, columns, kind in buffers
    )
    assert ub["peak_bytes"] == max(ends)


@seeded
@given(
    st.dictionaries(st.from_regex(r"[A-Z][A-Z0-9_]*", fullmatch=True), st.integers(0, 2**31 - 1))
)
def test_a_chips_figures_are_read_back(figures):
    entries = ", ".join(f'#dlti.dl_entry<"{name}", {x} : i32>' for name, x in figures.items())
    spec = f'#dlti.target_system_spec<"NPU" : #hacc.target_device_spec<{entries}>>'
    assert (
        chip_figures(Module(f"module attributes {{dlti.target_system_spec = {spec}}} {{}}"))
        == figures
    )
