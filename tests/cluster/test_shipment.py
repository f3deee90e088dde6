"""What of a spec's folder reaches another machine, and what is said about the rest."""

import os
import shutil
import sys

import pytest

from seedwise.errors import SpecError, UsageError
from seedwise.orchestrator.provenance.data import Data
from seedwise.orchestrator.provenance.targets import resolve_targets
from seedwise.orchestrator.remote import request, shipment
from seedwise.orchestrator.spec.load import load
from tests.project import Project


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setattr(shipment, "MOST_BYTES", 50_000)
    monkeypatch.setattr(sys, "path", sys.path[:])
    monkeypatch.setenv("PYTHONPATH", "")
    (tmp_path / "sender").mkdir()
    return Project(tmp_path / "sender/specs")


def send(project, *, meanwhile=None):
    """Packs, makes this another machine, and gives the folder there and all that was said."""
    sweep, said = load(project.path), []
    targets, inputs = resolve_targets(sweep).values(), Data(sweep).inputs()
    packed, archive = shipment.pack(sweep, targets, inputs, said.append)
    project.folder.parent.rename(project.folder.parent.with_name("gone"))
    if meanwhile:
        meanwhile()
    return packed.unpack(lambda: archive)(sweep.folder), "".join(said)


def names(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def test_all_that_a_run_may_read_arrives_and_the_rest_is_named(project):
    project.spec(params={"key": ".named", "table": "../tables/a.csv"})
    unread = (".git/config", "venv/pyvenv.cfg", "seedwise-runs/x/journal.jsonl", "__pycache__/a")
    for name in ("conf/é b.yaml", "run.sh", ".named", ".env", "../tables/a.csv", "../b", *unread):
        project.write(name, name)
    project.write(".hydra/config.yaml", "")
    project.write(".gitignore", "conf/")
    project.write("videos/small", "1")
    project.write("videos/large", "1" * 60_000)
    (project.folder / "run.sh").chmod(0o755)
    (project.folder / "linked").symlink_to("../b")
    (project.folder / "conf/circle").symlink_to(".")
    (project.folder / "broken").symlink_to("nowhere")
    os.mkfifo(project.folder / "pipe")
    there, said = send(project)

    assert names(there) == {"sweep.yaml", "train.py", "conf/é b.yaml", "run.sh", ".named", "linked"}
    assert (there / "../tables/a.csv").read_text() == "../tables/a.csv"
    assert (there / "linked").read_text() == "../b"
    assert os.access(there / "run.sh", os.X_OK)
    assert said.endswith(": .env, .hydra, videos")


def test_a_machine_that_sees_the_very_folder_works_in_it(project):
    moved = project.folder.parent.with_name("gone")
    there, _ = send(project, meanwhile=lambda: moved.rename(project.folder.parent))
    assert there.samefile(project.folder)


def test_a_stale_copy_at_the_same_path_is_not_used(project):
    def leave_a_stale_copy():
        shutil.copytree(project.folder.parent.with_name("gone"), project.folder.parent)
        project.write("train.py", "stale")

    there, _ = send(project, meanwhile=leave_a_stale_copy)
    assert "class Train" in (there / "train.py").read_text()


def test_code_beside_the_folder_or_on_pythons_path_arrives_with_its_own_files(project):
    project.write("../src/model.py", "import own_library\ndef train(params, seed): ...")
    project.write("../src/defaults.yaml", "")
    project.write("../lib/own_library/__init__.py", "")
    project.write("../lib/own_library/words.txt", "")
    sys.path.append(str(project.folder.parent / "lib"))
    there, _ = send(project.spec(trainable="../src/model.py:train"))
    assert names(there / "../src") == {"model.py", "defaults.yaml"}
    assert names(there / "../lib") == {"own_library/__init__.py", "own_library/words.txt"}
    assert sys.path[0] == os.environ["PYTHONPATH"] == str(there.parent / "lib")


@pytest.mark.parametrize(("size", "error"), [(None, "it has no"), (9, "other files"), (60_000, "")])
def test_data_too_large_to_send_must_be_whole_on_the_machine(project, size, error):
    def own_copy():
        if size:
            project.write("big/rows", "1" * size)

    project.spec(params={"train_data": "big"}).write("big/rows", "1" * 60_000)
    if error:
        with pytest.raises(UsageError, match=f"{error}.*big.*s3://"):
            send(project, meanwhile=own_copy)
    else:
        assert (send(project, meanwhile=own_copy)[0] / "big/rows").stat().st_size == size


def test_a_home_folder_is_not_sent_whole(project, monkeypatch):
    monkeypatch.setenv("HOME", str(project.folder))
    project.write("ray_bootstrap_key.pem", "")
    there, said = send(project)
    assert names(there) == {"train.py"} and "only code and what the spec names" in said


def test_a_machine_with_other_builtins_is_refused(project, monkeypatch):
    project.spec(trainable="fuml", metric="val_accuracy", params={"data": "shapes"}, variants=None)
    with pytest.raises(UsageError, match="Install the same seedwise"):
        send(project, meanwhile=lambda: monkeypatch.setattr(shipment, "source_digest", str))


def test_a_submitted_spec_arrives_resolved_and_may_name_what_only_the_cluster_has(
    project, tmp_path, monkeypatch
):
    project.spec(trainable="only_there:train", watch=["/only/there"], store="/shared/runs")
    project.write("child.yaml", "extends: sweep.yaml\nparams: {limit: .inf}")
    sweep = load(project.folder / "child.yaml", overrides=["params.note='a \"b\" $c'"])
    request.write_request(tmp_path, sweep, Data(sweep, for_elsewhere=True), None, {}, print)
    shutil.rmtree(project.folder)
    monkeypatch.chdir(tmp_path)
    received = request.receive_request()
    there = load(received.spec, store=received.store)
    assert there.spec.same_as(sweep.spec) and there.store.address() == "/shared/runs/child"
    assert (there.folder / "train.py").exists()


def test_missing_relative_data_is_refused_before_it_is_submitted(project):
    with pytest.raises(SpecError, match="there is no rows"):
        Data(load(project.spec(watch=["rows.csv"]).path), for_elsewhere=True)
