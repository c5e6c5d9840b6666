"""Gives `opt`'s command line, as it is, to a program that has every pass.

So nested pipelines, the program's own flags and what its test passes print all hold.
"""

import re
from dataclasses import replace

from tritonpipe.backends.triton import TTIR
from tritonpipe.execution.session import Session
from tritonpipe.model.errors import InputError
from tritonpipe.model.failure import Failure
from tritonpipe.model.printed_locations import quoted
from tritonpipe.toolchains.environment import compiler_variables
from tritonpipe.toolchains.task import Task
from tritonpipe.workbench.opt_arguments import OptArguments
from tritonpipe.workbench.opt_result import OptResult, renamed
from tritonpipe.workbench.toolbox import Toolbox, Toolboxes
from tritonpipe.worker.compile.ir_text import modernized
from tritonpipe.worker.compile.messages import RunProgram
from tritonpipe.worker.rpc.messages import File, Input

_REJECTED = "Unknown command line argument"
_IN_A_PART = re.compile(r"^within split at (.*):(\d+) offset :(\d+)", re.MULTILINE)


def in_one_program(
    session: Session, arguments: OptArguments, toolboxes: Toolboxes, text: str
) -> OptResult | None:
    """None if the passes are to run our own way, which after a failure names the one to blame."""
    is_ours = arguments.translate_to or arguments.run_reproducer or arguments.dump_each
    if is_ours or arguments.verify == "only-expected":
        return None
    toolbox = _toolbox(toolboxes, text)
    # What is no pass may be one of the program's flags.
    flags = toolbox.lacks(arguments.calls)
    passes = [call for call in arguments.calls if call.name not in flags]
    if (program := toolbox.program_for(passes, text)) is None:
        return None
    setup = toolbox.setup
    if re.search(TTIR.dialect, text):
        text = modernized(text, setup.triton.version)
    request = RunProgram(setup.target, program, tuple(arguments.for_program))
    given = Input("mlir", is_mlir=True, files={"ir": File(".mlir", text.encode())})
    answer = session.call(Task(request, setup.toolchains, compiler_variables(), (given,)))
    if (done := answer.reply) is None:
        return OptResult(failure=answer.failure, is_judged=True)
    can_repeat = not (arguments.verify or arguments.other_flags or flags)
    if done.status and (can_repeat or _REJECTED in done.stderr):
        return None
    result = OptResult(
        text=renamed(done.stdout, quoted(arguments.name)[1:-1]),
        log=renamed(_IN_A_PART.sub(_in_the_file, done.stderr), arguments.name),
        is_judged=True,
    )
    tool = program.path.rpartition("/")[2]
    return replace(result, failure=Failure(f"{tool} failed")) if done.status else result


def _in_the_file(place: re.Match[str]) -> str:
    """MLIR counts lines from the start of a split file's part."""
    return f"{place[1]}:{int(place[2]) + int(place[3]) - 1}"


def _toolbox(toolboxes: Toolboxes, text: str) -> Toolbox:
    try:
        return toolboxes.fitting(text)
    except InputError:
        return toolboxes.first(text)
