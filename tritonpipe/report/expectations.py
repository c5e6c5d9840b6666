"""Checks findings against `expected-warning` comments, as MLIR's `-verify-diagnostics` does."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from tritonpipe.model.errors import InputError
from tritonpipe.model.finding import Finding
from tritonpipe.model.location import Location
from tritonpipe.model.result import Report
from tritonpipe.model.rules import DIVERTED_WRITES

_COMMENT = re.compile(r"(?:#|//).*")
_WHERE = r"[+-]\d+|below|above"
_EXPECTATION = re.compile(
    rf"""\bexpected-(?P<severity>error|warning|note|remark)(?P<is_regex>-re)?\b(?!-)
    (?:\s*@(?P<where>{_WHERE}))?
    (?:\s*\[(?P<rule>[\w.-]+)\])?
    (?(where)|(?:\s*@(?P<where_last>{_WHERE}))?)
    (?:\s*\{{\{{(?P<text>(?(is_regex).*|.*?))\}}\}}(?!\}}))?
    (?P<malformed>\s*[@\[{{])?""",
    re.VERBOSE,
)


class _Expectation(NamedTuple):
    place: Location
    """The line that the finding must be on."""
    severity: str
    rule: str | None
    text: re.Pattern[str]
    written: str

    def is_met_by(self, finding: Finding) -> bool:
        return (
            _line_of(finding) == self.place
            and finding.severity == self.severity.replace("remark", "note")
            and self.rule in (None, finding.rule)
            and self.text.search(finding.message) is not None
        )


def verify(report: Report) -> list[str]:
    """The findings that nobody expected, and the expectations that no job's finding met."""
    # That note has no line on which to expect it.
    findings = [finding for finding in report.findings if finding.rule != DIVERTED_WRITES]
    return mismatches(findings, _source_files(report))


def mismatches(
    findings: Sequence[Finding], files: Iterable[Path], only_expected: bool = False
) -> list[str]:
    expected = [expectation for file in files for expectation in _expectations(file.resolve())]
    wrong = {
        (_line_of(finding), f"unexpected {finding.severity}[{finding.rule}]: {finding.message}")
        for finding in findings
        if not only_expected and not any(expectation.is_met_by(finding) for expectation in expected)
    } | {
        (expectation.place, f"no finding matches {expectation.written}")
        for expectation in expected
        if not any(map(expectation.is_met_by, findings))
    }
    return [f"{place}: {message}" for place, message in sorted(wrong)]


def _line_of(finding: Finding) -> Location:
    return Location(str(Path(finding.file).resolve()), finding.line)


def _source_files(report: Report) -> set[Path]:
    files = {finding.file for finding in report.findings}
    for kernel in (result.job.kernel for result in report.jobs):
        files |= {kernel.location.file, kernel.place_of("source").file, *kernel.ir.values()}
    return {path.resolve() for path in map(Path, files) if path.is_file()}


def _expectations(path: Path) -> Iterator[_Expectation]:
    lines = path.read_text("utf-8-sig", "replace").split("\n")
    for number, line in enumerate(lines, 1):
        for match in _in_comment(line):
            if match["malformed"]:
                hint = "write expected-warning@+1[rule] {{part of the message}}"
                raise InputError("malformed expectation", Location(str(path), number), hint)
            meant = _line_meant(match["where"] or match["where_last"], number, lines)
            place = Location(str(path), meant)
            text = _pattern(match, Location(str(path), number))
            yield _Expectation(place, match["severity"], match["rule"], text, match[0])


def _pattern(expectation: re.Match[str], place: Location) -> re.Pattern[str]:
    """After `-re`, what stands between an inner `{{` and `}}` is a regular expression."""
    text = expectation["text"] or ""
    parts = re.split(r"\{\{(.*?)\}\}(?!\})", text) if expectation["is_regex"] else [text]
    try:
        return re.compile(
            "".join(f"(?:{part})" if at % 2 else re.escape(part) for at, part in enumerate(parts)),
            re.DOTALL,
        )
    except re.error as error:
        raise InputError(f"bad regular expression: {error.msg}", place) from None


def _in_comment(line: str) -> list[re.Match[str]]:
    comment = _COMMENT.search(line)
    return list(_EXPECTATION.finditer(comment[0])) if comment else []


def _line_meant(where: str | None, number: int, lines: list[str]) -> int:
    """`above` and `below` pass over lines that hold only expectations, so that they can stack."""
    if where not in ("above", "below"):
        return number + int(where or 0)
    step = 1 if where == "below" else -1
    number += step
    while 0 < number <= len(lines) and _is_only_expectations(lines[number - 1]):
        number += step
    return number


def _is_only_expectations(line: str) -> bool:
    return bool(_COMMENT.match(line.lstrip()) and _in_comment(line))
