"""What cannot launch is an error, what works is not, and no setting hides a finding."""

import pytest
from msgspec.structs import replace
from support import CASES, found, write

import tritonpipe
from tritonpipe.report.render import render

VERDICTS = CASES / "verdicts"
ASCEND = "Ascend910B3"
FILL = """
    import torch
    import triton
    import triton.language as tl

    x = torch.empty(1 << 16, device="cuda")

    @triton.jit
    def fill(x, B: tl.constexpr, LIMIT: tl.constexpr = 1 << 20):
        tl.static_assert(B <= LIMIT)
        tl.store(x + tl.arange(0, B), 1.0)

    def tuned(*configs, kernel=fill, **settings):
        return triton.autotune(list(configs), key=[], **settings)(kernel)

    def config(block, warps=4):
        return triton.Config({"B": block}, num_warps=warps)
"""


@pytest.fixture
def check(session, tmp_path):
    """Checks one of the cases by its name, or else a script that follows FILL."""

    def run(source, target=ASCEND, **changes):
        path = (
            VERDICTS / source if source.endswith(".py") else write(tmp_path / "s.py", FILL, source)
        )
        return session.run(replace(tritonpipe.pipeline([path], target), **changes))

    return run


def graded(report):
    """But for the note that nearly every grid gets on Ascend."""
    pairs = ((finding.rule, finding.severity) for finding in report.findings)
    return sorted(pair for pair in pairs if pair[0] != "grid-occupancy")


def only(report, rule):
    (finding,) = [finding for finding in report.findings if finding.rule == rule]
    return finding


def test_a_tensor_on_the_cpu_is_refused_only_where_that_is_certain(check, tmp_path):
    script = """
        import os, pytest, torch_npu
        from torch_npu.contrib import transfer_to_npu

        @triton.jit
        def copy(source, out):
            tl.store(out, tl.load(source))

        class Twice(torch.autograd.Function):
            forward = staticmethod(lambda context, value: value * 2)

            @staticmethod
            def backward(context, gradient):
                copy[(1,)](torch.ones(8), x)  # refused
                return gradient

        copy[(1,)](torch.ones(8), x)  # refused
        host = torch.arange(8).to(torch.float32)
        copy[(1,)]((host + 1)[4:], torch.empty_like(x, device=x.device))  # refused
        copy[(1,)](host, torch.ones(8).npu() + 1)  # refused
        Twice.apply(x.clone().requires_grad_()).sum().backward()

        copy[(1,)](host, torch.ones(8))
        copy[(1,)](host, torch.from_numpy(host.numpy().copy()))
        copy[(1,)](torch.ones(0), x)
        copy[(1,)](torch.ones(8, pin_memory=True), x)
        copy[(1,)](torch.ones(8).pin_memory(), x)
        copy[(1,)](torch.ones(8).cuda(), x)
        copy[(1,)](torch.ones(8).to(x), x)
        copy[(1,)](torch.ones(8).to(tensor=x), x)
        copy[(1,)](torch.cuda.FloatTensor(8), x)
        copy[(1,)](torch.cuda.FloatTensor([1, 2]), x)
        copy[(1,)](torch.vmap(torch.sin)(x), x)
        copy[(1,)](torch.ones(8).type_as(x), x)
        copy[(1,)](torch.ones(8).type(torch.cuda.FloatTensor), x)
        copy[(1,)](torch.as_tensor(torch.ones(8), device=0), x)
        copy[(1,)](torch.tensor(2.0) * x, x)
        copy[(1,)](torch.ones(8, device="cuda" if torch.cuda.is_available() else "cpu"), x)
        with torch.device("cuda"):
            copy[(1,)](torch.ones(8), x)
        with pytest.raises(ValueError):
            copy[(1,)](host, x)
            raise ValueError
        for is_there in (lambda t: t.is_cuda, lambda t: t.is_npu, lambda t: t.device == x.device):
            made = torch.ones(8)
            copy[(1,)](made if is_there(made) else made.cuda(), x)
        for must_ask in (False, True):
            module = torch.nn.Linear(1, 1)
            module.register_buffer("made", torch.ones(8))
            if not (must_ask and module.weight.is_cuda):
                module.to("cuda")
            copy[(1,)](module.made, x)
        torch.set_default_device("cuda")
        copy[(1,)](torch.ones(8), x)
        torch.set_default_device(None)
        copy[(1,)](torch.ones(8), x)  # refused
        os.environ["TRITON_INTERPRET"] = "1"
        copy[(1,)](torch.ones(8), x)
        del os.environ["TRITON_INTERPRET"]
        torch.set_default_tensor_type(torch.cuda.FloatTensor)
        copy[(1,)](torch.ones(8), x)
    """
    report = check(script)
    lines = enumerate((tmp_path / "s.py").read_text().splitlines(), 1)
    refused = [one for one in report.findings if one.rule == "refused-launch"]
    assert {one.line for one in refused} == {at for at, line in lines if "# refused" in line}
    assert {one.message for one in refused} == {"'source' is a tensor on the CPU"}
    assert not report.notes


