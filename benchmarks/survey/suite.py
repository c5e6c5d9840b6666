"""Checks each file of another project's tests as it is, and counts those that give launches."""

import argparse
import json
import os
import random
import subprocess
import sys
from pathlib import Path


def check(path, arguments):
    """The JSON report, or the error that came in its place."""
    command = [sys.executable, "-m", "tritonpipe", "check", path.name, "-t", arguments.target]
    command += ["-j1", "--format", "json", "--timeout", "120"]
    command += ["--until", arguments.until] if arguments.until else []
    variables = {
        "PYTEST_PLUGINS": "first_case",
        "PYTHONPATH": os.pathsep.join([str(Path(__file__).resolve().parent), *sys.path[1:]]),
    }
    done = subprocess.run(
        command, cwd=path.parent, env=os.environ | variables, capture_output=True, text=True
    )
    return (
        json.loads(done.stdout) if done.stdout else {"jobs": [], "notes": [], "error": done.stderr}
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--target", default="Ascend910B3")
    parser.add_argument("--until")
    parser.add_argument("--sample", type=int, help="Draw this many of the files, with seed 0.")
    arguments = parser.parse_args()
    files = sorted(arguments.files)
    if arguments.sample:
        random.Random(0).shuffle(files)
        files = files[: arguments.sample]
    launching = 0
    for path in files:
        report = check(path, arguments)
        launching += bool(report["jobs"])
        print(
            f"{path.parent.name}/{path.name}: {len(report['jobs'])} jobs", report.get("error", "")
        )
        findings = [*report["notes"], *(one for job in report["jobs"] for one in job["findings"])]
        lines = {
            f"    {one['severity']}[{one['rule']}] {Path(one['file']).name}:{one['line']} "
            f"{one['message'][:200]}": None
            for one in findings
            if one["severity"] == "error" or one["rule"] in ("not-checked", "script-stopped")
        }
        print(*lines, sep="\n", end="\n" if lines else "", flush=True)
    print(f"{launching} of {len(files)} files gave launches")


if __name__ == "__main__":
    main()
