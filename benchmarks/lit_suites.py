"""Runs a compiler's own lit suite with `tritonpipe opt` in place of its `-opt` program.

    python benchmarks/lit_suites.py triton/test triton-opt --toolchain triton==3.6.0
    python benchmarks/lit_suites.py AscendNPU-IR/bishengir/test bishengir-opt --target Ascend910B3

The flags after the program's name go to every `opt`. It runs in this process, so that its workers
stay warm. The rest of a RUN line runs as it is written, with LLVM's FileCheck.
"""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import groupby
from pathlib import Path
from unittest import mock

from click.testing import CliRunner

from tritonpipe.backends.gpu import TRITON
from tritonpipe.cli import main as tritonpipe
from tritonpipe.execution.session import Session
from tritonpipe.toolchains.find import find

# The features of a published wheel. It has none that a `REQUIRES` line asks for.
SWITCHED_OFF = re.compile(r"REQUIRES:|XFAIL: *\*|UNSUPPORTED: *(bishengir_published|true)")
LACKS = {
    "lacks a pass": r"unknown pass '([\w-]+)'",
    "lacks an option": r"cannot set the option ('[\w-]+' of [\w-]+)",
    "lacks a switch": r"has no switch for ([\w -]+)",
}


class Stopped(Exception):
    """Its arguments are the file's verdict and the reason."""


def run_lines(test: Path, scratch: Path) -> list[str]:
    lines = re.findall(r"RUN: *(.*)", test.read_text("utf-8", "replace"))
    text = "\n".join(line.strip() for line in lines).replace("\\\n", " ")
    paths = {"%s": test, "%S": test.parent, "%p": test.parent, "%t": scratch / "output"}
    return re.sub(r"%[sSpt]", lambda found: str(paths[found[0]]), text).splitlines()


def words_of(line: str) -> list[str]:
    """An operator is a word of its own, with or without spaces around it."""
    operator = r"""'[^']*'|"[^"]*"|(2>&1|(?<!\S)2>|>|<|&&|\|)"""
    return shlex.split(re.sub(operator, lambda at: f" {at[1]} " if at[1] else at[0], line))


def split(words: list[str], separator: str) -> Iterator[list[str]]:
    return (list(part) for is_gap, part in groupby(words, separator.__eq__) if not is_gap)


def take(words: list[str], operator: str) -> str | None:
    """Removes a redirection, and gives its file."""
    if operator not in words:
        return None
    at = words.index(operator)
    file = words[at + 1]
    del words[at : at + 2]
    return file


def split_file(test: Path, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    _, *parts = re.split(r"(?m)^//--- (\S+)\n", test.read_text("utf-8"))
    for name, text in zip(parts[::2], parts[1::2], strict=True):
        (folder / name).write_text(text, "utf-8")


def run_command(words: list[str], piped: str, program: str, flags: list[str]) -> str:
    """Gives what the command writes to its pipe."""
    env = {"FILECHECK_OPTS": "--enable-var-scope"}
    must_fail = False
    while words[0] in ("env", "not", "--crash") or "=" in words[0]:
        name, equals, value = words.pop(0).partition("=")
        must_fail |= name == "not"
        env |= {name: value} if equals else {}
    merged = "2>&1" in words
    words = [word for word in words if word != "2>&1"]
    out_file, error_file, in_file = (take(words, operator) for operator in (">", "2>", "<"))
    piped = Path(in_file).read_text("utf-8") if in_file else piped
    if words[0] == program:
        ran = CliRunner().invoke(tritonpipe, ["opt", *words[1:], *flags], input=piped, env=env)
        status, out, errors = ran.exit_code, ran.stdout, ran.stderr
        if not isinstance(ran.exception, SystemExit | None):
            raise Stopped("failed", repr(ran.exception))
        for verdict, pattern in LACKS.items():
            if status and (found := re.search(pattern, errors)):
                raise Stopped(verdict, found[1])
    elif shutil.which(words[0]):
        done = subprocess.run(
            words, input=piped, capture_output=True, text=True, env=os.environ | env
        )
        status, out, errors = done.returncode, done.stdout, done.stderr
    elif words[0] == "split-file":
        status, out, errors = 0, "", ""
        split_file(*map(Path, words[1:]))
    else:
        raise Stopped("needs another program", words[0])
    if bool(status) != must_fail:
        raise Stopped("failed", f"{words[0]}: {errors[:600]}")
    out = errors + out if merged else out
    for file, text in ((out_file, out), (error_file, errors)):
        if file:
            Path(file).write_text(text, "utf-8")
    return out


def verdict_on(test: Path, program: str, flags: list[str]) -> tuple[str, str]:
    if switch := SWITCHED_OFF.search(test.read_text("utf-8", "replace")):
        return "switched off by the suite", switch[0]
    with tempfile.TemporaryDirectory() as scratch:
        lines = run_lines(test, Path(scratch))
        if not any(program in line for line in lines):
            return f"does not use {program}", ""
        try:
            for line in lines:
                for chain in split(words_of(line), "&&"):
                    piped = ""
                    for command in split(chain, "|"):
                        piped = run_command(command, piped, program, flags)
        except Stopped as stopped:
            return stopped.args
    return "passed", ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0], allow_abbrev=False)
    parser.add_argument("suite", type=Path)
    parser.add_argument("program")
    parser.add_argument("--only", default="", help="a regular expression for the files' paths")
    arguments, flags = parser.parse_known_args()
    os.environ["PATH"] += os.pathsep + find(TRITON)[0].folder
    suite = arguments.suite.resolve()
    tests = [test for test in sorted(suite.rglob("*.mlir")) if re.search(arguments.only, str(test))]
    verdicts: Counter[str] = Counter()
    with (
        Session(jobs=1) as session,
        mock.patch("tritonpipe.cli.opt.Session", lambda *_, **__: nullcontext(session)),
    ):
        for test in tests:
            verdict, reason = verdict_on(test, arguments.program, flags)
            verdicts[verdict] += 1
            print(f"{verdict}: {test.relative_to(suite)}  {reason}".rstrip(), flush=True)
    for verdict, count in verdicts.most_common():
        print(f"{count:5}  {verdict}")


if __name__ == "__main__":
    main()
