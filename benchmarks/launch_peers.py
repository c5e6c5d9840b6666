"""Runs scripts with faults, and their twins, under tritonpipe or another checker.

    python benchmarks/launch_peers.py tritonpipe | tile-sanitizer | compute-sanitizer [SCRIPT ...]

The first argument may be a path. compute-sanitizer needs a GPU. The others need none.
"""

import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CASES = Path(__file__).resolve().parent.parent / "tests/cases/launch_rules"
FAULTS = ("late_int64_cast", "loaded_index_overflow", "previous_entry", "block_ptr_unchecked")
FAULTS += ("sliced_logits", "half_copied_state")
CPU_SECONDS = 60
TOOLS = {
    "tritonpipe": (
        ["check", "-j1", "-t", "cuda:90", "--toolchain", "triton==3.6.0"],
        r"(?:error|warning)\[(?:offset|out-of|ignored|unwritten)[\w-]+\]",
    ),
    "tile-sanitizer": ([], r"(?i)illegal memory access|out-of-bounds[\w ]*"),
    "compute-sanitizer": (
        ["--target-processes", "application-only", sys.executable],
        r"Invalid __global__ \w+|AssertionError",
    ),
}


def run(tool: str, script: Path) -> str:
    name = Path(tool).name
    arguments, report = TOOLS[name]
    text = re.sub(r"import torch_npu.*", "", script.read_text()).replace('"npu"', '"cuda"')
    if name == "tile-sanitizer":
        # It computes no values, so the script's own asserts would always fail.
        text = re.sub(r"(?m)^assert .*", "", text.replace('"cuda"', '"cpu"'))
        text = text.replace("torch.zeros(", "torch.empty(")
    with tempfile.TemporaryDirectory() as folder:
        copy, log = Path(folder, script.name), Path(folder, "log")
        copy.write_text(text)
        # With torch's own allocator, a stray address usually lands in another tensor.
        env = os.environ | {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1"}
        env["TRITONPIPE_CACHE_DIR"] = f"{folder}/cache"
        with log.open("w") as output:
            command = ["prlimit", f"--cpu={CPU_SECONDS}", tool, *arguments, str(copy)]
            child = subprocess.Popen(command, stdout=output, stderr=output, env=env)
            _, status, usage = os.wait4(child.pid, 0)
        printed = log.read_text(errors="replace")
    found = ", ".join(dict.fromkeys(re.findall(report, printed)))
    if not found and (code := os.waitstatus_to_exitcode(status)):
        found = f"exit {code}: {printed.strip().splitlines()[-3:]}"
    return f"| {script.stem} | {found or 'nothing'} | {usage.ru_utime + usage.ru_stime:.1f} s |"


def main(tool: str, *given: str) -> None:
    cases = [CASES / f"{name}{twin}.py" for name in FAULTS for twin in ("", "_ok")]
    scripts = list(map(Path, given)) or cases
    with ThreadPoolExecutor(len(scripts) if tool.endswith("compute-sanitizer") else 1) as pool:
        for row in pool.map(lambda script: run(tool, script), scripts):
            print(row, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
