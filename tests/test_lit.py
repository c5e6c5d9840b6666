"""Runs each file of the lit suite as one pytest item."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import write

from tritonpipe.backends import BACKENDS
from tritonpipe.backends.contract import PASSES_FOLDER
from tritonpipe.config.catalogue import builtin_passes
from tritonpipe.lit import SUFFIXES

SUITE = Path(__file__).with_name("lit")
LIT = [sys.executable, "-c", "from lit.main import main; main()"]
FILES = sorted(
    str(path.relative_to(SUITE))
    for path in SUITE.rglob("*")
    if path.suffix in SUFFIXES and not {"Inputs", "Output"} & set(path.relative_to(SUITE).parts)
)


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("lit-cache")


def lit(*arguments, cwd=SUITE):
    done = subprocess.run([*LIT, *map(str, arguments)], capture_output=True, text=True, cwd=cwd)
    return done.stdout + done.stderr


@pytest.mark.parametrize("name", FILES)
def test_file(name, cache):
    output = lit(name, "--verbose", "--workers=1", f"-Dcache-dir={cache}")
    if "\nPASS: " not in output:
        pytest.fail(output, pytrace=False)


def test_lit_finds_the_same_files():
    listed = lit(SUITE.parent, "--show-tests").splitlines()
    assert sorted(line.partition(" :: tests/lit/")[2] for line in listed if " :: " in line) == FILES


def test_every_pass_and_stage_has_a_file():
    subjects = {
        str(path.relative_to(PASSES_FOLDER)).removesuffix(".py").removesuffix("/__init__")
        for _, path in builtin_passes()
    }
    subjects |= {f"stages/{kind.name}" for backend in BACKENDS.values() for kind in backend.kinds}
    assert subjects - {name.rpartition(".")[0] for name in FILES} == set()


KERNEL = """
# RUN: tritonpipe check %s --target cuda:90 --select cast-chain --verify-findings

import triton
import triton.language as tl


# tritonpipe: kernel {signature: {x: "*fp16"}}
@triton.jit
def round_trip(x):
    # expected-warning@+1[cast-chain]
    tl.store(x, tl.load(x).to(tl.float32).to(tl.float16))
"""


def test_a_project_needs_one_import(tmp_path, cache):
    project = tmp_path / "zoë's 项目"
    write(
        project / "lit.cfg.py",
        "from tritonpipe.lit import configure\nconfigure(config, lit_config)",
    )
    write(project / "right.py", KERNEL)
    write(project / "wrong.py", KERNEL.replace("@+1", "@-1"))
    write(project / "Inputs/helper.py", "")
    write(project / "quoted.test", 'RUN: touch "%t.a" %t.b\nRUN: rm %t.a "%t.b"')
    write(project / "present.test", "REQUIRES: cuda, triton-3.9\nRUN: %tritonpipe --version")
    write(project / "absent.test", "REQUIRES: triton-2.0\nRUN: false")

    output = lit(".", "--show-all", "--workers=1", f"-Dcache-dir={cache}", cwd=project)

    assert {name: verdict for verdict, name in re.findall(r"(?m)^(\w+): \w+ :: (\S+)", output)} == {
        "right.py": "PASS",
        "wrong.py": "FAIL",
        "quoted.test": "PASS",
        "present.test": "PASS",
        "absent.test": "UNSUPPORTED",
    }, output
    assert "wrong.py:11: unexpected warning[cast-chain]" in output
    assert "wrong.py:9: no finding matches expected-warning@-1[cast-chain]" in output
