import json
import re
from urllib.parse import unquote, urljoin

import attrs
import junitparser
import pytest
import sarif_om
from hypothesis import given, settings
from hypothesis import strategies as st
from support.sample_reports import MARKUP, failed_job, finding, job, stage, write_source

from tritonpipe.model.errors import InputError
from tritonpipe.model.finding import Related
from tritonpipe.model.location import Location
from tritonpipe.model.result import Report
from tritonpipe.report.render import FORMATS, render

AWKWARD = f"100% {{0}} k[grid](x) {MARKUP}\n::error::\x00\x1b"


@pytest.fixture
def report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GITHUB_WORKSPACE", raising=False)
    file = write_source(tmp_path / "a b,c:é")
    related = (Related(Location("/elsewhere/k.py", 7), "called from here"),)
    padded = finding(file, caret="load", help=AWKWARD, related=related, data={"x": float("inf")})
    jobs = (
        job(padded, constexprs={"M": 64}),
        job(padded, constexprs={"M": 128}),
        job(finding(file, 5, rule="mine", severity="error"), name=MARKUP, target="cuda:90"),
        failed_job(file, log="the compiler's words", target="cuda:90"),
    )
    return Report(jobs, (finding("", 0, rule="stopped", severity="note", message="it stopped"),))


def strict_json(text):
    return json.loads(text, parse_constant=pytest.fail)


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_can_say_that_there_is_nothing(format):
    assert render(Report(()), format).endswith("\n")


def test_an_unknown_format_is_an_input_error():
    with pytest.raises(InputError, match="did you mean 'sarif'"):
        render(Report(()), "serif")


def test_json_has_the_promised_fields(report):
    document = strict_json(render(report, "json"))
    first, failed = document["jobs"][0], document["jobs"][3]
    assert document["version"] == 1
    assert (first["name"], first["target"], first["config"]) == ("tile", "Ascend910B3", {"M": 64})
    assert first["findings"] == [
        {
            "rule": "unaligned-access",
            "severity": "warning",
            "consequence": "slow",
            "file": "a b,c:é/kernels.py",
            "line": 4,
            "column": 9,
            "message": "this load is padded",
            "help": AWKWARD,
            "details": [],
            "data": {"x": "inf"},
            "cause": None,
            "related": [{"file": "/elsewhere/k.py", "line": 7, "message": "called from here"}],
        }
    ]
    assert (first["status"], failed["status"]) == ("ok", "failed")
    assert failed["stages"][0]["error"]["log"] == "the compiler's words"
    assert document["notes"][0]["message"] == "it stopped"


def test_json_spells_the_numbers_that_it_lacks():
    config = {"A": float("-inf"), "B": [float("nan"), 1.5], "C": 2**70}
    document = strict_json(render(Report((job(constexprs=config),)), "json"))
    assert document["jobs"][0]["config"] == {"A": "-inf", "B": ["nan", 1.5], "C": 2**70}


# The class, in the object model generated from SARIF's schema, of each property that holds objects.
SARIF_CLASSES = {
    "runs": "Run",
    "tool": "Tool",
    "driver": "ToolComponent",
    "rules": "ReportingDescriptor",
    "shortDescription": "MultiformatMessageString",
    "fullDescription": "MultiformatMessageString",
    "help": "MultiformatMessageString",
    "results": "Result",
    "message": "Message",
    "locations": "Location",
    "relatedLocations": "Location",
    "physicalLocation": "PhysicalLocation",
    "artifactLocation": "ArtifactLocation",
    "region": "Region",
}


def assert_conforms(value, class_name):
    model = attrs.fields(getattr(sarif_om, class_name))
    fields = {field.metadata["schema_property_name"]: field for field in model}
    required = {name for name, field in fields.items() if field.default is attrs.NOTHING}
    assert required <= value.keys() <= fields.keys()
    for name in value.keys() & SARIF_CLASSES.keys():
        for child in value[name] if isinstance(value[name], list) else [value[name]]:
            assert_conforms(child, SARIF_CLASSES[name])


def test_sarif_has_only_and_all_the_properties_that_its_schema_asks(report):
    log = strict_json(render(report, "sarif"))
    assert_conforms(log, "SarifLog")
    (run,) = log["runs"]
    rules = run["tool"]["driver"]["rules"]
    assert log["version"] == "2.1.0"
    assert [result["level"] for result in run["results"]] == ["error", "error", "warning", "note"]
    assert all(rules[result["ruleIndex"]]["id"] == result["ruleId"] for result in run["results"])
    assert rules[0]["shortDescription"] == {"text": "A stage failed."}


