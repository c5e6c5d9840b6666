"""The GPU rules, and the analyses behind them, against what Triton itself proves and emits."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from support import CASES, ROOT, found, pinned, random_kernels

import tritonpipe
from tritonpipe.config.load import build_pipeline
from tritonpipe.config.pipeline import Entry
from tritonpipe.ir.axis.analysis import AxisAnalysis
from tritonpipe.ir.gpu.accesses import global_accesses
from tritonpipe.ir.module import Module
from tritonpipe.ir.value_types import value_type

PINNED = "triton==3.9.0"
RANDOM_KERNELS = 40
PTX_ACCESS = re.compile(r"\b(ld|st)\.global\S*?(?:\.v(\d))?\.b(\d+)\s")
PTX_COPY = re.compile(r"cp\.async\.c[ag]\S* \[.*?\], \[.*?\], (\w+)")


def jobs_of(session, path, targets):
    return session.run(tritonpipe.pipeline([path], targets, toolchains=[PINNED])).jobs


@pytest.fixture(scope="module")
def usual(session):
    return jobs_of(session, CASES / "gpu/usual.py", ["cuda:90", "hip:gfx942"])


@pytest.fixture(scope="module")
def unaligned(session):
    return jobs_of(session, ROOT / "tests/lit/gpu/unaligned_access.py", ["cuda:80"])


def test_the_usual_kernels_are_quiet(usual):
    assert len(usual) == 12
    for job in usual:
        assert (job.status, found(job)) == ("ok", set()), (job.name, job.target)
        assert job.metrics.keys() >= {"registers", "spill_bytes", "shared_bytes", "threads"}


def test_the_sample_cases_get_the_same_findings_on_amd(session):
    cases = json.loads((CASES / "gpu/expected.json").read_text())["cases"]
    settings = ("function", "signature", "constexprs", "options")
    entries = [
        Entry(source=str(CASES / "gpu/kernels.py"), **{k: case[k] for k in settings if k in case})
        for case in cases
    ]
    jobs = session.run(build_pipeline(["hip:gfx942"], entries)).jobs
    for job, case in zip(jobs, cases, strict=True):
        assert found(job) == {(wanted["rule"], wanted["line"]) for wanted in case["expected"]}


def test_widths_are_those_in_the_ptx(unaligned):
    for job in unaligned:
        module = Module(Path(job.stage("ttgir").files["ir"]).read_text())
        facts = module.analysis(AxisAnalysis).facts
        predicted = {
            (access.verb, access.width(facts) * access.pointee.bytes)
            for access in module.analysis(global_accesses)
            if access.verb != "atomic"
        }
        assert predicted == widths_in(job.ir("ptx")), job.name


def widths_in(ptx):
    plain = {
        ("load" if verb == "ld" else "store", int(count or 1) * int(bits) // 8)
        for verb, count, bits in PTX_ACCESS.findall(ptx)
    }
    return plain | {("load", int(size, 0)) for size in PTX_COPY.findall(ptx)}


def test_the_axis_analysis_is_tritons_on_real_kernels(usual, unaligned):
    jobs = (*usual, *unaligned)
    assert_same_as_triton([job.stage(s).files["ir"] for job in jobs for s in ("ttir", "ttgir")])


def test_the_axis_analysis_is_tritons_through_loops_branches_and_calls(session, tmp_path):
    source = tmp_path / "kernels.py"
    source.write_text(random_kernels.module(RANDOM_KERNELS, seed=1))
    pipeline = tritonpipe.pipeline([source], "cuda:80", toolchains=[PINNED])
    jobs = session.run(session.plan(pipeline, tritonpipe.Selection(until=("ttir",)))).jobs
    paths = [job.stage("ttir").files["ir"] for job in jobs]

    assert len(paths) == RANDOM_KERNELS
    text = "".join(Path(path).read_text() for path in paths)
    assert all(f'"{name}"' in text for name in ("scf.for", "scf.while", "scf.if", "tt.call"))
    assert_same_as_triton(paths)


def assert_same_as_triton(paths):
    command = [pinned(PINNED).python, ROOT / "tests/oracles/axis_analysis.py"]
    oracle = subprocess.run([*command, *paths], stdout=subprocess.PIPE, check=True)
    for path, rows in zip(paths, json.loads(oracle.stdout), strict=True):
        module = Module(Path(path).read_text())
        axes = module.analysis(AxisAnalysis)
        for value, theirs in zip(results_in(module.operation), rows, strict=True):
            info = axes[value]
            ours = info.contiguity, info.divisibility, info.constancy, info.constant_value
            assert comparable(value, *ours) == comparable(value, *theirs), (path, str(value))


def results_in(op):
    """In the order of the oracle's rows."""
    for region in op.regions:
        for block in region.blocks:
            for child in block.operations:
                yield from results_in(child.operation)
    yield from op.results


def comparable(value, contiguity, divisibility, constancy, number):
    """Below the size of an element, a pointer's divisibility depends on Triton's visiting order."""
    type = value_type(value.type)
    least = type.bytes if type.is_pointer else 1
    return contiguity, [max(factor, least) for factor in divisibility], constancy, number
