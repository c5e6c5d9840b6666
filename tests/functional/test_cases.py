"""Every sample kernel in tests/cases gets exactly the findings that its label lists."""

import json

import pytest
from msgspec.structs import replace
from support import CASES, found

from tritonpipe.config.load import build_pipeline
from tritonpipe.config.pipeline import Entry

LABELS = {path.parent.name: json.loads(path.read_text()) for path in CASES.glob("*/expected.json")}
CASES_BY_NAME = {
    case.get("name", case["function"]): (folder, case)
    for folder, labels in sorted(LABELS.items())
    for case in labels["cases"]
}


@pytest.fixture(scope="module")
def jobs(session):
    reports = [
        session.run(build_pipeline([labels["target"]], entries(folder)))
        for folder, labels in LABELS.items()
    ]
    return {job.name: job for report in reports for job in report.jobs}


def entries(wanted):
    return [entry_of(name) for name, (folder, _) in CASES_BY_NAME.items() if folder == wanted]


def entry_of(name):
    folder, case = CASES_BY_NAME[name]
    return Entry(
        source=str(CASES / folder / "kernels.py"),
        name=name,
        function=case["function"],
        signature=case["signature"],
        constexprs=case["constexprs"],
        options=case.get("options", {}),
    )


def finding(job, rule, line):
    (only,) = (finding for finding in job.findings if (finding.rule, finding.line) == (rule, line))
    return only


@pytest.mark.parametrize("name", CASES_BY_NAME)
def test_a_case_gets_exactly_its_expected_findings(jobs, name):
    folder, case = CASES_BY_NAME[name]
    # A pass that crashed would otherwise look like one that stayed quiet.
    scored = {*LABELS[folder]["scored_rules"], "compile-error"}
    expected = {(wanted["rule"], wanted["line"]) for wanted in case["expected"]}
    assert {(rule, line) for rule, line in found(jobs[name]) if rule in scored} == expected


@pytest.mark.parametrize(
    ("name", "rule", "line", "figures"),
    [
        ("add_i64", "scalarized-loop", 12, {"op": "addition", "dtype": "i64", "trip_count": 256}),
        ("cumsum_last_axis", "scalarized-loop", 37, {"op": "cumsum", "trip_count": 32 * 31}),
        ("gather_elements", "discrete-access", 68, {"kind": "gather", "by": "element"}),
        ("scatter_elements", "discrete-access", 77, {"kind": "scatter", "trip_count": 256}),
        ("wrapped_index", "discrete-access", 84, {"kind": "wrap-around"}),
        ("runtime_stride", "discrete-access", 108, {"kind": "unknown-stride", "strides": [None]}),
        ("sparse_tile", "discrete-access", 266, {"kind": "strided", "strides": [12832, 128]}),
        ("sparse_tile", "unaligned-access", 266, {"padded_shape": [64, 32, 16], "factor": 16}),
        ("narrow_rows_f32", "unaligned-access", 116, {"padded_shape": [64, 8], "factor": 2}),
        ("overflow_by_padding", "unaligned-access", 133, {"padded_bytes": 8192 * 32}),
        ("reduce_union", "dropped-combiner", 251, {"compiled_as": "sum"}),
    ],
)
def test_a_finding_gives_the_compilers_figures(jobs, name, rule, line, figures):
    data = finding(jobs[name], rule, line).data
    assert {key: data[key] for key in figures} == figures


@pytest.mark.parametrize(
    ("name", "rule", "line", "cause"),
    [
        ("wide_offsets_in_where", "scalarized-loop", 44, 43),
        ("wide_offsets_in_where", "scalarized-loop", 45, 43),
        ("slot_mapping", "scalarized-loop", 237, 235),
        ("gather_elements", "discrete-access", 68, 67),
        ("strided_store", "unaligned-access", 100, 102),
    ],
)
def test_a_finding_points_to_its_root_cause(jobs, name, rule, line, cause):
    assert finding(jobs[name], rule, line).cause.location.line == cause


def test_a_stride_that_is_one_only_at_run_time_is_named(session):
    entry = replace(entry_of("runtime_stride"), args={"stride": 1})
    (job,) = session.run(build_pipeline(["Ascend910B3"], [entry])).jobs
    assert "`stride` is 1 in this launch" in finding(job, "discrete-access", 108).details[-1]
    assert "`stride` is always 1" in finding(job, "unaligned-access", 108).help


def test_a_finding_in_a_helper_points_to_the_call(jobs):
    (call,) = finding(jobs["i64_in_helper"], "scalarized-loop", 53).related
    assert call.location.line == 60