def test_sarif_locations_resolve_to_the_expression(report):
    (run,) = strict_json(render(report, "sarif"))["runs"]
    result = run["results"][2]
    place = result["locations"][0]["physicalLocation"]
    artifact = place["artifactLocation"]
    uri = urljoin(run["originalUriBaseIds"][artifact["uriBaseId"]]["uri"], artifact["uri"])
    assert artifact["uri"] == "a%20b%2Cc%3A%C3%A9/kernels.py"
    assert unquote(uri) == f"file://{report.findings[1].file}"
    assert place["region"] == {"startLine": 4, "startColumn": 9, "endColumn": 16}
    related = result["relatedLocations"][0]["physicalLocation"]
    assert related["artifactLocation"] == {"uri": "file:///elsewhere/k.py"}


def test_sarif_messages_hold_no_placeholder_or_link(report):
    (run,) = strict_json(render(report, "sarif"))["runs"]
    assert "{{0}} k[grid] (x)" in run["results"][2]["message"]["text"]


def junit(report, **options):
    return junitparser.JUnitXml.fromstring(render(report, "junit", **options).encode())


def test_junit_has_a_case_for_each_job_and_totals_that_agree(report):
    suites = junit(report)
    cases = {case.name: case for suite in suites for case in suite}
    assert {name: [type(result) for result in case.result] for name, case in cases.items()} == {
        "tile, Ascend910B3, M=64": [],
        "tile, Ascend910B3, M=128": [],
        f"{MARKUP}, cuda:90": [junitparser.Failure],
        "tile, cuda:90": [junitparser.Error],
        "stopped": [],
    }
    assert "the compiler's words" in cases["tile, cuda:90"].result[0].text
    assert "kernels.py:4: warning[unaligned-access]" in cases["tile, Ascend910B3, M=64"].system_out
    assert (suites.tests, suites.failures, suites.errors) == (5, 1, 1)
    suites.update_statistics()
    assert (suites.tests, suites.failures, suites.errors) == (5, 1, 1)


@pytest.mark.parametrize(("fail_on", "failures"), [(None, 0), ("warning", 3), ("note", 4)])
def test_junit_fails_what_the_exit_status_fails(report, fail_on, failures):
    suites = junit(report, fail_on=fail_on)
    assert (suites.failures, suites.errors) == (failures, 1)


def test_junit_gives_equal_jobs_names_of_their_own():
    twin = job(stages=[stage(seconds=2), stage("hivm", "cached", seconds=9)])
    (suite,) = junit(Report((twin, twin)))
    assert len({case.name for case in suite}) == 2
    assert suite.time == 4


def annotations(report):
    """Reads workflow commands as the runner does."""
    *commands, closing = re.split("[\r\n]", render(report, "github").rstrip())
    assert not closing.startswith("::")
    for command in commands:
        level, properties, message = re.fullmatch(r"::(\w+) (.*?)::(.*)", command).groups()
        pairs = (pair.split("=", 1) for pair in properties.split(","))
        yield level, {key: unquote(value) for key, value in pairs}, unquote(message)


def test_github_annotations_keep_awkward_text_inside_one_command(report):
    found = list(annotations(report))
    assert [level for level, _, _ in found] == ["error", "error", "warning", "notice"]
    assert found[2][1] == {
        "file": "a b,c:é/kernels.py",
        "line": "4",
        "col": "9",
        "endColumn": "15",
        "title": "unaligned-access",
    }
    assert f"100% {{0}} k[grid](x) {MARKUP}\n::error::" in found[2][2]
    assert found[3][1] == {"title": "stopped"}


def test_equal_remarks_on_one_line_are_counted():
    related = tuple(Related(Location("k.py", 7, column), "4 KiB") for column in (5, 9))
    ((_, _, message),) = annotations(Report((job(finding("k.py", related=related)),)))
    assert "\nk.py:7: 4 KiB (2 times)\nin tile" in message


def test_github_paths_start_at_the_workspace(report, tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_WORKSPACE", str(tmp_path.parent))
    assert next(annotations(report))[1]["file"] == f"{tmp_path.name}/a b,c:é/kernels.py"


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.text(min_size=1) | st.text("%:,\r\n\x85<&]>\x00", min_size=1))
def test_any_text_leaves_one_annotation_and_one_test_case(text):
    found = finding(f"/{text}.ttir", 0, rule=text, message=text, help=text, severity="error")
    report = Report((job(found, name=text, constexprs={text: text}),))
    (suite,) = junit(report)
    assert [len(case.result) for case in suite] == [1]
    assert [properties["title"] for _, properties, _ in annotations(report)] == [text]
