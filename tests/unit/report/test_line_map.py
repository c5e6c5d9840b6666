import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tritonpipe.backends import syntax_of
from tritonpipe.model.location import Location
from tritonpipe.report.line_map import source_lines

seeded = settings(derandomize=True, deadline=None, max_examples=60)

LIBRARY = "/env/triton/language/standard.py"
users_files = st.text('k é核"\\:,()#!', min_size=1).map(lambda name: f"/src/{name}.py")
frames = st.builds(
    Location, st.just(LIBRARY) | users_files, st.integers(1, 9999), st.integers(0, 99)
)
call_stacks = st.lists(frames, min_size=1, max_size=5)
"""Innermost first."""


def quoted(path, escape):
    plain = set(range(32, 127)) - set(b'"\\')
    return (
        '"'
        + "".join(chr(byte) if byte in plain else escape % byte for byte in os.fsencode(path))
        + '"'
    )


def mlir(stack):
    lines = ["%0 = tt.load %p loc(#loc0)"]
    for n, frame in enumerate(stack):
        place = quoted(frame.file, "\\%02X") + f":{frame.line}:{frame.column}"
        site = place if n == len(stack) - 1 else f"callsite({place} at #loc{n + 1})"
        lines.append(f'#loc{n} = loc("name"({site}))')
    return lines


def llir(stack):
    lines = ["  %1 = load float, ptr %0, !dbg !10"]
    for n, frame in enumerate(stack):
        folder, name = (quoted(part, "\\%02X") for part in os.path.split(frame.file))
        place = f"line: {frame.line}, column: {frame.column}"
        caller = f", inlinedAt: !1{n + 1}" * (n < len(stack) - 1)
        lines += (
            f"!1{n} = !DILocation({place}, scope: !2{n}{caller})",
            f"!2{n} = distinct !DILexicalBlockFile(scope: !9, file: !3{n}, discriminator: 0)",
            f"!3{n} = !DIFile(filename: {name}, directory: {folder})",
        )
    return lines


def ptx(stack):
    """Each caller has had a `.loc` of its own by the time that its callee names it."""
    files = list(dict.fromkeys(frame.file for frame in stack))
    places = [f"{files.index(frame.file)} {frame.line} {frame.column}" for frame in stack]
    callers = [*(f", function_name $L__f, inlined_at {place}" for place in places[1:]), ""]
    return [
        *reversed([f"\t.loc\t{place}{at}" for place, at in zip(places, callers, strict=True)]),
        "\tld.global.b32 %r1, [%rd1];",
        *(f"\t.file\t{n} " + quoted(file, "\\%03o") for n, file in enumerate(files)),
    ]


PRINTERS = {"ttir": mlir, "llir": llir, "ptx": ptx}


@pytest.mark.parametrize("kind", PRINTERS)
@seeded
@given(call_stacks)
def test_an_instruction_leads_to_the_innermost_frame_of_the_users(kind, stack):
    origins = source_lines("\n".join(PRINTERS[kind](stack)), syntax_of(kind))
    assert list(filter(None, origins)) == [frame for frame in stack if frame.file != LIBRARY][:1]


@pytest.mark.parametrize("kind", PRINTERS)
@seeded
@given(call_stacks, st.data())
def test_damaged_text_still_gets_an_answer_for_each_line(kind, stack, data):
    text = "\n".join(PRINTERS[kind](stack))
    for _ in range(3):
        at = data.draw(st.integers(0, len(text)))
        piece = data.draw(st.sampled_from(["", "0", "x", "\n", '"', "\\777", "{\n", "\n}"]))
        text = text[:at] + piece + text[at + 1 :]
    assert len(source_lines(text, syntax_of(kind))) == text.count("\n") + 1


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("ttir", "tt.return loc(#loc1)\n#loc1 = loc(#loc1)"),
        ("llir", "ret void, !dbg !1\n!1 = !DILocation(line: x, inlinedAt: !1)"),
    ],
)
def test_a_location_that_refers_to_itself_leads_nowhere(kind, text):
    assert source_lines(text, syntax_of(kind)) == [None, None]
