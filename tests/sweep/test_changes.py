"""Old and new results never mix silently."""

import shutil

import pytest

import seedwise
from seedwise.errors import UsageError
from tests.project import Project

SOURCE = """
    import time
    from pathlib import Path
    from helper import OFFSET
    def train(params, seed):
        with open("steps.log", "a") as file:
            print(seed, file=file)
        value = float((Path(params["data"]) / "train.txt").read_text())
        return {"score": value + OFFSET + seed, "took": time.time(), "loss": OFFSET}
"""


@pytest.fixture
def finished(project):
    project.write("helper.py", "OFFSET = 0\n")
    project.write("data/train.txt", "10")
    project.train(SOURCE, params={"data": "data"}).run()
    return project


@pytest.mark.parametrize(
    ("file", "text", "named"),
    [
        ("helper.py", "OFFSET = 1\n", "helper.py"),
        ("data/train.txt", "11", "data/train.txt"),
        ("data/more.txt", "", "the list of files in data/"),
    ],
)
def test_a_change_is_named_and_stops_the_sweep(finished, file, text, named):
    journal = finished.journal.read_bytes()
    finished.write(file, text)
    with pytest.raises(UsageError, match=rf"(?s)^{named} changed.*--fresh.*--keep.*--verify"):
        finished.run()
    assert finished.journal.read_bytes() == journal
    assert seedwise.check(finished.path).changed


def test_touching_a_file_or_editing_an_unrelated_one_is_no_change(finished):
    finished.write("data/train.txt", "10")
    finished.write("train.py", "# not imported")
    (finished.folder / "helper.py").write_bytes(b"OFFSET = 0\r\n")
    finished.run()
    assert finished.steps().total() == 3


def test_keep_lets_old_results_count_and_is_recorded(finished):
    finished.write("helper.py", "OFFSET = 100\n")
    results = finished.run(on_change="keep", overrides=["seeds=4"])
    assert results.variants[0].scores == {0: 10, 1: 11, 2: 12, 3: 113}
    assert finished.history.starts[-1].kept == ("helper.py",)
    finished.run()


def test_fresh_starts_anew_and_sets_the_old_results_aside(finished):
    journal = finished.journal.read_bytes()
    finished.write("helper.py", "OFFSET = 100\n")
    assert finished.run(on_change="fresh").variants[0].mean == 111
    (old,) = finished.folder.glob("seedwise-runs/sweep.old-*/journal.jsonl")
    assert old.read_bytes() == journal


def test_verify_keeps_results_only_if_a_replay_is_equal(finished):
    finished.write("helper.py", "OFFSET = 1\n")
    with pytest.raises(UsageError, match=r"score was 12\.0 and is now 13\.0"):
        finished.run(on_change="verify")
    finished.write("helper.py", "OFFSET = 0  # the same\n")
    assert finished.run(on_change="verify").steps_trained == 3
    finished.run()


def test_a_sweep_moves_with_its_folder_and_its_data(project, tmp_path):
    project.write("helper.py", "OFFSET = 0\n")
    project.write("data/train.txt", "10")
    project.train(SOURCE, params={"data": str(project.folder / "data")}).run()
    assert str(tmp_path) not in project.journal.read_text()
    moved = Project(tmp_path / "elsewhere")
    shutil.copytree(project.folder, moved.folder, dirs_exist_ok=True)
    shutil.rmtree(project.folder)
    moved.train(SOURCE, params={"data": str(moved.folder / "data")}).run()
    assert moved.steps().total() == 3
    moved.write("other/data/train.txt", "20")
    with pytest.raises(UsageError, match=r"data/train\.txt changed"):
        moved.run(overrides={"params.data": moved.folder / "other/data"})


def test_two_folders_of_one_name_are_two_data_sets(project):
    project.write("helper.py", "OFFSET = 0\n")
    for name, value in (("a", "10"), ("b", "20")):
        project.write(f"{name}/data/train.txt", value)
    variants = {name: {"data": str(project.folder / name / "data")} for name in "ab"}
    assert [v.mean for v in project.train(SOURCE, variants=variants).run().variants] == [11, 21]


@pytest.mark.parametrize("absolute", [False, True])
@pytest.mark.parametrize("exists", [False, True])
def test_paths_that_runs_write_to_are_not_taken_for_data(project, exists, absolute):
    source = """
        import os
        def train(params, seed):
            os.makedirs(params["out"], exist_ok=True)
            for path in (params["log"], f"{params['out']}/{seed}.txt"):
                with open(path, "a") as file:
                    print(seed, file=file)
            return seed
    """
    if exists:
        project.write("calls.txt", "")
        project.write("out/old.txt", "")
    start = f"{project.folder}/" if absolute else ""
    for seeds in (2, 3, 4):
        project.train(
            source, params={"out": f"{start}out", "log": f"{start}calls.txt"}, seeds=seeds
        )
        project.run()
    assert (project.folder / "calls.txt").read_text().split() == list("0123")


def test_watch_covers_files_that_no_parameter_names(project):
    project.write("labels.csv", "1")
    project.spec(watch=["labels.csv"]).run()
    project.write("labels.csv", "2")
    with pytest.raises(UsageError, match=r"labels\.csv changed"):
        project.run()


def test_a_module_that_a_callable_imports_late_is_watched(project, monkeypatch):
    def train(params, seed):
        import late_helper

        return late_helper.VALUE

    monkeypatch.chdir(project.folder)
    monkeypatch.syspath_prepend(project.folder)
    spec = {"trainable": train, "metric": "score", "goal": "maximize"}
    project.write("late_helper.py", "VALUE = 1")
    seedwise.run(spec, debug=True)
    project.write("late_helper.py", "VALUE = 22")
    with pytest.raises(UsageError, match=r"late_helper\.py changed"):
        seedwise.run(spec, debug=True)
