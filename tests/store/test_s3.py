"""What only a store on S3 has to cope with."""

import pickle
import random
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest

from seedwise.errors import SeedwiseError, StoreError, UsageError
from seedwise.orchestrator.store import bucket, open_store, s3_journal
from seedwise.orchestrator.store import s3 as s3_store
from seedwise.orchestrator.store.s3 import S3Store
from tests.project import wait_for
from tests.servers import s3  # noqa: F401


@pytest.fixture
def store(s3):
    return open_store(s3.new_bucket(), "sweep")


def move_to_another_machine(monkeypatch, tmp_path):
    monkeypatch.setenv("SEEDWISE_CACHE", str(tmp_path))


def test_a_live_writer_on_another_machine_is_not_replaced(store, monkeypatch, tmp_path):
    monkeypatch.setattr(s3_journal, "BEAT_SECONDS", 0.1)
    with store.writing() as append:
        move_to_another_machine(monkeypatch, tmp_path)
        assert store.has_writer()
        with pytest.raises(UsageError, match="already running"), store.writing():
            pass
        append(b"still mine\n")


def test_a_silent_writer_is_replaced_and_can_then_add_nothing(store, monkeypatch, tmp_path):
    monkeypatch.setattr(s3_journal, "BEAT_SECONDS", 1000)
    monkeypatch.setattr(s3_journal, "PART_BYTES", 4)
    with ExitStack() as stack:
        silent = stack.enter_context(store.writing())
        silent(b"first\n")
        move_to_another_machine(monkeypatch, tmp_path)
        monkeypatch.setattr(s3_journal, "BEAT_SECONDS", 1)
        monkeypatch.setattr(s3_journal, "LEASE_SECONDS", 1)
        with store.writing() as append:
            append(b"second\n")
            append(b"third\n")
            for _ in range(2):
                with pytest.raises(StoreError, match="taken over"):
                    silent(b"from the grave\n")
            stack.close()
            assert store.has_writer()
    assert store.read_journal()[0] == b"first\nsecond\nthird\n"


def test_errors_and_lost_replies_neither_lose_nor_double_a_line(store, s3, monkeypatch):
    monkeypatch.setattr(s3_journal, "PART_BYTES", 16)
    monkeypatch.setattr(s3_journal, "BEAT_SECONDS", 0.05)
    chance, lines = random.Random(0), [b"line %d\n" % n for n in range(25)]
    store.read_journal()
    with s3.failing(lambda _: chance.choice([None] * 6 + ["error", "lost reply"])):
        with store.writing() as append:
            for line in lines:
                append(line)
        assert store.read_journal()[0] == b"".join(lines)


def test_an_outage_is_waited_for_but_not_for_ever(store, s3, monkeypatch):
    monkeypatch.setattr(bucket, "FIRST_CONTACT_SECONDS", 0)
    with store.writing() as append:
        end = time.monotonic() + 0.5
        with s3.failing(lambda _: "error" if time.monotonic() < end else None):
            append(b"line\n")
    hasty = S3Store(store.root, store.sweep, patience=0.1)
    assert hasty.read_journal()[0] == b"line\n"
    with s3.failing(), pytest.raises(StoreError, match="Nothing stored is lost"):
        hasty.read_journal()


def test_a_poll_is_one_request_and_a_whole_read_few(store, s3, monkeypatch):
    monkeypatch.setattr(s3_journal, "BEAT_SECONDS", 1000)
    with store.writing() as append:
        for _ in range(60):
            append(b"x" * 2999 + b"\n")
    before = s3.requests
    _, position = store.read_journal()
    assert (position, s3.requests - before) == (180_000, 3)
    store.read_journal(position)
    assert s3.requests - before == 4


def test_a_server_that_ignores_conditions_is_refused(store, s3):
    s3.fault = lambda _: "unconditional"
    with pytest.raises(UsageError, match="ignores conditional writes"), store.writing():
        pass
    assert not list(store.keys(""))


def test_a_missing_part_is_named(store):
    with store.writing() as append:
        append(b"x" * 70_000 + b"\n")
        append(b"y\n")
    [part] = set(store.keys("journal/")) - {"journal/head"}
    store.delete(part)
    with pytest.raises(StoreError, match=f"{part} is missing"):
        store.read_journal()


def test_a_run_folder_is_stored_while_its_run_goes_on(store, monkeypatch):
    monkeypatch.setattr(s3_store, "SAVE_SECONDS", 0.02)
    monkeypatch.setattr(s3_store, "QUIET_SECONDS", 0.02)
    with store.run_folder("run") as folder:
        (folder / "last.ckpt").write_text("epoch 3")
        wait_for(lambda: list(store.keys("runs/")))
        with store.run_folder("run") as on_the_next_node:
            assert (on_the_next_node / "last.ckpt").read_text() == "epoch 3"


def test_a_log_is_stored_masked_while_its_run_goes_on_and_after_its_process_died(
    store, monkeypatch
):
    script = (
        "import os, pickle, sys\n"
        "with pickle.load(sys.stdin.buffer).log('run') as path:\n"
        "    path.write_text('last words: hunter2\\n'); os._exit(1)"
    )
    subprocess.run([sys.executable, "-c", script], input=pickle.dumps(store))
    monkeypatch.setattr(s3_store, "SAVE_SECONDS", 0.02)
    with store.log("run", ["hunter2"]) as path:
        assert store.get("logs/run.log") == b"last words: ***\n"
        with path.open("a") as file:
            file.write("again hunter2\nand hunt")
        wait_for(lambda: store.get("logs/run.log") == b"last words: ***\nagain ***\n")
    assert not list(path.parent.glob(f"{path.stem}.*"))


def test_a_large_value_goes_up_in_parts(store, monkeypatch):
    monkeypatch.setattr(bucket, "MULTIPART_BYTES", 2**20)
    data = random.Random(0).randbytes(9 * 2**20)
    store.put("big", data)
    assert store.get("big") == data


@pytest.mark.parametrize(
    ("root", "cure"),
    [
        ("s3://no-such-bucket/runs", "Create the bucket"),
        ("s3://AKIAEXAMPLE:hun/ter2@bucket/runs", "AWS_SECRET_ACCESS_KEY"),
        ("s3:///runs", "names no bucket"),
        ("gs://user:hunter2@bucket", "Name a folder or s3://"),
    ],
)
def test_a_bad_address_gets_a_cure_and_no_echo_of_a_secret(s3, root, cure):
    with pytest.raises(SeedwiseError, match=cure) as error:
        open_store(root, "sweep").read_journal()
    assert "ter2" not in str(error.value)


def test_a_server_that_never_answered_is_given_up_at_once(s3, monkeypatch):
    monkeypatch.setattr(bucket, "FIRST_CONTACT_SECONDS", 0.1)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(StoreError, match="AWS_ENDPOINT_URL"):
            open_store("s3://bucket", "sweep").read_journal()
