"""The manual's examples run, its links lead somewhere, and its generated parts are fresh."""

import os
import re
import shutil
import subprocess
import sysconfig

import jsonschema
import pytest
import yaml
from support import ROOT, write

from tritonpipe.cli import main

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r'^```(\w*)(?: title="(.+?)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


def is_shown(shown, printed):
    """Whether the lines come in order. `...` stands for anything."""
    remaining = iter(" ".join(line.split()) for line in printed.splitlines())
    for line in shown.splitlines():
        pattern = ".*".join(re.escape(" ".join(part.split())) for part in line.split("..."))
        if pattern not in ("", ".*") and not any(
            re.search(pattern, printed) for printed in remaining
        ):
            return False
    return True


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```console" in page.read_text()], ids=lambda page: page.stem
)
def test_examples(page, tmp_path, cache_dir):
    shutil.copytree(ROOT / "pipelines/examples", tmp_path / "pipelines/examples")
    env = os.environ | {
        "PATH": os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()]),
        "TRITONPIPE_CACHE_DIR": str(cache_dir),
        "COLUMNS": "100",
    }
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    for language, title, body in BLOCK.findall(page.read_text()):
        if title:
            write(tmp_path / title, body)
        for command, shown in COMMAND.findall(body) if language == "console" else ():
            done = subprocess.run(["bash", "-c", command], cwd=tmp_path, env=env, **pipes)
            assert done.returncode in (0, 1) or shown.startswith("error"), done.stdout
            assert is_shown(shown, done.stdout), f"$ {command}\n{done.stdout}"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text()))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in PAGES[2:] if f"(docs/{page.name}" not in readme] == []


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(r"^python3 .*pytest.*", (ROOT / "README.md").read_text(), re.MULTILINE)
    assert command in (ROOT / ".ci/run").read_text()


@pytest.mark.parametrize(
    ("file", "arguments"), [("docs/rules.md", "explain --all"), ("pipelines/schema.json", "schema")]
)
def test_generated_files_are_fresh(file, arguments, cli):
    fresh = cli(*arguments.split()).stdout
    assert (ROOT / file).read_text() == fresh, f"run `tritonpipe {arguments} > {file}`"


def test_the_pipeline_page_spells_each_key_as_the_schema_does():
    schema = yaml.safe_load((ROOT / "pipelines/schema.json").read_text())
    sections = [schema, *schema["$defs"].values()]
    keys = {key for section in sections for key in section.get("properties", ())}
    assert {"targets", "signature"} <= keys
    page = (ROOT / "docs/pipeline-file.md").read_text()
    assert {key for key in keys if f"`{key}`" not in page} == set()


def test_the_interface_page_lists_every_command():
    page = (ROOT / "docs/interface.md").read_text()
    assert [name for name in main.list_commands(None) if f"`{name}`" not in page] == []


def test_the_schema_accepts_our_pipelines_and_no_unknown_key():
    schema = jsonschema.Draft202012Validator(
        yaml.safe_load((ROOT / "pipelines/schema.json").read_text())
    )
    for path in ROOT.glob("pipelines/**/*.yaml"):
        schema.validate(yaml.safe_load(path.read_text()))
    assert not schema.is_valid({"kernels": [{"source": "k.py", "signatur": {}}]})


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("ch", "check"),
        ("run --dry", "--dry-run"),
        ("run --format sa", "sarif"),
        ("check --target ascend910b3", "Ascend910B3"),
        ("run --ignore ub-", "ub-overflow"),
        ("explain cast", "cast-chain"),
    ],
)
def test_shell_completion(typed, offered):
    env = os.environ | {
        "_TRITONPIPE_COMPLETE": "bash_complete",
        "COMP_WORDS": f"tritonpipe {typed}",
        "COMP_CWORD": str(len(typed.split())),
    }
    program = shutil.which("tritonpipe", path=sysconfig.get_path("scripts"))
    assert subprocess.check_output([program], env=env, text=True) == f"plain,{offered}\n"
