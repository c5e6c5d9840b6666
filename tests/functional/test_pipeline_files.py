"""What a pipeline file can say about stages, rules and toolchains."""

import sys

from support import found, ran, write

import tritonpipe


def names(job):
    return [stage.name for stage in job.stages]


def test_a_dropped_stage_takes_those_that_need_it_along(project, session):
    project.stages["ptx"] = None
    left = names(project.job(session))
    assert "llir" in left
    assert not {"ptx", "cubin", "register-spill"} & set(left)


def test_a_file_may_spell_out_the_whole_graph(project, session):
    project.pipeline["stages"] = {
        "second": {"uses": "triton.ttir", "needs": "first"},
        "first": {"uses": "triton.frontend"},
    }
    job = project.job(session)
    assert names(job) == ["first", "second"]
    assert "tt.load" in job.ir("second")


def test_a_stage_that_one_back_end_lacks_applies_to_the_others(project, session):
    project.pipeline["targets"].append("hip:gfx942")
    project.stages["cubin"] = None
    nvidia, amd = project.run(session, until=("ttir",)).jobs
    assert "cubin" not in names(nvidia)
    assert "hsaco" in names(amd)


def test_extends_reads_each_files_paths_from_its_own_folder(project, session):
    project.save()
    heir = write(
        project.folder / "team/heir.yaml",
        """
        extends: ../pipeline.yaml
        stages:
          loads: {with: {verb: was}}
        rules: {severity: {loads: error}}
        """,
    )
    report = session.run(tritonpipe.load(heir))
    assert [(finding.message, finding.severity) for finding in report.findings] == [
        ("here was a load", "error")
    ]
    assert not report.passes()


def test_a_command_is_a_stage_that_no_shell_reads(project, session):
    project.write("count.py", "import sys; print(len(open(sys.argv[1]).read()), *sys.argv[2:])")
    command = [sys.executable, "count.py", "{input}", "{target}", "$(touch x); *"]
    project.stages["count"] = {"run": command, "needs": "ptx"}
    job = project.job(session)
    assert job.ir("count") == f"{len(job.ir('ptx'))} cuda:90 $(touch x); *\n"
    assert ran(project.job(session)) == {}
    project.replace("count.py", "len(", "-len(")
    assert ran(project.job(session)) == {"count": "count.py changed"}


def test_a_file_that_a_commands_flag_names_is_in_its_key(project, session):
    project.stages["grep"] = {"run": ["grep", "--file=pattern", "{input}"], "needs": "ttir"}
    for operation in ("tt.load", "tt.store"):
        project.write("pattern", operation)
        assert operation in project.job(session).ir("grep")


def test_a_pass_may_import_from_a_plain_folder(project, session):
    project.replace("loads.py", "from wording", "from words.nouns")
    project.write("words/nouns.py", "from .more import NOUN")
    for noun in ("load", "read"):
        project.write("words/more.py", f"NOUN = '{noun}'")
        assert project.job(session).findings[0].message == f"here is a {noun}"


def test_set_overrides_constexprs_options_and_the_matrix(project, cli):
    project.kernel["matrix"] = {"BLOCK": [64, 128]}
    flags = ["--set", "BLOCK=256", "--set", "num_warps=2", "--until", "ttir", "--format", "json"]
    (job,) = cli("run", project.save(), *flags).jobs
    assert job["config"] == {"BLOCK": 256, "num_warps": 2}
    assert "did you mean 'BLOCK'" in cli("run", "pipeline.yaml", "--set", "BLOK=1").stderr


def test_a_commands_ir_feeds_the_next_stage_once_the_compiler_accepts_it(project, session):
    def job_with(edit):
        project.stages["edit"] = {
            "run": ["sed", edit, "{input}"],
            "needs": "ttir",
            "produces": "ttir",
        }
        project.stages["ttgir"] = {"needs": "edit"}
        return project.job(session)

    assert "mul" not in job_with("s/arith.mulf/arith.addf/").ir("ttgir")
    broken = job_with("s/arith.mulf/arith.muli/")
    assert "arith.muli" in broken.stage("edit").failure.message
    assert broken.stage("ttgir").status == "skipped"


def test_a_failing_command_gives_its_own_words(project, session):
    project.stages["gate"] = {"run": [sys.executable, "-c", "exit('too slow')"], "needs": "ttir"}
    assert "too slow" in project.job(session).stage("gate").failure.log


def test_rules_are_chosen_and_silenced_with_no_rerun(project, session):
    assert found(project.job(session)) == {("loads", 9)}
    for rules, expected in [
        ({"ignore": "loads"}, set()),
        ({"select": "cast-chain"}, set()),
        ({"select": ["loads"]}, {("loads", 9)}),
    ]:
        project.pipeline["rules"] = rules
        job = project.job(session)
        assert (found(job), ran(job)) == (expected, {})
    project.replace("kernels.py", "offsets)))", "offsets)))  # tritonpipe: ignore[cast-chain]")
    assert found(project.job(session)) == {("loads", 9)}
    project.replace("kernels.py", "[cast-chain]", "[cast-chain, loads]")
    assert found(project.job(session)) == set()


def test_toolchains_stand_side_by_side(project, session):
    project.pipeline["toolchains"] = ["triton==3.6.0", "triton==3.9.0"]
    old, new = project.run(session).jobs
    assert (old.job.toolchain, new.job.toolchain) == ("triton 3.6.0", "triton 3.9.0")
    assert old.ir("ptx") != new.ir("ptx")


def test_filters_choose_jobs(project, session):
    project.pipeline["targets"].append("hip:gfx942")
    project.kernel["matrix"] = {"num_warps": [4, 8]}
    project.pipeline["kernels"].append(project.kernel | {"name": "other"})
    job = project.job(session, kernels=("oth*",), targets=("cuda",), where={"num_warps": 8})
    assert (job.name, str(job.target), job.config["num_warps"]) == ("other", "cuda:90", 8)


def test_graph_marks_what_is_stale(project, session, cli):
    project.job(session)
    project.kernel["options"] = {"ptx_options": "-O2 -v"}
    project.save()
    drawings = {
        name: cli("graph", "pipeline.yaml", "--format", name).stdout
        for name in ("text", "mermaid", "dot")
    }
    assert drawings["mermaid"].startswith("flowchart")
    assert drawings["dot"].startswith("digraph")
    (line,) = (line for line in drawings["text"].splitlines() if "ptx_options changed" in line)
    assert "cubin" in line
    assert all("stale" in drawing for drawing in drawings.values())
