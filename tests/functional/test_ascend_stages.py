"""The stages that run bishengir-compile: every chip, release, flag and way of ending."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from support import CASES, found, pinned, ran, write

import tritonpipe
from tritonpipe.backends import BACKENDS, parse_target
from tritonpipe.ir.ascend import ASCEND_910

KERNELS = CASES / "outcomes/kernels.py"
KIB = 1024


@pytest.fixture(scope="module")
def run(session, tmp_path_factory):
    """`run("fits", targets=..., stages="{hivm: ...}")` gives the jobs of those kernels."""

    def run(*kernels, targets="Ascend910B3", until="", **keys):
        text = "".join(f"{key}: {value}\n" for key, value in keys.items())
        text = f"extends: ascend\ntargets: {targets}\nkernels: [{KERNELS}]\n{text}"
        pipeline = tritonpipe.load(write(tmp_path_factory.mktemp("ascend") / "p.yaml", text))
        selection = tritonpipe.Selection(kernels=kernels, until=tuple(until.split()))
        return session.run(session.plan(pipeline, selection)).jobs

    return run


@pytest.fixture(scope="module")
def jobs(run):
    return {job.name: job for job in run()}


@pytest.fixture(scope="module")
def compiler():
    return Path(pinned("ascendnpu-ir").folder, "bishengir-compile")


def published(job, role):
    return json.loads(Path(job.stage("hivm").files[role]).read_text())


def finding(job, rule):
    (only,) = (found for found in job.findings if found.rule == rule)
    return only


def peaks(job):
    return {name: job.metrics.get(f"{name}_bytes") for name in ("ub", "l1", "l0c")}


def program(path, text):
    write(path, f"#!/bin/sh\n{text}\n").chmod(0o755)
    return path


def argument_recorder(path):
    """Stands where CANN's program would, and writes its arguments as the binary."""
    return program(path, 'for last; do :; done\n[ "$1" = --version ] || echo "$@" > "$last.o"')


@pytest.mark.parametrize(
    ("name", "outcome", "status", "rule"),
    [
        ("fits", "compiled", "ok", None),
        ("fits_once", "compiled-without-multi-buffer", "ok", "multi-buffer-disabled"),
        ("fills_ub", "ub-overflow", "failed", "ub-overflow"),
        ("fills_l1", "l1-overflow", "failed", "l1-overflow"),
        ("fills_l0c", "l0c-overflow", "failed", "l0c-overflow"),
        ("refused", "unsupported", "failed", "unsupported"),
        ("aborts", "crashed", "failed", "unsupported"),
    ],
)
def test_the_endings_are_told_apart(jobs, name, outcome, status, rule):
    job = jobs[name]
    assert (job.stage("hivm").outcome, job.status) == (outcome, status)
    assert [found.rule for found in job.findings if found.severity != "note"] == [rule] * bool(rule)


def test_a_crash_keeps_the_compilers_words_and_drops_its_stack(jobs):
    failure = jobs["aborts"].stage("hivm").failure
    assert "arith::ExtFOp" in failure.message
    assert "0x0000" not in failure.log


def test_an_overflow_still_publishes_hivm_and_lists_its_buffers(jobs):
    assert "hivm.hir.vadd" in jobs["fills_ub"].ir("hivm")
    data = finding(jobs["fills_ub"], "ub-overflow").data
    assert (data["required_bits"], data["available_bits"]) == (256 * KIB * 8, 192 * KIB * 8)
    assert [(buffer["line"], buffer["bytes"]) for buffer in data["buffers"]] == [(14, 256 * KIB)]


def test_the_peaks_are_the_same_from_addresses_alone(run, jobs):
    (job,) = run("mixed", stages="{hivm: {with: {enable-memory-display: false}}}", until="hivm")
    assert [space["buffers"] for space in published(job, "memory")["spaces"]] == [[], [], []]
    assert peaks(job) == peaks(jobs["mixed"])
    assert (peaks(job)["l1"], peaks(job)["l0c"]) == (8 * KIB, 16 * KIB)


def test_each_chip_has_its_own_figures(run):
    jobs = run("fits", targets=["Ascend910B4-1", "Ascend910_9382"], until="grid-occupancy")
    assert [finding(job, "grid-occupancy").data["cores"] for job in jobs] == [40, 48]
    assert {(job.status, job.metrics["ub_limit_bytes"]) for job in jobs} == {("ok", 192 * KIB)}


def test_our_chips_are_the_compilers_own(compiler):
    def listed(program, family):
        words = subprocess.check_output([program, "--help"], text=True)
        return set(re.findall(rf"=(Ascend(?:{family})\S+)", words))

    chips = BACKENDS["ascend"].common_targets
    older = {chip for chip in chips if parse_target(chip).matches(ASCEND_910)}
    assert older == listed(compiler, "910B|910_93")
    assert set(chips) - older == listed(f"{compiler}-a5", "950|910_95")


def test_ascend950_has_its_own_compiler_limits_and_rules(run):
    fits, fits_once, fills_ub = run("fits", "fits_once", "fills_ub", targets="Ascend950PR_9589")

    assert (fits.status, fits.metrics["ub_limit_bytes"]) == ("ok", 248 * KIB)
    assert finding(fits, "grid-occupancy").data["cores"] == 64
    skipped = fits.stage("scalarized-loop")
    assert skipped.status == "skipped"
    assert skipped.reason == "scalarized-loop does not hold on Ascend950PR_9589"
    assert fits_once.stage("hivm").outcome == "compiled-without-multi-buffer"
    assert 14 in [buffer["line"] for buffer in finding(fills_ub, "ub-overflow").data["buffers"]]


