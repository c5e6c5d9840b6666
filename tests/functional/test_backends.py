"""A back end is one object, and its table of chips is the only one."""

import importlib
import io
import re
import subprocess
import tokenize
from pathlib import Path

import pytest
from support import CASES, ROOT, pinned, write
from support.loading import FILL, load_source

import tritonpipe
from tritonpipe.backends import BACKENDS, backend_named, parse_target
from tritonpipe.ir.ascend import MAX_PROGRAMS
from tritonpipe.report.manual import rule_docs, rule_page

ASKS_THE_DEVICE = """
    figures = triton.runtime.driver.active.utils.get_device_properties(0)
    grid = (figures["num_vectorcore"], figures["multiprocessor_count"])
    fill[grid](pointer, figures["max_shared_mem"], 64)
"""


@pytest.fixture
def toy(monkeypatch):
    monkeypatch.syspath_prepend(CASES / "backend")
    monkeypatch.setitem(BACKENDS, "toy", importlib.import_module("toy").Toy())


def test_a_fourth_back_end_is_one_module_a_pipeline_and_its_passes(toy, warm_cli, session):
    write(Path("script.py"), FILL, ASKS_THE_DEVICE, "fill[(2,)](pointer, 100, 64)")
    text = "extends: toy\nkernels: script.py\nbudgets: {operations: 5}\nrules: {ignore: cast-chain}"
    report = session.run(tritonpipe.load(write(Path("pipeline.yaml"), text), ["toy:1", "cuda:90"]))

    busy, idle, *others = (job for job in report.jobs if job.target.backend == "toy")
    assert [stage.name for stage in idle.stages] == ["frontend", "ttir", "listing", "idle-cores"]
    assert (busy.job.grid, others) == ((3, 3), [])
    assert [finding.rule for finding in busy.findings] == ["budget-exceeded"]
    assert (idle.findings[-1].line, idle.findings[-1].message) == (14, "Toy One has idle cores")
    assert re.search(r"toy:1 .* ok +15 ", tritonpipe.render(report, "text", verbose=True))
    assert all(tritonpipe.render(report, form) for form in ("json", "sarif", "junit", "html"))
    assert "tt.store" in warm_cli("show", "script.py", "-t", "toy:1", "-s", "listing").stdout
    assert "fewer programs" in warm_cli("explain", "idle-cores").stdout
    assert "add `targets: [toy]`" in refusal_of("x: {uses: toy.listing, needs: ttir}", session)


def test_a_page_of_a_shared_rule_is_headed_by_its_own_back_end(toy, tmp_path, monkeypatch):
    write(tmp_path / "ub_overflow.py", 'class Full(Pass):\n    """The toy box is full."""')
    monkeypatch.setattr(BACKENDS["toy"], "pass_folders", (tmp_path,))
    page = rule_page("ub-overflow", rule_docs()["ub-overflow"])
    assert sorted(re.findall(r"^## On (.*)", page, re.MULTILINE)) == ["Ascend", "toy"]
    assert "## On toy\n\nThe toy box is full." in page


def refusal_of(stage, session):
    text = f"targets: cuda:90\nkernels: script.py\nstages: {{{stage}}}"
    with pytest.raises(tritonpipe.InputError) as refusal:
        session.plan(tritonpipe.load(write(Path("other.yaml"), text)))
    return str(refusal.value)


def test_an_unknown_back_end_is_an_error():
    with pytest.raises(tritonpipe.InputError, match="unknown back end 'npu'"):
        backend_named("npu")


def test_generic_code_names_no_vendor():
    """Porting to Ascend is what two of the fixes are for, and help may give an example.

    A module may also be named for its back end, or read a vendor's files.
    """
    vendors = re.compile(r"(?i)ascend(?!ing)|cuda|\bhip\b|hivm|bishengir|\bptx|amdgcn|cubin|npu\b")
    packages = ("analysis", "config", "execution", "graph", "report", "sources", "store")
    named = [
        f"{path.name}: {token.string}"
        for package in (*packages, "workbench")
        for path in ROOT.glob(f"tritonpipe/{package}/**/*.py")
        if path.stem not in (*BACKENDS, "inductor_file")
        for token in tokenize.generate_tokens(io.StringIO(path.read_text()).readline)
        if token.type != tokenize.COMMENT and not token.string.startswith('"""')
        if vendors.search(token.string)
    ]
    assert named == []


@pytest.mark.parametrize(
    ("target", "grid", "shared_kib"),
    [("cuda:103", (148, 148), 227), ("Ascend950PR_9579", (56, 28), 64)],
)
def test_a_script_is_told_the_chips_own_figures(tmp_path, target, grid, shared_kib):
    (kernel,) = load_source(write(tmp_path / "s.py", FILL, ASKS_THE_DEVICE), target).kernels
    assert (kernel.grid, kernel.args["n"]) == (grid, shared_kib << 10)


def test_ascends_table_is_what_its_compiler_says():
    folder = pinned("ascendnpu-ir").folder
    for target in map(parse_target, BACKENDS["ascend"].common_targets):
        opt = Path(folder, BACKENDS["ascend"].opt_programs(target)["hivm"].path)
        command = [opt, f"--hacc-append-device-spec=target={target}"]
        described = subprocess.check_output(command, input="module {}", text=True)
        counts = re.findall(r'"(?:CUBE|VECTOR)_CORE_COUNT", (\d+)', described)
        assert list(map(int, counts)) == [target.chip.cores, target.chip.vector_cores], target
        assert target.chip.max_programs == MAX_PROGRAMS


OWN_GRID_LIMIT = """
    from tritonpipe.analysis import Pass

    class GridLimit(Pass):
        name, reads, severity = "grid-limit", "ttir", "error"

        def run(self, unit):
            yield self.finding(unit.definition, "too many programs")
"""


def test_fix_leaves_a_grid_limit_that_gives_no_figure(warm_cli):
    write(Path("script.py"), FILL, "fill[(2,)](pointer, 100, 64)")
    write(Path("limit.py"), OWN_GRID_LIMIT)
    stages = "stages: {grid-limit: {uses: ./limit.py, needs: ttir}}"
    write(Path("pipeline.yaml"), f"targets: cuda:90\nkernels: script.py\n{stages}")
    done = warm_cli("fix", "pipeline.yaml", "--select", "grid-limit")
    assert "not fixed[grid-limit]: too many programs" in done.stdout, done
