"""The parts of `fix --format json` that need no compiler."""

import json
from types import SimpleNamespace

from tritonpipe.fixes.edits.workspace import Workspace
from tritonpipe.fixes.outcome import Fixes, Remaining
from tritonpipe.model.finding import Finding
from tritonpipe.model.location import Location
from tritonpipe.report.formats.fixes_json import render


def test_finding_with_no_known_change_has_a_reason_in_words():
    left = Remaining("kernel", Finding("write-race", "error", Location("k.py", 3), "a race"))
    report = SimpleNamespace(notes=())
    fixes = Fixes(report, report, (), (), (left,), (), (), Workspace())
    (shown,) = json.loads(render(fixes, written=False))["remaining"]
    assert shown["reason"] == "fix knows no change for this finding"