def test_what_a_gpu_cannot_launch(check):
    report = check("cannot_launch.py", ["cuda:100", "hip:gfx942"])
    rules = ["grid-limit", "tensor-memory-overflow", "thread-limit", "thread-limit"]
    assert graded(report) == [(rule, "error") for rule in rules]


@pytest.mark.parametrize(
    ("name", "rule", "line"),
    [
        ("libdevice_passes.py", "remapped-libdevice", 10),
        ("foreign_keyword.py", "refused-launch", 12),
        ("callable_constexpr.py", "refused-launch", 18),
    ],
)
def test_what_compiles_only_with_our_help_fails(check, name, rule, line):
    report = check(name)
    assert (graded(report), only(report, rule).line) == ([(rule, "error")], line)
    assert report.jobs[0].status == "ok"
    assert not report.passes()
    assert check(name, "cuda:90").passes()


def test_each_reason_for_which_the_jit_refuses_a_launch(check):
    script = """
        @triton.jit
        def copy(x):
            rows = tl.make_tensor_descriptor(x, [64, 64], [64, 1], [16, 64])
            rows.store([0, 0], rows.load([16, 0]))

        fill[(1,)](x, 64, maxnreg=None)
        fill[(1,)](x, 64, kpack=None, stream=0)
        fill[(1,)](x, 64, num_wraps=4)
        fill[(1, 1, 1, 5)](x, 64)
        copy[(1,)](x)
        triton.set_allocator(lambda size, *_: torch.empty(size, dtype=torch.int8, device="cuda"))
        copy[(1,)](x)
        fill[(64 / 2,)](x, 64)
    """
    findings = check(script, "cuda:90").findings
    errors = {finding.line: finding for finding in findings if finding.severity == "error"}
    assert {line: (error.rule, error.severity) for line, error in errors.items()} == {
        24: ("refused-launch", "error"),
        25: ("misspelt-keyword", "error"),
        27: ("refused-launch", "error"),
        30: ("script-stopped", "error"),
    }
    assert errors[24].message == "cuda:90 has no option 'kpack', and cuda:90 has no option 'stream'"
    assert "no allocator is set" in errors[27].message
    assert "TypeError: a grid is a tuple of one to three integers" in errors[30].message


def test_a_negative_grid_is_a_finding_and_not_bad_input(check):
    assert "negative axis" in only(check("fill[(-1,)](x, 64)", "cuda:90"), "grid-limit").message


def test_a_config_that_the_autotuner_skips_is_a_note(check):
    report = check("autotune_loser.py")
    assert ("ub-overflow", "note") in graded(report)
    assert [job.status for job in report.jobs] == ["ok", "failed"]
    assert report.passes()
    junit = render(report, "junit", color=False, width=100, verbose=False, fail_on="error")
    assert 'failures="0" errors="0" skipped="1"' in junit


CALLEE = """
    @triton.jit
    def caller(x, B: tl.constexpr):
        fill(x, B, 64)
"""
SUBCLASS = """
    class Own(triton.runtime.Autotuner):
        def run(self, *args, **kwargs):
            self.nargs = dict(zip(self.arg_names, args))
            for each in self.configs:
                self._bench(*args, config=each, **kwargs)

    own = Own(fill, fill.arg_names, [config(64), config(64, 64)], [], None, None)
"""


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("tuned(config(64, 64), config(64))[(1,)](x)", "note"),
        ("tuned(config(64), config(128))[(1,)](x, LIMIT=64)", "note"),
        (SUBCLASS + "    own[(1,)](x)", "note"),
        # No config is left.
        ("tuned(config(64, 64), config(128, 64))[(1,)](x)", "error"),
        ("tuned(config(64, 64))[(1,)](x)", "error"),
        # The same variant is also launched with no autotuner, or alone after pruning.
        (
            """
            tuned(config(64, 64), config(64))[(1,)](x)
            fill[(1,)](x, **config(64, 64).all_kwargs())
            """,
            "error",
        ),
        (
            """
            prune = {"early_config_prune": lambda configs, _, grid, **__: configs[: grid[0]]}
            kernel = tuned(config(64, 64), config(64), prune_configs_by=prune)
            kernel[(2,)](x)
            kernel[(1,)](x)
            """,
            "error",
        ),
        # Triton's autotuner does not catch these.
        ("tuned(config(64), config(100))[(1,)](x)", "error"),
        (CALLEE + "    tuned(config(64), config(128), kernel=caller)[(1,)](x)", "error"),
        ("tuned(config(64), config(128))[lambda meta: (1, meta['B'] * 1000)](x)", "error"),
    ],
)  # fmt: skip
def test_which_refusals_an_autotuner_survives(check, script, expected):
    report = check(script, "cuda:90")
    assert {severity for _, severity in graded(report)} == {expected}
    assert report.passes() == (expected == "note")


