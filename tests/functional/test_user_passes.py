"""Users' passes: from a file and from an entry point, those that rewrite, and bad ones."""

import shutil
import textwrap

import pytest
from msgspec.structs import replace
from support import CASES, ROOT, write

import tritonpipe
from tritonpipe.toolchains.task import Limits

TTIR = CASES / "ir/add_ten_triton31.ttir"
LOADS = '''
from dataclasses import dataclass

from tritonpipe.analysis import Pass
from tritonpipe.ir import AxisAnalysis, mlir


@dataclass(frozen=True)
class Loads(Pass):
    """Counts each load's contiguous elements."""

    name = "loads"
    reads = "ttir"
    noun: str = "elements"

    def run(self, unit):
        for op in unit.module.walk("tt.load"):
            (count,) = unit.module.analysis(AxisAnalysis)[op.operands[0]].contiguity
            yield self.finding(op, f"{count} {self.noun}")
'''.lstrip()
CLASS_LINE, RUN_LINE, YIELD_LINE = 7, 15, 18
YIELD = 'yield self.finding(op, f"{count} {self.noun}")'


def rewrite(kind, body):
    head = LOADS.replace('"ttir"', f'"{kind}"\n    rewrites = True').partition("        for op")[0]
    return head + textwrap.indent(textwrap.dedent(body), " " * 8)


def pipeline(folder, stages, target="cuda:80", source=TTIR):
    text = f"targets: [{target}]\nkernels: [{{source: {source}}}]\nstages: {{{stages}}}\n"
    return write(folder / "p.yaml", text)


def run(session, folder, code, stages="mine: {uses: ./mine.py, needs: ttir}", until="ttir", **more):
    write(folder / "mine.py", code)
    loaded = tritonpipe.load(pipeline(folder, stages, **more))
    (job,) = session.run(session.plan(loaded, tritonpipe.Selection(until=(until,)))).jobs
    return job


def test_a_pass_in_a_file_reports_at_the_users_line_with_its_options(session, tmp_path):
    stages = "mine: {uses: ./mine.py, needs: ttir, with: {noun: floats}}"
    (finding,) = run(session, tmp_path, LOADS, stages).findings
    assert (finding.rule, finding.message) == ("loads", "64 floats")
    assert (finding.file, finding.line) == ("kernel.py", 9)


def test_a_pass_may_be_a_package_and_runs_again_when_a_helper_changes(session, tmp_path):
    def outcome(noun):
        write(tmp_path / "loads/words.py", f"NOUN = {noun!r}")
        job = run(session, tmp_path, "", "mine: {uses: ./loads/__init__.py, needs: ttir}")
        return job.stage("mine").status, job.findings[0].message

    code = LOADS.replace('"elements"', "NOUN")
    write(tmp_path / "loads/__init__.py", f"from .words import NOUN\n{code}")
    assert [outcome("cats"), outcome("cats"), outcome("dogs")] == [
        ("ran", "64 cats"),
        ("cached", "64 cats"),
        ("ran", "64 dogs"),
    ]


def test_a_copy_of_a_built_in_pass_works_as_the_built_in_does(session, tmp_path):
    copied = shutil.copytree(ROOT / "passes/common/cast_chain", tmp_path / "copy") / "__init__.py"
    copied.write_text(copied.read_text().replace("cast-chain", "copy"))
    source = f"{ROOT}/pipelines/examples/casts.py, function: ramp"
    source += ', signature: {out: "*fp32"}, constexprs: {BLOCK: 8}'
    stages = "mine: {uses: ./copy/__init__.py, needs: frontend}"
    built_in, copy = run(session, tmp_path, "", stages, "frontend", source=source).findings
    assert (built_in.rule, copy.rule) == ("cast-chain", "copy")
    assert (copy.location, copy.message) == (built_in.location, built_in.message)


@pytest.fixture
def site(tmp_path, monkeypatch):
    """Holds an installed distribution with three entry points."""
    folder = tmp_path / "site"
    write(folder / "house-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: house\nVersion: 1")
    write(
        folder / "house-1.dist-info/entry_points.txt",
        """
        [tritonpipe.passes]
        loads = house.loads:Loads
        gone = house.gone:Gone
        not-a-pass = house.loads:AxisAnalysis
        """,
    )
    write(folder / "house/__init__.py", "")
    write(folder / "house/loads.py", LOADS)
    monkeypatch.syspath_prepend(folder)
    return folder


