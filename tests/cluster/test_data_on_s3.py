"""Data at s3:// addresses, and features that nodes share through the store."""

from contextlib import nullcontext

import numpy as np
import pytest

import seedwise
from seedwise.errors import DataError, SpecError, UsageError
from seedwise.orchestrator.remote import features
from seedwise.orchestrator.store import open_store
from seedwise.orchestrator.store.bucket import Bucket, split
from seedwise.orchestrator.store.staging import find_remote
from seedwise.trainables.features import arrays
from seedwise.trainables.files import untracked
from tests.project import Project
from tests.servers import s3  # noqa: F401

READER = """
    from pathlib import Path
    def train(params, seed):
        assert params["out"].startswith("s3://")
        return float(Path(params["data_dir"], "a/rows").read_text())
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("SEEDWISE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("seedwise.orchestrator.sweep.run.following", lambda *_: nullcontext())
    return Project(tmp_path / "project")


@pytest.fixture
def bucket(s3):
    bucket = Bucket(split(s3.new_bucket())[0])
    for key, data in {"set/a/rows": b"1", "set/a/": b"", "set2/a/rows": b"9"}.items():
        bucket.put(key, data)
    bucket.uri = f"s3://{bucket.name}"
    return bucket


def downloads(s3):
    seen = []
    s3.fault = lambda request: seen.extend([1] * request["PATH_INFO"].endswith("/rows"))
    return seen


def test_data_is_copied_once_and_a_change_of_content_is_noticed(project, bucket, s3):
    params = {"data_dir": f"{bucket.uri}/set/", "out": f"{bucket.uri}/set2"}
    project.train(READER, params=params, seeds=3)
    seen = downloads(s3)
    seedwise.check(project.path)
    assert not seen
    assert (project.run().variants[0].mean, len(seen)) == (1, 1)

    bucket.put("set/a/rows", b"1")
    bucket.put("set2/a/rows", b"written by the runs")
    assert seedwise.check(project.path).changed == []
    bucket.put("set/a/rows", b"2")
    with pytest.raises(UsageError, match=f"{bucket.uri}/set/.* changed"):
        project.run()
    assert project.run(on_change="fresh").variants[0].mean == 2


def test_a_command_gets_the_path_of_one_object(project, bucket):
    script = "import json, sys; print(json.dumps({'score': int(open(sys.argv[1][7:]).read())}))"
    project.write("main.py", script)
    command = ["python", "main.py", f"--data={bucket.uri}/set2/a/rows", "{seed}"]
    project.spec(trainable=None, variants=None, command=command, seeds=1, steps=1)
    assert project.run().variants[0].mean == 9


def test_an_address_with_nothing_there_is_refused_with_its_line(project, bucket):
    project.train(READER, params={"data_dir": f"{bucket.uri}/se"})
    with pytest.raises(SpecError, match=r"yaml:\d+: params.data_dir: there is nothing at"):
        project.run()


def test_a_node_that_comes_after_a_change_does_not_train_on_it(project, bucket):
    data = find_remote(f"{bucket.uri}/set")
    bucket.put("set/new", b"")
    with pytest.raises(DataError, match="changed while the sweep ran"):
        data.local()


def test_a_key_cannot_leave_the_folder(bucket):
    bucket.put("set/../../escape", b"")
    with pytest.raises(DataError, match="cannot be a file in a folder"):
        find_remote(f"{bucket.uri}/set")


def test_one_node_computes_features_and_the_others_fetch_them(tmp_path, monkeypatch):
    monkeypatch.setattr(features, "PIECE_BYTES", 100)
    store, computed = open_store(str(tmp_path / "store"), "common"), []
    expected = np.random.default_rng(0).random((40, 3))

    def on(node):
        def compute(rows):
            computed.append(node)
            return {"vectors": expected[rows]}

        monkeypatch.setenv("SEEDWISE_CACHE", str(tmp_path / node))
        monkeypatch.setattr(arrays, "sharing", features.SharedFeatures(store))
        found = arrays.cached_arrays("key", 40, compute, untracked, "", batch_size=40)
        assert np.array_equal(found["vectors"], expected)

    on("first"), on("second"), on("second")
    assert computed == ["first"]
    store.delete("features/key/vectors.3")
    on("third"), on("fourth")
    assert computed == ["first", "third"]
