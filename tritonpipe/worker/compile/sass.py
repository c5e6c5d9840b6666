"""A cubin's machine code as text, from the `nvdisasm` in Triton's wheel."""

from __future__ import annotations

import re
import subprocess

from tritonpipe.model.location import Location
from tritonpipe.worker.compile.messages import Disassemble
from tritonpipe.worker.compile.triton_api import disassembler
from tritonpipe.worker.diagnostics import compiler_errors
from tritonpipe.worker.rpc.context import TaskContext

_PLACE = re.compile(r'//## File "(.*?)", line (\d+)')
_INSTRUCTION = re.compile(r"\s*/\*[0-9a-f]{4,}\*/\s*(.*?) *;")
_LABEL = re.compile(r"(?!\.text)[\w.$]+:")


def disassemble(request: Disassemble, task: TaskContext) -> None:
    """Drops the addresses, which one new instruction would all change. Lines become `.loc`s."""
    command = [disassembler(), "-c", "-gi", str(task.inputs[0].path())]
    with compiler_errors(task):
        printed = subprocess.run(command, capture_output=True, check=True).stdout
    files: dict[str, int] = {}
    lines, is_placed = [], False
    for line in printed.decode("utf-8", "replace").splitlines():
        # Each caller has a line too, after its callee's. The first that the user wrote counts.
        if (place := _PLACE.search(line)) and not is_placed:
            is_placed = not Location(place[1]).in_library
            lines.append(f"\t.loc {files.setdefault(place[1], len(files) + 1)} {place[2]} 0")
        elif instruction := _INSTRUCTION.match(line):
            is_placed = False
            lines.append(f"\t{instruction[1]};")
        elif _LABEL.fullmatch(line):
            lines.append(line)
    lines += (f'\t.file {number} "{path}"' for path, number in files.items())
    task.publish("ir", ".sass", "".join(f"{line}\n" for line in lines))