def test_three_releases_compile_side_by_side(run):
    versions = ["1.2.0", "1.1.0", "1.0.0"]
    jobs = run("fits", "fits_once", toolchains=[f"ascendnpu-ir=={version}" for version in versions])

    assert [job.job.toolchain[-5:] for job in jobs] == versions * 2
    assert [job.metrics["ub_bytes"] for job in jobs[:3]] == [16 * KIB, 8 * KIB, 8 * KIB]
    assert [found(job) for job in jobs[:3]] == [{("grid-occupancy", 11)}] * 3
    newest, *older = jobs[3:]
    assert found(newest) == {("multi-buffer-disabled", 11)}
    assert [found(job) for job in older] == [{("ub-overflow", 11)}] * 2
    assert "multibuffer=False" in older[0].findings[0].details[1]


def test_a_release_without_an_ascend950_compiler_says_so(run):
    (job,) = run("fits", targets="Ascend950PR_9589", toolchains="ascendnpu-ir==1.0.0")
    assert "needs bishengir-compile-a5" in finding(job, "compile-error").message


def test_the_flags_are_triton_ascends_own(jobs):
    assert published(jobs["fits"], "command")["flags"] == [
        "--target=Ascend910B3",
        "--enable-auto-multi-buffer=True",
        "--enable-auto-bind-sub-block=True",
        "--enable-debug-info=true",
        "--enable-hfusion-compile=true",
        "--enable-hivm-compile=true",
        "--enable-triton-kernel-compile=true",
    ]


def test_settings_replace_add_and_remove_flags(run, jobs):
    settings = "enable-auto-multi-buffer: false, enable-code-motion: no, enable-debug-info: null"
    (job,) = run("fits", stages=f"{{hivm: {{with: {{{settings}}}}}}}", until="hivm")

    before, after = (
        set(published(compiled, "command")["flags"]) for compiled in (jobs["fits"], job)
    )
    assert before - after == {"--enable-auto-multi-buffer=True", "--enable-debug-info=true"}
    assert after - before == {"--enable-auto-multi-buffer=false", "--enable-code-motion=false"}
    assert next(iter(ran(job))) == "hivm"
    assert (jobs["fits"].metrics["ub_bytes"], job.metrics["ub_bytes"]) == (16 * KIB, 4 * KIB)


def test_hivm_can_be_taken_after_a_named_pass(run, jobs):
    (job,) = run("fits", stages="{hivm: {with: {after: convert-hfusion-to-hivm}}}", until="hivm")
    assert "tensor<1024xf32>" in job.ir("hivm")
    assert "tensor<" not in jobs["fits"].ir("hivm")
    assert (job.status, job.findings) == ("ok", ())


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("enable-auto-multibuffer: false", "did you mean 'enable-auto-multi-buffer'"),
        ("enable-auto-multi-buffer: maybe", "'maybe' is invalid value for boolean"),
        ("limit-auto-multi-buffer-of-local-buffer: all", "Cannot find option named 'all'"),
        ("after: hivm-graph-sync", "did you mean 'hivm-graph-sync-solver'"),
    ],
)
def test_a_bad_setting_is_bad_input_at_its_line(run, setting, words):
    with pytest.raises(tritonpipe.InputError) as raised:
        run("fits", stages=f"\n  hivm:\n    with:\n      {setting}")
    assert raised.value.location.line == 7
    assert words in raised.value.message + raised.value.hint


def test_npubin_is_skipped_without_hivmc(jobs):
    stage = jobs["fits"].stage("npubin")
    assert (stage.status, jobs["fits"].status) == ("skipped", "ok")
    assert stage.reason == "hivmc was not found: it comes only with CANN"


def test_a_compiler_can_be_named_by_path_and_uses_the_hivmc_beside_it(run, compiler, tmp_path):
    folder = tmp_path / "CANN 工具/bin"
    program(folder / "bishengir-compile", f'exec env "{compiler}" "$@"')
    argument_recorder(folder / "hivmc")
    stages = "{npubin: {with: {hivmc-args: extra=1}}}"

    (job,) = run("fits", toolchains=f"'{folder.parent}'", stages=stages)

    assert (job.status, job.metrics["ub_bytes"]) == ("ok", 16 * KIB)
    assert job.job.toolchain.endswith("ascendnpu-ir 1.2.0")
    assert "module.hivm.opt.mlir" in job.ir("npubin")
    assert "--extra=1" in job.ir("npubin")


@pytest.mark.parametrize(
    ("target", "name"), [("Ascend910B3", "hivmc"), ("Ascend950PR_9589", "hivmc-a5")]
)
def test_a_failure_of_hivmc_fails_npubin_alone(run, target, name, tmp_path, monkeypatch):
    program(tmp_path / name, '[ "$1" = --version ] || { echo "error: no licence" >&2; exit 1; }')
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")

    (job,) = run("fits", targets=target)

    assert [stage.name for stage in job.stages if stage.status == "failed"] == ["npubin"]
    assert job.stage("npubin").failure.message == "no licence"