def test_a_pass_from_an_entry_point_is_run_cached_and_loaded_again(session, tmp_path, site):
    def outcome(name="loads"):
        job = run(session, tmp_path, "", f"mine: {{uses: {name}, needs: ttir}}")
        return job.stage("mine").status, job.findings[0].message

    assert [outcome(), outcome()] == [("ran", "64 elements"), ("cached", "64 elements")]
    write(site / "house/loads.py", LOADS.replace('"elements"', '"values"'))
    assert outcome() == ("ran", "64 values")
    for name, words in {
        "lods": "did you mean 'loads'",
        "gone": "No module named 'house.gone'",
        "not-a-pass": "is not a subclass",
    }.items():
        with pytest.raises(tritonpipe.InputError, match=words):
            outcome(name)


def test_explain_knows_a_pass_from_an_entry_point(cli, site):
    done = cli("explain", "loads", env={"PYTHONPATH": str(site)})
    assert "Counts each load's contiguous elements." in done.stdout


@pytest.mark.parametrize(
    ("old", "new", "words", "line"),
    [
        ("def run(self, unit)", "def run(self unit)", "SyntaxError", RUN_LINE),
        ("import AxisAnalysis", "import Axes", "cannot import name 'Axes'", 4),
        ("def run", "def check", "Loads does not define run", CLASS_LINE),
        ('name = "loads"', "", "does not set `name`", CLASS_LINE),
        ('name = "loads"', "name = 3", "sets `name` to 3", CLASS_LINE),
        ('"loads"', '"loads"; severity = "warn"', '"note", "warning" or "error"', CLASS_LINE),
        ("Loads(Pass)", "Loads", "defines no pass", 0),
        ("@dataclass", "class Other(Pass): ...\n@dataclass", "defines Loads and Other", 0),
    ],
)
def test_a_pass_that_cannot_load_is_bad_input(session, tmp_path, old, new, words, line):
    with pytest.raises(tritonpipe.InputError, match=words) as raised:
        run(session, tmp_path, LOADS.replace(old, new))
    place = raised.value.location
    assert (place.file, place.line) == (str(tmp_path / "mine.py"), line)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("needs: ttir, with: {nuon: x}", "did you mean 'noun'"),
        ("needs: ttir, with: {noun: [x]}", "Expected `str`"),
        ("needs: ttgir", "reads ttir, but 'ttgir' makes ttgir"),
    ],
)
def test_a_stage_that_does_not_suit_its_pass_is_bad_input(session, tmp_path, settings, words):
    with pytest.raises(tritonpipe.InputError, match=words) as raised:
        run(session, tmp_path, LOADS, f"mine: {{uses: ./mine.py, {settings}}}")
    assert (raised.value.location.file, raised.value.location.line) == (str(tmp_path / "p.yaml"), 3)


@pytest.mark.parametrize(
    ("statement", "words", "line"),
    [
        ("yield 1 / 0", "ZeroDivisionError", YIELD_LINE),
        ("raise SystemExit(3)", "SystemExit", YIELD_LINE),
        ("yield 'text'", "yielded a str", RUN_LINE),
        ("return self.finding(op, 'x')", "returned a Finding", RUN_LINE),
        ("yield self.finding(op, 'x', data={'op': op})", "bad finding", RUN_LINE),
        ("yield self.finding(op, 3)", "bad finding", RUN_LINE),
    ],
)
def test_a_pass_that_goes_wrong_fails_only_its_own_stage(session, tmp_path, statement, words, line):
    job = run(session, tmp_path, LOADS.replace(YIELD, statement))
    assert [stage.name for stage in job.stages if stage.status == "failed"] == ["mine"]
    (error,) = job.findings
    assert words in error.message
    assert (error.file, error.line) == (str(tmp_path / "mine.py"), line)


@pytest.mark.parametrize(
    ("kind", "following", "target", "last", "sign"),
    [
        ("ttir", "ttgir", "cuda:80", "ptx", "mul.f32"),
        ("ttgir", "llir", "cuda:80", "ptx", "mul.f32"),
        ("ttadapter", "hivm", "Ascend910B3", "hivm", "hivm.hir.vmul"),
    ],
)
def test_the_compiler_continues_from_a_rewrite(
    session, tmp_path, kind, following, target, last, sign
):
    code = rewrite(
        kind,
        """
        for op in unit.module.walk("arith.addf"):
            place = {"loc": op.location, "ip": mlir.InsertionPoint(op)}
            product = mlir.Operation.create("arith.mulf", [op.result.type], op.operands, **place)
            op.result.replace_all_uses_with(product.result)
            op.erase()
        """,
    )
    stages = f"mine: {{uses: ./mine.py, needs: {kind}}}, {following}: {{needs: mine}}"
    job = run(session, tmp_path, code, stages, last, target=target)
    assert sign in job.ir(last)
    assert ("arith.addf" in job.ir(kind), "arith.addf" in job.ir("mine")) == (True, False)


