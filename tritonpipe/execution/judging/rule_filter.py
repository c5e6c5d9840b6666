"""Which findings the user wants to see, and with which severity."""

from collections.abc import Iterable
from dataclasses import replace

from tritonpipe.config.pipeline import Pipeline
from tritonpipe.execution.judging.silencing import Silencer
from tritonpipe.model.finding import SEVERITIES, Finding
from tritonpipe.model.location import Location
from tritonpipe.model.rules import COMPILE_ERROR
from tritonpipe.model.testing import failed_test


class RuleFilter:
    """Applies a pipeline's `rules`, and the comments in the user's files."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._rules = pipeline.rules
        self.silencer = Silencer(pipeline.overlay)

    def reported(self, findings: Iterable[Finding]) -> tuple[Finding, ...]:
        """The worst finding of each rule on each line, of those that the user wants."""
        chosen: dict[tuple[str, int, str, str], Finding] = {}
        for finding in filter(self._is_wanted, findings):
            key = (finding.file, finding.line, finding.rule, _subject(finding))
            if key not in chosen or _weight(finding) > _weight(chosen[key]):
                chosen[key] = finding
        graded = self._rules.severity
        return tuple(
            replace(finding, severity=graded[finding.rule]) if finding.rule in graded else finding
            for _, finding in sorted(chosen.items())
        )

    def wants_rule(self, rule: str) -> bool:
        return self._is_wanted(Finding(rule, "note", Location(""), ""))

    def _is_wanted(self, finding: Finding) -> bool:
        rules = self._rules
        # What a rule could not judge is shown or hidden with that rule.
        names = {finding.rule, finding.unchecked_rule, *finding.data.get("skipped_rules", ())}
        selected = not rules.select or not names.isdisjoint((*rules.select, COMPILE_ERROR))
        selected = selected or bool(failed_test(finding))
        return selected and names.isdisjoint(rules.ignore) and not self.silencer.covers(finding)


def _subject(finding: Finding) -> str:
    """What keeps findings of one rule on one line apart: a test, a stage or another rule."""
    stage = finding.data.get("stage", "") if finding.rule == COMPILE_ERROR else ""
    return failed_test(finding) or stage or finding.unchecked_rule


def _weight(finding: Finding) -> tuple[int, float]:
    return SEVERITIES.index(finding.severity), finding.cost
