"""Times whole processes of tritonpipe and of a peer, in turn, and prints their medians.

python benchmarks/speed/run.py [ROUNDS] [WORK...]
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import sweeps

from tritonpipe.backends.ascend import ASCENDNPU_IR, TRITON_ASCEND
from tritonpipe.backends.gpu import TRITON
from tritonpipe.toolchains.find import find

HERE = Path(__file__).resolve().parent
# triton-ascend leaves lines out by default, where Triton keeps them.
BOTH_SIDES = {"TRITON_DISABLE_LINE_INFO": "0", "PYTHONWARNINGS": "ignore"}
# Each scenario times its last sweep. An earlier one only fills both caches.
WORK = {
    "cold-softmax": [sweeps.softmax()],
    "cold-matmul": [sweeps.matmul()],
    "unchanged-rerun": [sweeps.softmax(), sweeps.softmax()],
    "unchanged-rerun-out": [sweeps.softmax(), sweeps.softmax()],
    "ptxas-option": [sweeps.matmul(), sweeps.matmul(ptx_options="--maxrregcount=255")],
    "ascend": [sweeps.ascend()],
    "ascend-matmul": [sweeps.ascend_matmul()],
}
OWN_FLAGS = {"unchanged-rerun-out": ["--out", "out", "--format", "json"]}


def peer(file, sweep, _):
    if sweep["targets"][0].startswith("cuda"):
        return [find(TRITON)[0].python, HERE / "peer_triton.py", file]
    bishengir = Path(find(ASCENDNPU_IR)[0].folder, "bishengir-compile")
    return [find(TRITON_ASCEND)[0].python, HERE / "peer_ascend.py", file, bishengir]


def ours(file, _, work):
    return [Path(sys.executable).with_name("tritonpipe"), "run", file, *OWN_FLAGS.get(work, ())]


def seconds_of_last(command_for, work):
    with tempfile.TemporaryDirectory() as folder:
        env = os.environ | BOTH_SIDES | {"TRITON_HOME": folder, "TRITONPIPE_CACHE_DIR": folder}
        file = Path(folder, "sweep.yaml")
        for sweep in WORK[work]:
            file.write_text(json.dumps(sweep))
            command = command_for(file, sweep, work)
            started = time.perf_counter()
            subprocess.run(command, cwd=folder, env=env, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - started


def main(rounds="5", *names):
    print("| Work | Peer | tritonpipe | Ratio |\n| --- | --- | --- | --- |")
    for name in names or WORK:
        times = [[seconds_of_last(side, name) for side in (peer, ours)] for _ in range(int(rounds))]
        theirs, own = map(statistics.median, zip(*times, strict=True))
        print(f"| {name} | {theirs:.2f} s | {own:.2f} s | {theirs / own:.2f}x |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
