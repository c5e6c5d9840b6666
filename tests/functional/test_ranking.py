"""`--device`: where it can be named, what it reruns, and how reports and `fix` use it."""

import re

import pytest
from support import ran, write

import tritonpipe

DOUBLE = """
    import torch
    import triton
    import triton.language as tl

    @triton.autotune(CONFIGS, key=["n"])
    @triton.jit
    def double(x, out, n, B: tl.constexpr):
        at = tl.program_id(0) * B + tl.arange(0, B)
        tl.store(out + at, tl.load(x + at, at < n) * 2, at < n)

    for n in SIZES:
        x = torch.empty(n, device="cuda")
        double[lambda config: (triton.cdiv(n, config["B"]),)](x, torch.empty_like(x), n)
"""
BLOCKS = (16, 32, 64, 256, 512, 1024, 2048)
LISTED = "[" + ", ".join(f'triton.Config({{"B": {block}}})' for block in BLOCKS) + "]"
COMPUTED = f'list(triton.Config({{"B": block}}) for block in {BLOCKS})'


def script(folder, configs=LISTED, sizes=(2**26,)):
    text = DOUBLE.replace("CONFIGS", configs).replace("SIZES", repr(sizes))
    return write(folder / "double.py", text)


def test_another_device_reruns_only_the_estimate(session, tmp_path):
    path = script(tmp_path)
    slower = session.run(tritonpipe.pipeline([path], device="h100")).jobs[-1]
    file = write(tmp_path / "p.yaml", "device: H200\nkernels: [double.py]\n")
    faster = session.run(tritonpipe.load(file)).jobs[-1]
    assert (str(faster.target), list(ran(faster))) == ("cuda:90", ["estimate"])
    assert faster.limited_by == {"occupancy": "threads", "estimated_us": "memory"}
    assert 1.3 < slower.metrics["estimated_us"] / faster.metrics["estimated_us"] < 1.45
    assert [type(faster.metrics[name]) for name in ("registers", "occupancy")] == [int, float]


def test_a_comparison_names_another_device_and_a_budget_needs_one(cli, session, tmp_path):
    path = script(tmp_path, '[triton.Config({"B": 1024})]')
    earlier = session.run(tritonpipe.pipeline([path], device="H200"))
    write(tmp_path / "old.json", tritonpipe.render(earlier, "json"))
    check = ("check", path, "-t", "cuda:90", "--against=old.json", "--budget=estimated_us=+5%")
    slower, unmeasured = cli(*check, "--device=H100"), cli(*check)
    assert (slower.status, "H200 -> H100" in slower.stdout) == (1, True)
    assert "not checked" not in slower.stdout
    assert "the budget for estimated_us was not checked" in unmeasured.stdout


def test_the_table_is_sorted_and_the_jobs_are_not(session, tmp_path):
    too_wide = f'[*{LISTED}, triton.Config({{"B": 4096}}, num_warps=64)]'
    report = session.run(tritonpipe.pipeline([script(tmp_path, too_wide)], device="H100"))
    assert tuple(job.config["B"] for job in report.jobs) == (*BLOCKS, 4096)
    assert "estimated_us" not in report.jobs[-1].metrics
    rows = [
        line.split() for line in tritonpipe.render(report, "text").splitlines() if " us " in line
    ]
    assert [int(row[2]) for row in rows][-3:] == [64, 32, 16]

    many = tritonpipe.render(tritonpipe.Report(report.jobs * 15), "text")
    assert many.partition("The lowest estimates:")[2].count(" us ") == 5


@pytest.mark.parametrize(
    ("text", "words", "line"),
    [
        ("targets: [cuda:90]\ndevice: A100\n", "unknown device 'A100'", 2),
        ("device: H100\ntargets: [cuda:80]\n", "the H100 runs cuda:90, which is not among", 1),
        ("device: H100\nbudgets: {occupancy: 1}\n", "occupancy cannot have a budget", 2),
    ],
)
def test_a_bad_device_is_located(tmp_path, text, words, line):
    with pytest.raises(tritonpipe.InputError, match=words) as caught:
        tritonpipe.load(write(tmp_path / "p.yaml", text))
    assert caught.value.location.line == line


@pytest.mark.parametrize("configs", [LISTED, COMPUTED], ids=["listed", "computed"])
def test_fix_keeps_the_best_five(warm_cli, session, tmp_path, configs):
    path = script(tmp_path, configs)
    command = ("fix", path, "--device", "H100", "--write")
    assert "needs --unsafe[estimate]: keep 5 of 7 configs" in warm_cli(*command).stdout
    assert configs in path.read_text()
    printed = warm_cli(*command, "--unsafe").stdout
    # The fastest config is kept, so the table must show no gain for it.
    assert "fix[estimate]" in printed
    assert re.search(r"estimate +(\S+ us) to \S+ us +\1 to", printed)
    jobs = session.run(tritonpipe.pipeline([path], device="H100")).jobs
    assert tuple(job.config["B"] for job in jobs) == BLOCKS[2:]
    assert "[estimate]" not in warm_cli(*command, "--unsafe").stdout


def test_fix_keeps_the_winners_of_a_small_launch_too(warm_cli, tmp_path):
    path = script(tmp_path, sizes=(2**26, 16))
    printed = warm_cli("fix", path, "--device", "H100", "--unsafe").stdout
    assert "keep 5 of 7" not in printed


def test_fix_cuts_nothing_that_another_target_may_need(warm_cli, tmp_path):
    targets = ("-t", "cuda:90", "-t", "cuda:80")
    assert (
        "[estimate]" not in warm_cli("fix", script(tmp_path), *targets, "--device", "H100").stdout
    )
