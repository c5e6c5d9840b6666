"""Times planning and a cached rerun of about 1,000 and 10,000 jobs, with the peak memory."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import sweeps

import tritonpipe

print("| Jobs | Planning | Cached rerun | Peak memory |\n| --- | --- | --- | --- |")
with tempfile.TemporaryDirectory() as folder:
    file = Path(folder, "sweep.yaml")
    command = [sys.executable, "-m", "tritonpipe", "run", file, "--cache-dir", folder]
    for stages in (84, 834):
        file.write_text(json.dumps(sweeps.softmax(stages)))
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

        os.sync()  # Or the disk would still be busy with the first run.
        started = time.perf_counter()
        _, _, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
        rerun = time.perf_counter() - started

        with tritonpipe.Session(folder) as session:
            session.plan(tritonpipe.load(file))  # The kernel's module is imported once.
            started = time.perf_counter()
            jobs = len(session.plan(tritonpipe.load(file)).jobs)
            planning = time.perf_counter() - started
        print(f"| {jobs:,} | {planning:.2f} s | {rerun:.2f} s | {usage.ru_maxrss >> 10} MiB |")
