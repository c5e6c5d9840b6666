"""A stage's IR for people to read: whole, or only what came from one line of source."""

import os
import re
from pathlib import Path

from tritonpipe.backends import syntax_of
from tritonpipe.backends.contract import Syntax
from tritonpipe.backends.triton import MLIR
from tritonpipe.model.errors import InputError
from tritonpipe.model.location import Location
from tritonpipe.model.printed_locations import STRING
from tritonpipe.model.result import StageResult
from tritonpipe.report.humanize import without_ci_commands
from tritonpipe.report.line_map import source_lines
from tritonpipe.workbench.debug_info import bare_line, without_locations
from tritonpipe.workbench.subjects import Subject

_IN_CI_COMMAND = re.compile(r"(?<=#)#(?=\w*\[)")


def stage_to_read(subject: Subject, name: str | None) -> StageResult:
    """By default the last that is still MLIR."""
    whole = (stage for stage in subject.stages if ":" not in stage.name)
    mlir = [stage for stage in whole if syntax_of(stage.kind) == MLIR and stage.artifact]
    stage = subject.result.stage(name) if name else (mlir or subject.stages)[-1]
    if syntax_of(stage.kind) is None:
        made = f"a binary, which is at {stage.artifact}" if stage.kind else "only findings"
        raise InputError(f"stage '{stage.name}' makes no text: it makes {made}")
    if stage.artifact is None and subject.failed is None:
        raise InputError(f"stage '{stage.name}' of {subject.label} was skipped: {stage.reason}")
    return stage


def stage_text(stage: StageResult, generic: bool = False) -> str:
    path = stage.files["ir"] if generic else stage.artifact
    return Path(path or "").read_text("utf-8", "replace")


def shown(subject: Subject, text: str, syntax: Syntax, line: str | None, locations: bool) -> str:
    if line is None:
        return text if locations else without_locations(text, syntax)
    wanted = _place(line, subject)
    origins = source_lines(text, syntax)
    kept = [
        printed if locations else bare_line(printed, syntax)
        for printed, origin in zip(text.split("\n"), origins, strict=True)
        if origin and _is_at(origin, wanted)
    ]
    return "".join(f"{printed}\n" for printed in kept if printed)


def safe_for_logs(text: str, syntax: Syntax) -> str:
    """With nothing that a CI service would obey. The IR means the same, so it can be piped on."""
    number_sign = r"\043" if syntax.locations == "directives" else r"\23"

    def escaped(string: re.Match[str]) -> str:
        return _IN_CI_COMMAND.sub(lambda _: number_sign, string[0])

    # Outside a string, such text is valid only in a comment, where a space is harmless.
    return without_ci_commands(re.sub(STRING, escaped, text) if "##" in text else text)


def text_syntax(stage: StageResult) -> Syntax:
    """Of a stage that `stage_to_read` gave."""
    syntax = syntax_of(stage.kind)
    assert syntax is not None
    return syntax


def highlighted(text: str, syntax: Syntax) -> str:
    from pygments import highlight
    from pygments.formatters import TerminalFormatter
    from pygments.lexers import get_lexer_by_name

    from tritonpipe.workbench.mlir_lexer import MlirLexer

    lexer = MlirLexer() if syntax == MLIR else get_lexer_by_name(syntax.lexer)
    return highlight(text, lexer, TerminalFormatter())


def _place(written: str, subject: Subject) -> Location:
    """`12` is in the kernel's own file, and `helpers.py:12` in any whose path ends so."""
    match = re.fullmatch(r"(?:(.+):)?([0-9]+)", written)
    if match is None:
        raise InputError(f"'{written}' is not a line", hint="write 12, or kernels.py:12")
    bundle = subject.result.job.kernel.bundle
    return Location(match[1] or (bundle.file if bundle else ""), int(match[2]))


def _is_at(origin: Location, wanted: Location) -> bool:
    if origin.line != wanted.line:
        return False
    is_ending = not wanted.file or f"/{origin.file}".endswith(f"/{wanted.file}")
    return is_ending or os.path.realpath(origin.file) == os.path.realpath(wanted.file)
