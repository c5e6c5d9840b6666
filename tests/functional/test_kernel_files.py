"""Modules that are imported for their functions."""

import os

import pytest
from support import write
from support.loading import FILL, load_source

from tritonpipe.model.errors import InputError
from tritonpipe.model.location import Location
from tritonpipe.toolchains import process

USES_SCALE = """
    @triton.jit
    def scaled(out):
        tl.store(out, SCALE)
"""


def lifted(path, function="fill", **settings):
    loaded = load_source(path, function=function, signature={"out": "*fp32"}, **settings)
    return loaded.kernels[0].bundle


def scale_in(path, **settings):
    return lifted(path, "scaled", **settings).definitions["scaled"]["names"]["SCALE"]["constexpr"]


def test_an_unchanged_file_starts_no_process(tmp_path, monkeypatch):
    path = write(tmp_path / "k.py", FILL)
    first = lifted(path)
    (tmp_path / "report.json").touch()
    monkeypatch.delattr(process, "Worker")
    assert lifted(path) == first


def test_only_the_kernels_lines_count(tmp_path):
    path = write(tmp_path / "k.py", FILL)
    first = lifted(path)
    assert lifted(write(path, FILL, "UNUSED = 1  # new\n")) == first
    assert lifted(write(path, "# new\n", FILL)).line == first.line + 1


def test_nothing_that_the_module_read_goes_stale(tmp_path, monkeypatch):
    module = """
        import glob, os, pathlib, settings
        here = pathlib.Path(__file__).parent
        try:
            from optional import EXTRA
        except ImportError:
            EXTRA = 0
        SCALE = tl.constexpr((
            settings.VALUE, (here / "data.txt").read_text(), os.getenv("SCALE"), EXTRA,
            (here / "flag").exists(), len(glob.glob(f"{here}/configs/*")),
        ))
    """
    path = write(tmp_path / "k.py", FILL, module, USES_SCALE)
    settings = write(tmp_path / "settings.py", "VALUE = 1")
    write(tmp_path / "data.txt", "a")
    (tmp_path / "configs").mkdir()
    expected = [1, "a", None, 0, False, 0]
    assert scale_in(path) == expected

    def same_size_and_time():
        before = settings.stat()
        write(settings, "VALUE = 2")
        os.utime(settings, ns=(before.st_atime_ns, before.st_mtime_ns))

    edits = [
        (same_size_and_time, 2),
        (lambda: write(tmp_path / "data.txt", "b"), "b"),
        (lambda: monkeypatch.setenv("SCALE", "x"), "x"),
        (lambda: write(tmp_path / "optional.py", "EXTRA = 5"), 5),
        ((tmp_path / "flag").touch, True),
        ((tmp_path / "configs/new").touch, 1),
    ]
    for position, (edit, value) in enumerate(edits):
        edit()
        expected[position] = value
        assert scale_in(path) == expected
    assert not list(tmp_path.rglob("__pycache__"))


def test_an_overlay_stands_in_for_an_imported_file(tmp_path):
    parts = write(tmp_path / "parts.py", FILL, "SCALE = tl.constexpr(1)", USES_SCALE)
    path = write(tmp_path / "k.py", "from parts import scaled")
    text = "\n" + parts.read_text().replace("(out, SCALE)", "(out + 1, SCALE)")
    bundle = lifted(path, "scaled", overlay={str(parts): text})
    assert (bundle.file, bundle.line) == (str(parts), 13)
    assert "out + 1" in bundle.definitions["scaled"]["source"]


def test_a_file_in_a_package_as_people_save_it(tmp_path):
    package = tmp_path / "mes noyaux é" / "package"
    write(package / "__init__.py")
    write(package / "math.py", "import math\nVALUE = math.floor(4.5)")
    path = write(package / "k.py", FILL, "from .math import VALUE\nSCALE = tl.constexpr(VALUE)")
    text = path.read_text() + "\n@triton.jit\ndef scaled(out):\n\ttl.store(out, SCALE)  # 大小"
    path.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert scale_in(path) == 4


@pytest.mark.parametrize(
    ("target", "imports"),
    [
        ("cuda:90", "from triton.language.extra.ascend import libdevice"),
        ("Ascend910B3", "from triton.tools.tensor_descriptor import TensorDescriptor"),
        ("cuda:90", "import torch_npu.utils"),
    ],
)
def test_a_file_written_for_the_other_triton_loads(tmp_path, target, imports):
    assert lifted(write(tmp_path / "k.py", FILL, imports), target=target).name == "fill"


def test_work_at_import_is_harmless_and_the_main_block_is_left_out(tmp_path, capfd):
    module = """
        print("loading")
        properties = triton.runtime.driver.active.utils.get_device_properties(0)
        SCALE = tl.constexpr(properties["num_vectorcore"])
        fill[(1,)](pointer, 1, 1)
        if __name__ == "__main__":
            raise SystemExit(1)
    """
    path = write(tmp_path / "k.py", FILL, module, USES_SCALE)
    assert scale_in(path, target="Ascend910B3") == 40
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1 / 0", "ZeroDivisionError: division by zero"),
        ("def broken(:", "SyntaxError"),
        ("import not_installed", "No module named 'not_installed'"),
        ("raise SystemExit(3)", r"it called exit\(3\)"),
        ("import os; os.abort()", "crashed with SIGABRT"),
    ],
)
def test_a_module_that_fails_is_an_error_at_its_line(tmp_path, line, cause):
    path = write(tmp_path / "k.py", FILL, line)
    with pytest.raises(InputError, match=cause) as caught:
        lifted(path)
    assert (caught.value.location.file, caught.value.location.line) == (str(path), 10)


def test_a_module_that_hangs_is_an_error_at_its_line(tmp_path):
    path = write(tmp_path / "k.py", FILL, "import time; time.sleep(600)")
    with pytest.raises(InputError, match="timed out after 3 s") as caught:
        lifted(path, seconds=3)
    assert caught.value.location == Location(str(path), 10)


def test_an_unknown_function_gets_a_suggestion(tmp_path):
    place = Location("pipeline.yaml", 7)
    with pytest.raises(InputError, match="did you mean 'fill'") as caught:
        lifted(write(tmp_path / "k.py", FILL), "fil", keys={"function": place})
    assert caught.value.location == place