def test_a_pass_that_ends_its_worker_spares_those_before_and_after_it(session, tmp_path):
    write(tmp_path / "first.py", LOADS.replace(YIELD, f"print('from first'); {YIELD}"))
    write(tmp_path / "last.py", LOADS.replace('"loads"', '"last"'))
    code = "import os\n" + LOADS.replace(YIELD, "print('from mine'); os.abort()")
    names = ("first", "mine", "last")
    stages = ", ".join(f"{name}: {{uses: ./{name}.py, needs: ttir}}" for name in names)
    job = run(session, tmp_path, code, stages)
    assert [job.stage(name).status for name in names] == ["ran", "failed", "ran"]
    assert job.stage("mine").failure.log == "from mine\n"
    assert {"loads", "last"} <= {finding.rule for finding in job.findings}


def first_then_mine(session, folder, first_does, mine_does=YIELD, **limits):
    write(
        folder / "first.py", "import os, sys\n" + LOADS.replace(YIELD, f"{first_does}; return ()")
    )
    write(folder / "mine.py", "import os, time\n" + LOADS.replace(YIELD, mine_does))
    stages = ", ".join(f"{name}: {{uses: ./{name}.py, needs: ttir}}" for name in ("first", "mine"))
    loaded = replace(tritonpipe.load(pipeline(folder, stages)), limits=Limits(**limits))
    (job,) = session.run(session.plan(loaded, tritonpipe.Selection(until=("ttir",)))).jobs
    return job


@pytest.mark.parametrize(
    "harm",
    [
        'unit.module.walk("tt.store")[0].erase(); unit.module.changed()',
        "sys.stdout.close(); sys.stderr.close()",
        'sys.kept = b"x" * (700 << 20)',
    ],
)
def test_what_a_pass_leaves_behind_does_not_reach_the_next(session, tmp_path, harm):
    count = 'print(time.sleep(1)); yield self.finding(op, str(len(unit.module.walk("tt.store"))))'
    job = first_then_mine(session, tmp_path, harm, count, memory_mib=600)
    assert [finding.message for finding in job.findings if finding.rule == "loads"] == ["1"]


def test_every_stage_that_fails_at_one_line_is_reported(session, tmp_path):
    job = first_then_mine(session, tmp_path, "os._exit(3)", "os.abort()")
    assert [finding.data["stage"] for finding in job.findings] == ["first", "mine"]


def test_a_pass_that_remembers_a_file_follows_its_edits(session, tmp_path):
    remembering = f"""
        import functools, pathlib
        noun = functools.cache(pathlib.Path({str(tmp_path / "noun.txt")!r}).read_text)
    """
    code = textwrap.dedent(remembering) + LOADS.replace("self.noun", "noun()")
    for noun in ("cats", "dogs", "cats"):
        write(tmp_path / "noun.txt", noun)
        assert run(session, tmp_path, code).findings[0].message.split() == ["64", noun]


def test_the_compiler_refuses_a_wrong_rewrite(session, tmp_path):
    code = rewrite(
        "ttir", 'load, = unit.module.walk("tt.load"); load.operands[0] = load.operands[1]'
    )
    stages = "mine: {uses: ./mine.py, needs: ttir}, ttgir: {needs: mine}"
    job = run(session, tmp_path, code, stages, "ttgir")
    (error,) = job.findings
    assert "mine: the compiler rejects the IR that it made: 'tt.load' op" in error.message
    assert job.stage("ttgir").status == "skipped"


def test_removing_a_cast_chain_frees_ub(session, tmp_path):
    example = ROOT / "pipelines/examples/tidy-casts.yaml"
    plain = write(
        tmp_path / "p.yaml", f"extends: {example}\nstages: {{ttadapter: {{needs: ttir}}}}"
    )
    runs = (session.run(tritonpipe.load(job)) for job in (plain, example))
    assert [run.jobs[0].metrics["ub_bytes"] for run in runs] == [96 * 1024, 32 * 1024]
