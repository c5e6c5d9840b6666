"""The store, its records and memos, and pruning."""

import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tritonpipe.model.digest import digest
from tritonpipe.model.errors import TritonpipeError
from tritonpipe.store import upkeep
from tritonpipe.store.memo import Dependencies, recall, remember
from tritonpipe.store.records import Records
from tritonpipe.store.store import Store
from tritonpipe.worker.rpc.messages import Answer, File, Observed

INGREDIENTS = {"class:the stage": "1"}
BASE = digest(INGREDIENTS)


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "cache")


def add(store, facts, content=b"ir", **fields):
    answer = Answer(files={"ir": File(".ttir", content)}, **{"facts_read": tuple(facts)} | fields)
    return Records(store).add("kind", INGREDIENTS, facts, answer)


def find(store, **facts):
    return Records(store).find("kind", BASE, facts)


def overwrite(path, content):
    os.chmod(path, 0o644)
    Path(path).write_bytes(content)


@given(st.binary(min_size=1), st.data())
def test_a_file_comes_back_whole_or_not_at_all(tmp_path_factory, content, data):
    store = Store(tmp_path_factory.getbasetemp())
    blob = store.put(File(".bin", content))
    assert store.get(blob) == File(".bin", content)
    overwrite(store.path(blob), content[: data.draw(st.integers(0, len(content) - 1))])
    assert store.get(blob) is None


def test_an_entry_that_is_damaged_or_of_another_shape_is_absent(store):
    store.save("memos", "key", {"a": 1})
    assert store.load("memos", "key", dict[str, int]) == {"a": 1}
    assert store.load("memos", "key", list[int]) is None
    (path,) = store.folder.glob("memos/*/*")
    overwrite(path, path.read_bytes()[:-1] + b"\x02")
    assert store.load("memos", "key", dict[str, int]) is None
    path.unlink()
    path.mkdir()
    assert store.load("memos", "key", dict[str, int]) is None


def test_a_cache_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(TritonpipeError, match="cannot write to the cache folder"):
        Store(tmp_path / "file").put(File(".ttir", b""))


def test_a_record_is_found_by_the_facts_that_it_read(store):
    one, other = add(store, {"warps": 4}), add(store, {"warps": 8, "stages": None}, b"other")
    assert find(store, warps=4, unread=1) == one
    assert find(store, warps=8, stages=None) == other
    assert find(store, warps=8) is None
    assert find(store, warps=4.0) is None


def test_a_record_is_gone_with_any_of_its_files(store):
    os.remove(store.path(add(store, {}).files["ir"]))
    assert find(store) is None


def test_an_answer_that_may_not_repeat_is_not_kept(store):
    assert store.get(add(store, {}, repeatable=False).files["ir"])
    assert find(store) is None


def test_a_record_holds_while_what_it_looked_at_does(store, tmp_path):
    record = add(store, {}, observed=Observed(files=(str(tmp_path / "limits.json"),)))
    assert find(store) == record
    (tmp_path / "limits.json").touch()
    assert find(store) is None


@pytest.mark.parametrize("change", ["file", "folder", "variable"])
def test_a_memo_holds_while_its_dependencies_do(store, tmp_path, monkeypatch, change):
    (file := tmp_path / "read.txt").touch()
    (folder := tmp_path / "listed").mkdir()
    observed = Observed((str(file),), (str(folder),), ("A_VARIABLE",))
    remember(store, "key", [1], Dependencies.of(observed))
    assert recall(store, "key", list[int]) == [1]
    {
        "file": lambda: file.write_text("new"),
        "folder": (folder / "new").touch,
        "variable": lambda: monkeypatch.setenv("A_VARIABLE", ""),
    }[change]()
    assert recall(store, "key", list[int]) is None


def test_pruning_takes_the_least_recently_used_first(store):
    for warps in (1, 2, 3):
        add(store, {"warps": warps}, bytes([warps]) * 100_000)
    for path in store.folder.glob("*/*/*"):
        os.utime(path, (1_700_000_000, 1_700_000_000))
    assert find(store, warps=2)
    upkeep.prune(store, max_bytes=150_000)
    assert [warps for warps in (1, 2, 3) if find(store, warps=warps)] == [2]
    assert upkeep.usage(store).bytes <= 150_000
