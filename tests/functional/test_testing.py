"""`tritonpipe test`: suites and scripts whose kernels run in the emulator."""

import shutil

import pytest
from junitparser import JUnitXml
from support import CASES, run_cli, write

from tritonpipe.sources.testing import is_test_file

SUITE = CASES / "testing/test_suite.py"
DOUBTS = CASES / "testing/test_doubts.py"
FILL = """
import sys
import torch
import triton
import triton.language as tl


@triton.jit
def fill(out, value):
    tl.store(out + tl.arange(0, 8), value)


out = torch.empty(8, device="cuda")
"""


def line_of(mark, path=SUITE):
    (number,) = (at for at, line in enumerate(path.read_text().splitlines(), 1) if mark in line)
    return number


def findings(report, rule):
    everything = [*report["notes"], *(found for job in report["jobs"] for found in job["findings"])]
    return [finding for finding in everything if finding["rule"] == rule]


def outcomes(report):
    return {
        (test["name"].split("::")[-1], test["target"]): test["outcome"] for test in report["tests"]
    }


@pytest.fixture(scope="module")
def suite(cache_dir):
    done = run_cli(
        "test", SUITE.name, "-t", "cuda:90", "--format", "json", cwd=SUITE.parent, cache=cache_dir
    )
    assert done.status == 1
    return done.report


class TestSuite:
    def test_each_test_ends_as_its_name_says(self, suite):
        ended = {name: outcome.replace("-", "") for (name, _), outcome in outcomes(suite).items()}
        assert len(ended) == 18
        assert ended == {name: name.split("_")[1] for name in ended}

    def test_each_failed_test_has_a_note_at_its_line(self, suite):
        lines = {
            note["data"]["test"].split("::")[1]: note["line"]
            for note in findings(suite, "test-failed")
        }
        assert lines == {
            "test_failed_on_a_wrong_expectation[3]": line_of("# expects"),
            "test_failed_on_a_wrong_expectation[4]": line_of("# expects"),
            "test_failed_since_what_no_kernel_wrote_is_not_zero": line_of("not out.any()"),
            "test_failed_in_the_kernel": line_of("# asserts"),
            "test_failed_for_want_of_a_fixture": line_of("want_of_a_fixture"),
        }
        assert suite["tests"][-1]["reason"] == "pytest cannot find the fixture 'unknown'"

    def test_an_access_outside_a_tensor_has_a_witness(self, suite):
        (found,) = findings(suite, "out-of-bounds")
        assert (found["line"], found["severity"]) == (line_of("# out-of-bounds"), "error")
        assert (found["data"]["offset"], found["data"]["count"]) == (10, 6)

    def test_what_cannot_run_is_an_error_that_says_why(self, suite):
        assembly, size = findings(suite, "not-emulated")
        assert "tt.elementwise_inline_asm" in assembly["message"]
        assert "--max-elements 1073741824" in size["help"]
        assert assembly["severity"] == size["severity"] == "error"

    def test_a_refusal_that_the_program_survives_is_a_note(self, suite):
        assert [found["severity"] for found in findings(suite, "compile-error")] == ["note"] * 2

    def test_jobs_count_the_launches_that_ran(self, suite):
        runs = {job["name"]: job["metrics"]["launches_run"] for job in suite["jobs"]}
        assert (runs["through_table"], runs["in_assembly"]) == (1, 0)

    def test_nothing_is_left_beside_the_suite(self, suite):
        assert not [path for path in SUITE.parent.iterdir() if path.suffix != ".py"]


def test_miscompiled_kernels_fail_on_ascend_alone(cli, tmp_path):
    path = shutil.copy(CASES / "testing/test_miscompiled.py", tmp_path)
    report = cli("test", path, "-t", "cuda:90,Ascend910B3", "--format", "json").report
    assert outcomes(report) == {
        (name, target): outcome
        for name in ("test_floor_mod", "test_floor_of_cosine")
        for target, outcome in (("cuda:90", "passed"), ("Ascend910B3", "failed"))
    }
    remainder, cosine = findings(report, "wrong-result")
    assert (remainder["line"], remainder["data"]["count"]) == (13, 1536)
    assert (cosine["line"], cosine["data"]["count"]) == (27, 2)
    assert all("wrong-result" in note["help"] for note in findings(report, "test-failed"))
    assert [test["launches"] for test in report["tests"]] == [{"ttir": 1}] * 2 + [{"hivm": 1}] * 2


