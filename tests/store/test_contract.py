"""What every store promises."""

import pickle
import subprocess
import sys

import pytest

from seedwise.errors import UsageError
from seedwise.orchestrator.store import open_store
from seedwise.orchestrator.store.base import log_key
from tests.servers import s3  # noqa: F401


@pytest.fixture(params=["folder", "s3"])
def root(request, tmp_path):
    if request.param == "folder":
        return str(tmp_path / "runs")
    return request.getfixturevalue("s3").new_bucket() + "/some/prefix"


@pytest.fixture
def store(root):
    return open_store(root, "a sweep+é")


def test_a_new_store_is_empty(store):
    assert store.read_journal() == (b"", 0)
    assert (store.get("x"), list(store.keys("x/")), store.sweeps()) == (None, [], [])
    assert not store.has_writer()


def test_a_reader_gets_each_line_once_from_any_position(store):
    lines = [f"{n}{'é' * size}\n".encode() for n, size in enumerate([1, 40_000, 3, 100_000, 0, 9])]
    reader, position = pickle.loads(pickle.dumps(store)), 0
    for half in (lines[:3], lines[3:]):
        with store.writing() as append:
            for line in half:
                append(line)
                data, position = reader.read_journal(position)
                assert data == line
                assert reader.read_journal(position) == (b"", position)
    for n in range(len(lines)):
        assert reader.read_journal(len(b"".join(lines[:n]))) == (b"".join(lines[n:]), position)


def test_a_second_writer_is_refused_while_the_first_lives(store):
    other = open_store(store.root, store.sweep)
    with store.writing() as append:
        assert other.has_writer()
        with pytest.raises(UsageError, match="already running"), other.writing():
            pass
        append(b"first\n")
    assert not other.has_writer()
    with other.writing() as append:
        append(b"second\n")
    assert store.read_journal()[0] == b"first\nsecond\n"


def test_a_killed_writer_needs_no_unlocking(store):
    script = (
        "import os, pickle, sys\n"
        "with pickle.load(sys.stdin.buffer).writing() as append:\n"
        "    append(b'before\\n'); os.kill(os.getpid(), 9)"
    )
    killed = subprocess.run([sys.executable, "-c", script], input=pickle.dumps(store))
    assert killed.returncode == -9
    assert not store.has_writer()
    with store.writing() as append:
        append(b"after\n")
    assert store.read_journal()[0] == b"before\nafter\n"


def test_keys_are_put_listed_and_deleted(store):
    for key in ("a/1", "a/b/2", "ab/3"):
        store.put(key, b"old")
    store.put("a/1", b"")
    assert sorted(store.keys("a/")) == ["a/1", "a/b/2"]
    assert (store.get("a/1"), store.get("a/b/2")) == (b"", b"old")
    store.delete("a/1")
    store.delete("a/1")
    assert store.get("a/1") is None
    assert open_store(store.root, "other").get("ab/3") is None


def test_a_log_grows_over_segments_also_when_one_raises(store):
    with store.log("run") as path, path.open("a") as file:
        file.write("one\n")
    with pytest.raises(KeyError), store.log("run") as path, path.open("a") as file:
        file.write("two\n")
        raise KeyError
    assert store.get(log_key("run")) == b"one\ntwo\n"


def test_a_run_folder_comes_back_as_it_was_left(store):
    with store.run_folder("run") as folder:
        assert not list(folder.iterdir())
        (folder / "sub").mkdir()
        (folder / "sub/kept").write_text("kept")
        (folder / "gone").write_text("gone")
        (folder / "last").symlink_to("sub/kept")
        written = (folder / "sub/kept").stat().st_mtime
    with store.run_folder("run") as folder:
        (folder / "gone").unlink()
    with store.run_folder("run") as folder:
        assert sorted(path.name for path in folder.rglob("*")) == ["kept", "last", "sub"]
        assert (folder / "last").read_text() == "kept"
        # Scripts find their newest checkpoint by its time.
        assert (folder / "sub/kept").stat().st_mtime == pytest.approx(written, abs=1e-3)


def test_a_sweep_that_is_set_aside_keeps_everything_and_leaves_nothing(store):
    journal = b"x" * 200_000 + b"\nlast\n"
    store.put("checkpoints/one", b"1")
    with store.writing() as append:
        append(journal[:-5])
        append(journal[-5:])
    with store.writing():
        store.set_aside("old")
    old = open_store(store.root, "old")
    assert (old.read_journal()[0], old.get("checkpoints/one")) == (journal, b"1")
    assert not old.has_writer()
    assert (store.read_journal(), store.get("checkpoints/one")) == ((b"", 0), None)
    with store.writing() as append:
        append(b"new\n")
    assert store.read_journal()[0] == b"new\n"
    assert store.sweeps() == [store.sweep, "old"]


def test_the_local_folder_exists_and_belongs_to_the_root(store):
    with store.writing():
        assert store.local_folder().is_dir()
    assert open_store(store.root, "other").local_folder() == store.local_folder()
