"""Which job is compared with which, and what counts as having moved."""

import pytest
from msgspec.structs import replace
from support.sample_reports import failed_job, finding, job, stage

from tritonpipe.config.budgets import budget_from
from tritonpipe.execution.judging.budgets import over_budget
from tritonpipe.execution.judging.comparison import Counterparts, as_past, change_of
from tritonpipe.model.changes import Comparison, PastReport
from tritonpipe.model.result import Report
from tritonpipe.report.render import render


def gpu(*findings, name="tile", **metrics):
    return job(*findings, name=name, target="cuda:90", metrics=metrics)


def changed(old, new, is_reported=lambda _: True):
    return change_of(new, as_past(old), is_reported)


def paired(old, new):
    past = [replace(as_past(one), metrics={"at": at}) for at, one in enumerate(old)]
    found = Counterparts([one.job for one in new], PastReport("old.json", past)).in_report
    return {at: other.metrics["at"] for at, other in found.items()}


def test_jobs_pair_by_config_and_signature_in_any_order():
    half, single = ({"signature": {"x": dtype}} for dtype in ("*fp16", "*fp32"))
    jobs = [job(constexprs={"M": 1}, **half), job(constexprs={"M": 1}, **single)]
    jobs += [job(constexprs={"M": float("inf")}), job(target="cuda:90")]
    assert paired(jobs, jobs[::-1]) == {0: 3, 1: 2, 2: 1, 3: 0}


def test_another_config_is_the_same_job_only_outside_a_sweep():
    one, two, three = (job(constexprs={"M": m}) for m in (1, 2, 3))
    assert paired([one], [two]) == {0: 0}
    assert paired([one, two], [one, three]) == {0: 0}


def test_a_report_of_two_toolchains_gives_each_its_own():
    jobs = [job(toolchain=name) for name in "abc"]
    assert paired(jobs[:2], jobs) == {0: 0, 1: 1, 2: 0}


def test_a_job_waits_for_its_first_toolchains():
    counterparts = Counterparts([job(toolchain=name).job for name in "abc"], None)
    arrivals = [(1, "b"), (0, "a"), (2, "c")]
    assert list(counterparts.ordered(arrivals)) == [(0, "a", None), (1, "b", "a"), (2, "c", "a")]


def test_a_finding_on_another_line_is_not_new_but_a_second_one_is():
    moved, second = finding("k.py", 9), finding("k.py", 4, message="another")
    assert not changed(gpu(finding("k.py", 4)), gpu(moved)).has_moved
    assert changed(gpu(finding("k.py", 4)), gpu(second, moved)).new == (second,)


def test_a_finding_is_not_gone_if_its_rule_did_not_run():
    old = gpu(finding("k.py"))
    skipped = replace(gpu(), stages=(stage("unaligned-access", "skipped", reason="--until ttir"),))
    assert [found.rule for found in changed(old, gpu()).gone] == ["unaligned-access"]
    assert not changed(old, skipped).gone
    assert not changed(old, gpu(), is_reported=lambda _: False).gone


def test_an_estimate_that_barely_differs_has_not_moved():
    old = gpu(estimated_us=5.26, shared_bytes=65536)
    assert not changed(old, gpu(estimated_us=5.3)).has_moved
    new = gpu(estimated_us=5.34, shared_bytes=65544)
    report = Report((replace(new, change=changed(old, new)),), comparison=Comparison(against="old"))
    text = render(report, "text")
    assert "5.26 us -> 5.34 us (+2%)" in text and "65,536 B -> 65,544 B (+0.01%)" in text


def test_missing_jobs_that_read_alike_are_named_once():
    missing = tuple(as_past(gpu(name=name)) for name in "aab")
    report = Report((gpu(),), comparison=Comparison(against="old", missing_jobs=missing))
    assert "Not in this run: a, cuda:90 (2 jobs); b, cuda:90." in render(report, "text")


def test_the_worst_comes_first():
    old = gpu(registers=48, spill_bytes=0, occupancy=0.5)
    worst_first = [
        failed_job("k.py", name="fails"),
        gpu(finding("k.py"), name="warns"),
        gpu(name="spills", spill_bytes=4),
        gpu(name="emptier", occupancy=0.25, registers=40),
        gpu(name="larger", registers=60),
        gpu(name="smaller", registers=40),
    ]
    jobs = [gpu(name="same", registers=48), *worst_first[::-1]]
    report = Report(tuple(replace(new, change=changed(old, new)) for new in jobs))
    assert [(jobs[at].name, change.is_worse) for at, change in report.changes] == [
        (new.name, new.name != "smaller") for new in worst_first
    ]


@pytest.mark.parametrize(
    ("limits", "before", "after", "fails"),
    [
        (["+10%"], 48, 60, True),
        (["+25%"], 48, 60, False),
        (["+15%"], 100, 115, False),
        (["+500%"], 0, 4, True),
        (["+0%"], 0, 0, False),
        ([50, "+50%"], 48, 60, True),
        (["59.5"], 48, 60, True),
    ],
)
def test_budgets(limits, before, after, fails):
    budgets = {"registers": budget_from("registers", limits, None)}
    found = over_budget(budgets, gpu().job, {"registers": after}, {"registers": before})
    assert bool(list(found)) == fails