def test_a_capture_keeps_which_configs_compete(warm_cli, tmp_path):
    write(tmp_path / "s.py", FILL, "tuned(config(64, 64), config(64))[(1,)](x)")
    assert warm_cli("capture", "s.py", "-t", "cuda:90", "--out", "saved").status == 0
    (tmp_path / "s.py").unlink()
    assert tritonpipe.run(
        tmp_path / "saved/pipeline.yaml", cache_dir=tmp_path / "c", jobs=1
    ).passes()


def test_a_locked_atomic_is_no_masked_store(check):
    in_loop = check("atomic_loop.py")
    assert graded(in_loop) == [("locked-atomic", "warning")]
    assert only(in_loop, "locked-atomic").message.startswith("this whole loop runs under a lock")
    # Its spin lock never ends on Ascend, which is another fault.
    assert set(graded(check("cas_is_not_a_store.py"))) == {
        ("locked-atomic", "warning"),
        ("miscompiled", "error"),
    }


@pytest.mark.parametrize("target", [ASCEND, "cuda:90"])
def test_no_variable_turns_rules_off(check, target, monkeypatch):
    expected = found(check("store_mask.py", target).jobs[0])
    assert any(line > 7 for _, line in expected)
    variables = {"TRITON_DISABLE_LINE_INFO": "1", "USE_IR_LOC": "ttir", "TRITON_DEBUG": "1"}
    assert found(check("store_mask.py", target, env=variables).jobs[0]) == expected
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert found(check("store_mask.py", target).jobs[0]) == expected


def test_no_flag_of_a_stage_turns_rules_off(check, session, tmp_path):
    flags = {"mlir-print-debuginfo": False, "mlir-print-op-generic": False}
    path = write(tmp_path / "p.yaml", f"extends: ascend\nstages: {{hivm: {{with: {flags}}}}}")
    (job,) = session.run(tritonpipe.pipeline([VERDICTS / "store_mask.py"], extends=path)).jobs
    assert found(job) == found(check("store_mask.py").jobs[0])


def test_the_grid_of_a_kernel_that_starts_as_ir_is_checked(check, session, tmp_path):
    write(tmp_path / "k.ttir", check("store_mask.py").jobs[0].ir("ttir"))
    text = f"targets: {ASCEND}\nkernels: [{{source: k.ttir, grid: [100000]}}]"
    report = session.run(tritonpipe.load(write(tmp_path / "p.yaml", text)))
    assert "has 100000 programs" in only(report, "grid-limit").message


def test_options_from_the_decorator_and_the_environment_reach_the_compiler(check):
    report = check("jit_options.py")
    assert (report.jobs[0].config["multibuffer"], graded(report)) == (False, [])
    for value in "01":
        (job,) = check("debug_env.py", "cuda:90", env={"TRITON_DEBUG": value}).jobs
        assert ("__assertfail" in job.ir("ptx")) == (value == "1")
        assert "debug" not in job.config


def test_the_debug_knob_reaches_the_compiler(check):
    script = "fill[(1,)](x, 32); triton.knobs.runtime.debug = True; fill[(1,)](x, 64)"
    assert [job.config.get("debug") for job in check(script, "cuda:90").jobs] == [None, True]


def test_help_names_only_a_block_that_may_change(check):
    finding = only(check("stride_as_block.py"), "grid-limit")
    assert finding.help.startswith("raise B from 4096 to at least 8192")
    assert [related.location.line for related in finding.related] == [16]
    finding = only(check("whole_row_help.py"), "ub-overflow")
    assert finding.help.startswith("loop over the row")
    assert (finding.related[-1].message, finding.related[-1].location.line) == ("launched here", 15)


def test_the_stages_of_a_warp_specialized_loop_are_counted(check):
    finding = only(check("tma_stage_bytes.py", "cuda:100"), "shared-memory-overflow")
    assert "each stage of the pipelined loads takes 32784 bytes" in finding.details


def test_a_script_sees_the_chips_own_figures(check):
    gpu, npu = check("device_figures.py", ["cuda:103", "Ascend950PR_9589"]).jobs
    assert (gpu.config["SHARED"], npu.config["CORES"]) == (227 << 10, 64)


def test_a_limit_that_is_not_known_is_reported(check):
    report = check("fill[(1,)](x, 64)", ["cuda:107", "cuda:90"])
    assert [[finding.rule for finding in job.findings] for job in report.jobs] == [
        ["not-checked"],
        [],
    ]


def test_a_run_that_checked_nothing_fails(cli, tmp_path):
    done = cli("check", write(tmp_path / "s.py", "import triton"), "-t", "cuda:90")
    assert done.status == 1
    assert "nothing was checked" in done.stdout


def test_a_kernel_that_a_script_never_reached_is_not_called_unknown(cli, tmp_path):
    write(tmp_path / "s.py", "import triton\nopen('absent.json')")
    done = cli("check", "s.py", "-t", "cuda:90", "-k", "fill")
    assert done.status == 2
    assert "no kernel 'fill' had been launched when the script stopped here: File" in done.stderr
    assert "s.py:2" in done.stderr