def test_a_script_is_one_test_and_its_compiles_are_cached(cli, tmp_path):
    check = """
    fill[(1,)](out, 2.0)
    print("::sum", out.sum().item())
    assert out.sum() == float(sys.argv[1])
    """
    write(tmp_path / "fill.py", FILL, check)
    first = cli("test", "fill.py", "-t", "cuda:90", "--", "16", cache=tmp_path / "cache")
    assert first.status == 0
    assert "  | ::sum 16.0\n" in first.stdout
    assert "1 passed. Launches ran in the emulator, not on a device: 1 as ttir." in first.stdout
    assert " 0 cached" in first.stdout
    second = cli("test", "fill.py", "-t", "cuda:90", "--", "17", cache=tmp_path / "cache")
    assert second.status == 1
    assert "error[test-failed]: the script failed: AssertionError" in second.stdout
    assert " 0 ran" in second.stdout


def test_time_limits_stop_only_the_test_that_passes_them(cli, tmp_path):
    tests = """
    @triton.jit
    def wait(flag):
        while tl.load(flag, volatile=True) == 0:  # waits
            pass


    def test_kernel():
        wait[(1,)](torch.zeros(1, device="cuda"))


    def test_host():
        while True: pass  # spins


    def test_after():
        fill[(1,)](out, 2.0)
        assert out.eq(2).all()
    """
    path = write(tmp_path / "test_slow.py", FILL, "import time\ntime.sleep(4)\n", tests)
    report = cli("test", path, "-t", "cuda:90", "--timeout", "3", "--format", "json").report
    assert list(outcomes(report).values()) == ["failed", "failed", "passed"]
    lines = [note["line"] for note in findings(report, "test-failed")]
    assert lines == [line_of("# waits", path), line_of("# spins", path)]


def test_a_folder_with_a_baseline_and_junit(cli, tmp_path):
    write(tmp_path / "tests/kernels.py", FILL)
    write(tmp_path / "pytest.ini", "[pytest]\naddopts = -n 2 -m 'not slow'\nmarkers = slow\n")
    tests = """
    import pytest
    import torch_npu
    from kernels import fill, out


    @pytest.mark.parametrize("value", [2.0, 3.0, pytest.param(4.0, marks=pytest.mark.slow)])
    def test_fill(value):
        fill[(1,)](out, value)
        assert out[0] == 5


    def test_operator():
        torch_npu.npu_rms_norm(out, out)
    """
    write(tmp_path / "tests/test_fill.py", tests)
    write(tmp_path / "tests/test_host.py", "def test_host():\n    assert True\n")
    command = ["test", "tests", "-t", "Ascend910B3", "--baseline", "known.json"]
    assert cli(*command, "--update-baseline", "--", "-k", "not 3.0").status == 0
    done = cli(*command, "--format", "junit")
    assert done.status == 1
    (cases,) = (
        suite for suite in JUnitXml.fromstring(done.stdout.encode()) if "tests" in suite.name
    )
    assert {case.name: [type(one).__name__ for one in case.result] for case in cases} == {
        "tests/test_fill.py::test_fill[2.0]": ["Skipped"],
        "tests/test_fill.py::test_fill[3.0]": ["Failure"],
        "tests/test_fill.py::test_operator": ["Skipped"],
        "tests/test_host.py::test_host": [],
    }


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["test_fill.py", "--", "--no-such-flag"], "unrecognized arguments: --no-such-flag"),
        (["test_fill.py::test_missing"], "not found"),
        (["test_fill.py", "--set", "value=1"], "the types and constexprs of its launch"),
    ],
)
def test_bad_usage(cli, tmp_path, arguments, words):
    write(tmp_path / "test_fill.py", FILL, "def test_fill():\n    fill[(1,)](out, 2.0)\n")
    done = cli("test", "-t", "cuda:90", *arguments)
    assert done.status == 2
    assert words in done.stderr


