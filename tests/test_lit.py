"""Runs each file of the lit suite as one pytest item."""

import subprocess
import sys
from pathlib import Path

import pytest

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


def lit(*arguments):
    done = subprocess.run([*LIT, *map(str, arguments)], capture_output=True, text=True, cwd=SUITE)
    return done.stdout + done.stderr


@pytest.mark.parametrize("name", FILES)
def test_file(name, cache):
    output = lit(name, "--verbose", "--workers=1", f"-Dcache-dir={cache}")
    if "\nPASS: " not in output:
        pytest.fail(output, pytrace=False)


def test_lit_finds_the_same_files():
    listed = lit(SUITE.parent, "--show-tests").splitlines()
    assert sorted(line.partition(" :: tests/lit/")[2] for line in listed if " :: " in line) == FILES
