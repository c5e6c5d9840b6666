"""Times `tritonpipe fix --write` on each example script, from an empty cache, on two cores.

    python benchmarks/fix_speed.py

It prints the table in docs/fix.md. The toolchains must be installed already.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click

SCRIPTS = Path(__file__).resolve().parent.parent / "tests/cases/scripts"


def measure(script, flags):
    """The wall and CPU seconds of one run, its workers' included."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "tritonpipe", "fix", shutil.copy(script, folder), *flags]
        command += ["--target", "Ascend910B3", "--write", "--jobs", "2", "--cache-dir", "cache"]
        started, used = time.perf_counter(), sum(os.times()[2:4])
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - started, sum(os.times()[2:4]) - used


@click.command(help=__doc__)
@click.option("--runs", default=3, help="The median of this many is shown.")
def main(runs):
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    click.echo("| script | flags | seconds | CPU seconds |\n| --- | --- | --- | --- |")
    for script in sorted(SCRIPTS.glob("*.py")):
        for flags in ([], ["--migrate"]):
            times = [measure(script, flags) for _ in range(runs)]
            wall, cpu = map(statistics.median, zip(*times, strict=True))
            click.echo(f"| `{script.name}` | {' '.join(flags)} | {wall:.1f} | {cpu:.1f} |")


if __name__ == "__main__":
    main()
