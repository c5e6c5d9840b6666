from tritonpipe.config.load import build_pipeline
from tritonpipe.execution.judging.rule_filter import RuleFilter
from tritonpipe.model.finding import Finding
from tritonpipe.model.location import Location


def test_a_costly_note_does_not_hide_a_warning_on_its_line():
    place = Location("missing.py", 3)
    note = Finding("miscompiled", "note", place, "differs", cost=100)
    cheap, costly = (Finding("miscompiled", "warning", place, "wrong", cost=n) for n in (1, 2))
    rule_filter = RuleFilter(build_pipeline(["cuda:90"], (), None))
    assert rule_filter.reported([note, cheap, costly]) == (costly,)
    assert rule_filter.reported([costly, cheap, note]) == (costly,)
