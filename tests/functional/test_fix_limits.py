"""Block sizes, options, sub-blocks and configs that meet a chip's limits."""

import pytest
from support import write
from support.fixing import NPU, copied, fix, rules


@pytest.fixture(scope="module")
def script(session, tmp_path_factory):
    """The script of launches once it is fixed, and its fixes."""
    path = copied("fix/launches.py", tmp_path_factory.mktemp("launches"))
    fixes = fix(session, path, NPU)
    fixes.write()
    return path, fixes


def test_autotuner_loses_the_config_that_cannot_compile(script):
    path, fixes = script
    assert fixes.changes[0].summary == "drop 1 of 3 configs, which fail in every job: BLOCK=131072"
    assert '{"BLOCK": 4096}),\n    ],' in path.read_text()


def test_block_that_is_a_whole_row_is_split(script):
    path, fixes = script
    (change,) = (change for change in fixes.changes if change.kernel == "scale_rows")
    assert (rules(change.before), rules(change.after)) == ({"ub-overflow"}, set())
    assert "triton.next_power_of_2(50000))" in path.read_text()


def test_launch_that_was_merged_into_another_is_fixed_too(script):
    assert [result.job.grid for result in script[1].after.jobs if result.name == "fill"] == [
        (32768,)
    ]


@pytest.mark.parametrize("kernel", ["softmax", "row_sums", "block_sums"])
def test_block_that_is_reduced_is_gone_through_in_passes(script, kernel):
    (change,) = (change for change in script[1].changes if change.kernel == kernel)
    assert "over sub-blocks of" in change.summary
    assert (change.unsafe, rules(change.after) - {"grid-occupancy"}) == ("", set())


def test_grid_whose_block_is_scanned_becomes_a_loop(script):
    (change,) = (change for change in script[1].changes if change.kernel == "running_total")
    assert [result.job.grid for result in change.after] == [(40,)]


def test_second_fix_changes_nothing(session, script):
    assert fix(session, script[0], NPU).diff == ""


def test_helper_is_tiled_but_a_kernel_with_sub_blocks_is_only_resized(session, tmp_path):
    pipeline = copied("fix/tiled.yaml", tmp_path)
    kernels = ("all_in_helper", "own_sub_blocks")
    fixes = fix(session, pipeline, kernels=kernels)
    assert [result.config["BLOCK"] for result in fixes.after.jobs] == [32768] * 2
    assert not any(finding.reaches("warning") for finding in fixes.after.findings)
    assert ["sub-blocks" in change.summary for change in fixes.changes] == [True, False]


def test_shared_memory_and_spills_are_fixed_in_the_pipeline(session, tmp_path):
    pipeline = copied("fix/gpu.yaml", tmp_path)
    before = pipeline.read_text()
    fixes = fix(session, pipeline)
    fixes.write()
    assert [change.rules for change in fixes.changes] == [
        ("shared-memory-overflow",),
        ("register-spill",),
    ]
    assert pipeline.read_text() == (
        before.replace("BM: 64", "BM: 32")
        .replace("[16, 16]", "[32, 16]")
        .replace("num_warps: 2", "num_warps: 4")
    )


ENTRIES = """
    version: 1
    targets: [Ascend910B3]
    kernels:
      - &small
        source: launches.py
        function: fill
        name: small
        signature: {out: "*fp32:16", n: "i32:16"}
        args: {n: 4096}
        grid: ["cdiv(n, BLOCK)"]
        constexprs: {BLOCK: 2048}
      - source: launches.py
        function: fill
        signature: {out: "*fp32:16", n: "i32:16"}
        args: {n: 1048576}
        grid: ["cdiv(n, BLOCK)"]
        matrix:
          BLOCK:
            - 1000
            - 1024
            - 131072
      - source: launches.py
        function: fill
        name: huge
        signature: {out: "*fp32:16", n: "i32:16"}
        args: {n: 1073741824}
        constexprs: {"BLOCK": 2048}  # 块
        grid:
          - (n + 2047) // 2048
      - {<<: *small, name: inherited, args: {n: 1073741824}}
"""


def test_matrices_grids_and_merged_entries_are_edited_in_place(session, tmp_path):
    copied("fix/launches.py", tmp_path)
    pipeline = write(tmp_path / "entries.yaml", ENTRIES)
    fix(session, pipeline).write()
    text = pipeline.read_text("utf-8")
    assert "constexprs: {BLOCK: 2048}\n" in text
    assert "{<<: *small, constexprs: {BLOCK: 32768}, name: inherited," in text
    assert "BLOCK: [1000, 1024]\n" in text
    assert '{"BLOCK": 32768}  # 块\n    grid:\n      - (n + BLOCK - 1) // BLOCK\n' in text
