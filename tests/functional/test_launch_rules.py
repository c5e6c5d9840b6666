"""Faults that users reported, each with a twin that is right, and faults that need real data."""

import re

import pytest
from support import ROOT, run_cli, write

CASES = ROOT / "tests/cases/launch_rules"
RULES = (
    "autotune-side-effect,ignored-strides,no-tensor-cores,offset-overflow,out-of-bounds,"
    "recompilation,unmasked-load,unsupported,unwritten-output,write-race"
)
FAULTS = {
    "Ascend910B3": {
        "late_int64_cast": ("offset-overflow", 12, "2,684,346,368", "from 262,144", "too late"),
        "previous_entry": ("out-of-bounds", 13, "lane 0, is at element -1", "does not guard"),
        "block_ptr_unchecked": ("out-of-bounds", 13, "64 wide on an axis of 60", "check=(1,)"),
        "half_copied_state": ("unwritten-output", 14, "index 63", "allows 127"),
        "constexpr_task_count": ("recompilation", 10, "12 launches made 12", "from tasks, and"),
        "masked_lanes_read": ("unmasked-load", 14, "program 0 reads 512 elements", "before x"),
        "strict_lower_bound": ("unmasked-load", 13, "element -1", "59 elements", "`i >= n + 1`"),
        "loaded_bool_mask": ("unsupported", 13, "int8", ".to(tl.int1)"),
    },
    "cuda:90": {
        "loaded_index_overflow": ("offset-overflow", 13, "q has 2,684,354,560", "widen `token`"),
        "sliced_logits": ("ignored-strides", 11, "stride of 4,096", "steps by 4,000"),
        "autotune_accumulates": ("autotune-side-effect", 13, 'reset_to_zero=["total"]'),
        "dot_without_tensor_cores": ("no-tensor-cores", 19, "1,024 scalar", "allow_tf32=False"),
    },
}


def words(finding):
    return " ".join([finding["message"], *finding["details"], finding["help"]])


@pytest.mark.parametrize("target", FAULTS)
def test_each_fault_is_found_and_its_twin_is_quiet(target, tmp_path, cache_dir):
    files = [path for name in FAULTS[target] for path in CASES.glob(f"{name}*.py")]
    # One script, since most of the time of each would go to importing torch.
    runs = (f"runpy.run_path({str(path)!r})" for path in files)
    lines = ["import contextlib, runpy"]
    lines += (f"with contextlib.suppress(AssertionError):\n    {run}" for run in runs)
    write(tmp_path / "cases.py", "\n".join(lines))
    arguments = ("check", "cases.py", "-t", target, "--select", RULES, "--format", "json")
    jobs = run_cli(*arguments, cwd=tmp_path, cache=cache_dir).report["jobs"]
    found = {}
    for finding in (f for job in jobs for f in job["findings"] if f["rule"] != "not-checked"):
        found.setdefault((finding["file"].rpartition("/")[2][:-3], finding["line"]), finding)
    assert len(jobs) >= len(files)
    assert found.keys() == {(name, line) for name, (_, line, *_) in FAULTS[target].items()}
    for name, (rule, line, *figures) in FAULTS[target].items():
        assert found[name, line]["rule"] == rule
        assert [figure for figure in figures if figure not in words(found[name, line])] == []


ON_DATA = """
import torch
import triton
import triton.language as tl


@triton.jit
def count(index, bins, n):
    at = bins + tl.load(index + tl.program_id(0))
    tl.store(at, tl.load(at) + 1, n > 5)


@triton.jit
def clear(x, start, B: tl.constexpr):
    tl.store(x + tl.load(start) + tl.program_id(0) * B + tl.arange(0, B), 0.0)


@triton.jit
def gather(x, index, out, B: tl.constexpr):
    at = tl.load(index + tl.arange(0, B))
    tl.store(out + tl.arange(0, B), tl.load(x + at, mask=at >= 0, other=0.0))


@triton.jit
def move(source, cache, slots):
    slot = tl.load(slots + tl.program_id(0))
    v = tl.load(source + slot)
    tl.store(cache + slot, v)


def on_device(values):
    return torch.tensor(values, dtype=torch.int32, device="cuda")


buffer = torch.zeros(1024, device="cuda")
for n in (3, 7):  # Only the second launch stores.
    count[(4,)](on_device({index}), on_device([0] * 4), n)
clear[(4,)](buffer[:{length}], on_device([0]), 256)
gather[(1,)](buffer, on_device([{first}] + [7] * 15), torch.empty(16, device="cuda"), 16)
move[(2,)](buffer[256:512], buffer[768:], on_device([{first}, 5]))
"""


def test_real_data_decides_what_check_cannot(cli, tmp_path):
    def found(command, target, script):
        done = cli(command, script, "-t", target, "--select", RULES, "--format", "json")
        findings = (finding for job in done.report["jobs"] for finding in job["findings"])
        return {(finding["rule"], finding["line"]) for finding in findings}

    (tmp_path / "wrong.py").write_text(ON_DATA.format(index=[0, 2, 2, 3], length=1000, first=-1))
    (tmp_path / "right.py").write_text(ON_DATA.format(index=[3, 1, 2, 0], length=256, first=0))
    assert found("test", "Ascend910B3", "wrong.py") == {
        ("write-race", 10),
        ("out-of-bounds", 15),
        ("unmasked-load", 21),
        ("not-checked", 27),
        ("out-of-bounds", 28),
    }
    # It covers whole copies of its view, which may be meant.
    assert found("test", "Ascend910B3", "right.py") == {("not-checked", 15)}
    assert found("check", "cuda:90", "wrong.py") == {
        ("not-checked", n) for n in (10, 15, 21, 27, 28)
    }
    folded = cli("check", "wrong.py", "-t", "cuda:90").stdout
    assert "accesses on 5 lines were not judged" in folded and "was not checked for" not in folded
    annotated = cli("check", "wrong.py", "-t", "cuda:90", "--format", "github").stdout
    hidden = re.search(r"^(\d+) notes on accesses that were not judged", annotated, re.M)[1]
    assert f" {int(hidden) + annotated.count('::notice')} notes." in annotated.splitlines()[-1]
    assert (
        "was not checked for write-race" in cli("check", "wrong.py", "-t", "cuda:90", "-v").stdout
    )
