"""`tritonpipe fix` on whole scripts."""

import json

import pytest
from support import write
from support.fixing import NPU, copied, fix, rules

FILL = """
    import triton
    import triton.language as tl

    @triton.jit
    def fill(out, n, BLOCK: tl.constexpr):  # 填充
        i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(out + i, 1.0, i < n)

    def run(n):
        fill[(triton.cdiv(n, 2048),)](triton.MockTensor(tl.float32), n, 2048)
"""


def test_clear_huge_gets_the_least_block_that_meets_the_grid_limit(session, tmp_path):
    path = copied("scripts/clear_huge.py", tmp_path)
    before = path.read_text()
    fix(session, path, NPU).write()
    assert path.read_text() == before.replace("BLOCK=2048", "BLOCK=32768")


def test_replace_huge_is_ported_and_tiled(session, tmp_path):
    path = copied("scripts/replace_huge.py", tmp_path)
    fixes = fix(session, path, NPU, migrate=True)
    fixes.write()
    assert rules(fixes.after.jobs).isdisjoint(
        {"grid-limit", "ub-overflow", "multi-buffer-disabled"}
    )
    text = path.read_text()
    assert "for sub_start in range(0, BLOCK, SUB_BLOCK):" in text
    assert "import torch\nimport torch_npu" in text
    assert "cuda" not in text
    assert "DEVICE" not in text


def test_diff_is_printed_then_written_then_empty(cli, tmp_path):
    path = write(tmp_path / "my kernels/é.py", FILL + "    run(1 << 30)\n")
    saved = b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n")
    path.write_bytes(saved)
    arguments = ("fix", "my kernels/é.py", "--target", NPU, "--jobs", 1)
    shown = cli(*arguments)
    assert (shown.status, path.read_bytes()) == (0, saved)
    assert "+    fill[(triton.cdiv(n, 32768),)]" in shown.stdout
    assert "programs 524288 32768 UB 8 KiB 128 KiB findings grid-limit none" in " ".join(
        shown.stdout.split()
    )
    assert cli(*arguments, "--write").stdout.endswith("Wrote 1 change to 1 file.\n")
    assert path.read_bytes() == saved.replace(b"2048", b"32768")
    assert cli(*arguments, "--write").stdout == "No changes.\n"


def test_json_tells_what_changed_and_what_is_left(warm_cli, tmp_path):
    scan = """
    @triton.jit
    def totals(x):
        i = tl.arange(0, 131072)
        tl.store(x + i, tl.cumsum(tl.load(x + i), 0))

    run(1 << 30)
    totals[(1,)](triton.MockTensor(tl.float32))
    """
    path = write(tmp_path / "ops.py", FILL + scan)
    arguments = ("fix", "ops.py", "--target", NPU, "--format", "json")
    done = warm_cli(*arguments)
    shown = json.loads(done.stdout)
    assert (done.status, shown["written"], shown["files"]) == (1, False, ["ops.py"])
    (change,) = shown["changes"]
    assert (change["kernel"], change["rules"], change["unsafe"]) == ("fill", ["grid-limit"], "")
    assert [change[side][0]["grid"] for side in ("before", "after")] == [[524288], [32768]]
    assert "+    fill[(triton.cdiv(n, 32768),)]" in shown["diff"]
    (left,) = (left for left in shown["remaining"] if left["severity"] == "error")
    assert (left["kernel"], left["consequence"]) == ("totals", "does not build")
    assert "cumsum" in left["reason"]
    assert "cumsum" in path.read_text("utf-8").splitlines()[left["obstacle"]["line"] - 1]

    assert json.loads(warm_cli(*arguments, "--write").stdout)["written"]
    again = json.loads(warm_cli(*arguments, "--write").stdout)
    assert (again["written"], again["changes"], again["diff"]) == (False, [], "")


def test_installed_kernel_gets_a_diff_but_is_not_written(cli, tmp_path):
    library = write(tmp_path / "site-packages/ops.py", FILL)
    before = library.read_text("utf-8")
    write(tmp_path / "use.py", "import ops\nops.run(1 << 30)\n")
    done = cli("fix", "use.py", "-t", NPU, "--write", env={"PYTHONPATH": str(library.parent)})
    assert (done.status, library.read_text("utf-8")) == (2, before)
    assert "32768" in done.stdout
    assert "this file is in an installed package" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        (["missing.py", "-t", NPU], "missing.py"),
        (["k.py"], "name a target"),
        (["k.py", "-t", "cuda:90", "--migrate"], "--migrate needs an Ascend target"),
        (["k.py", "-t", NPU, "--migrate"], "k.py:2"),
    ],
)
def test_bad_input_exits_with_2(cli, tmp_path, arguments, error):
    write(tmp_path / "k.py", "import triton\ndef broken(:\n")
    done = cli("fix", *arguments)
    assert done.status == 2
    assert error in done.stderr


def test_the_printed_diff_carries_no_ci_command(cli, tmp_path):
    path = write(
        tmp_path / "s.py", FILL + '    """\n    ::error::x\n    """; run(1 << 30)  # ##[error]y\n'
    )
    shown = cli("fix", "s.py", "--target", NPU, "--jobs", 1, "--write").stdout
    assert "\n : :error::x\n" in shown
    assert "## [error]y" in shown
    assert "do not use `patch`" in shown
    assert '::error::x\n"""; run(1 << 30)  # ##[error]y' in path.read_text()