def test_a_crash_fails_the_run_whatever_rules_are_selected(cli, tmp_path):
    tests = """
    def test_first():
        fill[(1,)](out, 2.0)


    def test_crash():
        import ctypes

        open("log.txt", "w").close()
        ctypes.string_at(0)
    """
    write(tmp_path / "test_crash.py", FILL, tests)
    done = cli(
        "test", "test_crash.py", "-t", "cuda:90", "--select", "diverted-writes", "--format", "json"
    )
    assert done.status == 1
    assert list(outcomes(done.report).values()) == ["passed", "not-run"]
    assert "SIGSEGV" in findings(done.report, "script-stopped")[0]["message"]
    assert findings(done.report, "diverted-writes")[0]["details"] == ["would have created log.txt"]


def test_asserts_count_under_pythonoptimize(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONOPTIMIZE", "2")
    write(tmp_path / "s.py", FILL, "fill[(1,)](out, 2.0)\nassert out[0] == 3")
    done = cli("test", "s.py", "-t", "cuda:90", "--format", "json")
    assert (done.status, list(outcomes(done.report).values())) == (1, ["failed"])


def test_a_tensor_left_on_the_host_is_refused(cli, tmp_path):
    tests = """
    import copy
    import pytest

    @triton.jit
    def pair(x, out):
        pass

    def in_device_block():
        with torch.device("cuda"):
            return torch.ones(8)

    def with_default_device():
        torch.set_default_device("cuda")
        made = torch.ones(8)
        torch.set_default_device(None)
        return made

    def reloaded():
        torch.save(torch.ones(8), "x.pt")
        return torch.load("x.pt", map_location="cuda")

    reachable = [
        lambda: torch.ones(8).cuda(),
        lambda: torch.ones(8).pin_memory(),
        lambda: torch.ones(0),
        lambda: torch.ones(8).type_as(out),
        lambda: torch.ones(8).type(torch.cuda.FloatTensor),
        lambda: torch.tensor(2.0) * out,
        lambda: torch.ones(8, device=triton.runtime.driver.active.get_active_torch_device()),
        lambda: torch.ones(8, device=torch.accelerator.current_accelerator()),
        lambda: torch.nn.LayerNorm(8).to("cuda").weight,
        lambda: torch.nn.LayerNorm(8).to(device=out.device, dtype=torch.float32).weight,
        lambda: torch.nn.LayerNorm(8).to(out).weight,
        lambda: copy.deepcopy(torch.nn.LayerNorm(8).cuda().float()).weight,
        in_device_block,
        with_default_device,
        reloaded,
    ]
    unreachable = [
        lambda: torch.arange(8).float()[:4],
        lambda: out.cpu(),
        lambda: torch.nn.LayerNorm(8).to(torch.float32).weight,
        lambda: torch.nn.LayerNorm(8).cuda().to("cpu").weight,
    ]

    @pytest.mark.parametrize("at", range(len(reachable)))
    def test_passed(at):
        pair[(1,)](reachable[at](), out)

    def test_passed_with_all_on_the_host():
        pair[(1,)](torch.ones(8), torch.ones(8))

    @pytest.mark.parametrize("at", range(len(unreachable)))
    def test_failed(at):
        pair[(1,)](unreachable[at](), out)
    """
    write(tmp_path / "test_places.py", FILL, tests)
    report = cli("test", "test_places.py", "-t", "cuda:90", "--format", "json").report
    ended = {name: outcome for (name, _), outcome in outcomes(report).items()}
    assert ended == {name: name[5:11] for name in ended}
    reasons = [finding["message"] for finding in findings(report, "test-failed")]
    assert ["argument 'x' of pair is on the host" in reason for reason in reasons] == [True] * 4


def test_each_known_defect_shows_and_its_way_round_does_not(cli):
    path = CASES / "testing/test_defects.py"
    report = cli("test", path, "-t", "Ascend910B3", "--format", "json").report
    assert len(report["tests"]) == 24
    for test, job in zip(report["tests"], report["jobs"], strict=True):
        rules = {finding["rule"] for finding in job["findings"]}
        foretold = rules & {"miscompiled", "inexact-division", "dropped-combiner"}
        if "avoided" in test["name"]:
            assert (test["outcome"], foretold, "wrong-result" in rules) == ("passed", set(), False)
        else:
            assert (test["outcome"], "wrong-result" in rules) == ("failed", True)
            assert foretold or "histogram" in test["name"]


@pytest.fixture(scope="module")
def doubts(cache_dir):
    command = ["test", DOUBTS.name, "-t", "Ascend910B3", "--format", "json"]
    return run_cli(*command, cwd=DOUBTS.parent, cache=cache_dir).report


def on_job(report, kernel, *rules):
    (job,) = (job for job in report["jobs"] if job["name"] == kernel)
    return [finding for finding in job["findings"] if finding["rule"] in rules]


class TestDoubts:
    def test_a_loop_that_only_the_hivm_never_leaves_is_the_compilers_fault(self, doubts):
        (found,) = on_job(doubts, "locked_count", "wrong-result", "not-emulated")
        assert (found["rule"], found["severity"]) == ("wrong-result", "error")
        assert found["line"] == line_of("# spins", DOUBTS)
        assert "probably the compiler's" in found["help"]
        assert not on_job(doubts, "count_up", "wrong-result", "not-emulated")

    def test_a_store_of_a_buffer_that_nothing_wrote(self, doubts):
        assert outcomes(doubts)["test_masked_atomic_add_of_a_dot_loop", "Ascend910B3"] == "failed"
        assert len(on_job(doubts, "split_k", "wrong-result", "miscompiled")) == 2

    def test_elements_that_were_not_judged_get_a_note(self, doubts):
        notes = [note for note in findings(doubts, "not-checked") if "undefined" in note["data"]]
        assert [note["data"]["undefined"] for note in notes] == [{"out": 48}]

    def test_other_random_numbers_are_no_fault_and_hide_none(self, doubts):
        for kernel in ("dropout", "draw_one"):
            assert not on_job(doubts, kernel, "wrong-result", "not-emulated")
        (found,) = on_job(doubts, "scale_random", "wrong-result")
        assert found["line"] == line_of("# scales", DOUBTS)

    def test_an_error_of_a_rewrite_is_not_raised_at_the_launch(self, doubts):
        assert outcomes(doubts)["test_libdevice", "Ascend910B3"] == "passed"
        assert on_job(doubts, "tangent", "remapped-libdevice")


def test_a_target_whose_tests_were_all_skipped_fails_the_run(cli, tmp_path):
    tests = """
    import pytest

    @pytest.mark.skipif(triton.runtime.driver.active.get_current_target().arch == 80, reason="old")
    def test_fill():
        fill[(1,)](out, 2.0)
    """
    write(tmp_path / "test_fill.py", FILL, tests)
    done = cli("test", "test_fill.py", "-t", "cuda:80,cuda:90", "--format", "json")
    (note,) = findings(done.report, "no-launches")
    assert (done.status, note["details"]) == (1, ["this one was skipped: old"])
    assert "cuda:80: 0 passed and 1 skipped" in note["message"]


def test_a_test_imports_its_neighbour_and_another_devices_extension(cli, tmp_path):
    write(tmp_path / "pytest.ini", "[pytest]\naddopts = --import-mode=importlib\n")
    write(tmp_path / "suite/kernels.py", FILL)
    tests = """
    from kernels import fill, out

    def test_fill():
        import torch_npu

        fill[(1,)](out.npu(), 2.0)
    """
    write(tmp_path / "suite/test_fill.py", tests)
    done = cli("test", "suite/test_fill.py", "-t", "cuda:90", "--format", "html")
    assert done.status == 0
    assert "cuda:90: 1 test, 1 passed." in done.stdout


def test_a_folder_with_no_tests(cli, tmp_path):
    write(tmp_path / "tests/helpers.py", "SIZE = 8\n")
    done = cli("test", "tests", "-t", "cuda:90")
    assert (done.status, "tests holds no tests" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("text", "is_test"),
    [
        ("class Norms(Base):\n    def test_rms(self): ...", True),
        ("async def test_rms(): ...", True),
        ("class Model(Base):\n    def test_step(self, batch): ...", False),
    ],
)
def test_which_files_have_tests(tmp_path, text, is_test):
    assert is_test_file(write(tmp_path / "test_norms.py", text)) == is_test
