"""Sweeps from Python: dicts, plain callables, a notebook, and looking into the results."""

import functools
import json
import sys

import optuna
import pytest
from jupyter_client.manager import KernelManager

import seedwise
from seedwise.errors import UsageError
from seedwise.orchestrator.provenance.functions import function_code
from tests.own_code.scripts import NO_MLFLOW_WRITER

CELLS = """
import numpy as np, seedwise
data = np.arange(4)

class Model:
    def score(self, x):
        return data.sum() - (x - 0.3) ** 2

def train(params, seed):
    return Model().score(params["x"]) + np.random.normal(0, 0.001)

spec = {"trainable": train, "metric": "score", "goal": "maximize", "budget": {"runs": 4},
        "variants": {"far": {"x": 2}, "tuned": {"x": {"uniform": (0, 1)}}}}
---
frame = seedwise.run(spec).to_frame()
assert list(frame["mean"].round()) == [3, 6], frame
assert seedwise.results(spec).comparisons[0].verdict == "better"
---
def train(params, seed):
    return Model().score(params["x"]) + np.random.normal(0, 0.001)

count = len(seedwise.runs(spec))
seedwise.run(spec | {"trainable": train, "seeds": 6}, debug=True)
assert len(seedwise.runs(spec)) == count + 2
---
data = np.arange(5)
try:
    seedwise.run(spec)
except seedwise.errors.UsageError as error:
    print("refused:", error)
"""


def test_a_notebook_runs_on_ray_and_notices_a_changed_cell(tmp_path):
    manager, printed = KernelManager(transport="ipc", ip=str(tmp_path / "k")), []
    manager.kernel_spec.argv = [sys.executable, "-m", "ipykernel", "-f", "{connection_file}"]
    manager.start_kernel(cwd=tmp_path)
    client = manager.client()
    try:
        client.start_channels()
        client.wait_for_ready(200)
        for cell in [NO_MLFLOW_WRITER, *CELLS.split("---")]:
            reply = client.execute_interactive(cell, output_hook=printed.append, timeout=400)
            assert reply["content"]["status"] == "ok", "\n".join(reply["content"]["traceback"])
    finally:
        client.stop_channels()
        manager.shutdown_kernel()
    text = "".join(message["content"].get("text", "") for message in printed)
    assert "refused: <train> changed since" in text


def described(source, tmp_path):
    exec(source, scope := {"__name__": "cells", "functools": functools})
    return function_code(scope["train"], tmp_path)[0]


@pytest.mark.parametrize(
    "source",
    [
        "def train(p, s): return 1",
        "def helper(): return 1\ndef train(p, s): return helper()",
        "SIZE = 1\ntrain = lambda p, s: SIZE",
        "def make(n): return lambda p, s: n\ntrain = make(1)",
        "def train(p, s, *, n=1): return n",
        "train = functools.partial(lambda p, s, n: n, n=1)",
        "class train:\n    @property\n    def n(self): return 1",
        "@functools.cache\ndef load(): return 1\ndef train(p, s): return load()",
        "CONFIG = {'n': [1]}\ndef train(p, s): return CONFIG['n'][0]",
        "class C:\n    def __call__(self, p, s): return self.n\ntrain = C()\ntrain.n = 1",
        "import torch\nx = torch.tensor([1.0])\ndef train(p, s): return x",
    ],
)
def test_a_callable_is_known_by_all_that_it_uses(source, tmp_path):
    first = described(source, tmp_path)
    assert described("\n\n" + source, tmp_path) == first
    assert described(source.replace("1", "2"), tmp_path) != first


def test_notes_that_runs_keep_in_a_list_are_no_change(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    calls, counts = [], {"runs": 0}

    def train(params, seed):
        calls.append(seed)
        counts["runs"] += 1
        return seed

    for seeds in (2, 3):
        spec = {"trainable": train, "metric": "m", "goal": "maximize", "seeds": seeds}
        seedwise.run(spec, debug=True, quiet=True)
    assert calls == [0, 1, 2]


def test_the_study_has_the_search_in_the_spec_s_own_values(project):
    space = {"x": {"loguniform": [0.01, 1]}, "shape": {"choice": [[1], [2]]}, "n": {"int": [1, 3]}}
    space["flag"] = {"choice": [1, True], "when": {"n": [2]}}
    project.spec(variants={"plain": {}, "tuned": space}, budget={"runs": 8}, steps=9).run()
    study, history = seedwise.study(project.path), project.history
    assert study.direction.name == "MAXIMIZE" and len(study.trials) == len(
        history.proposed["tuned"]
    )
    for trial in study.trials:
        runs = [history.runs[name] for name in trial.user_attrs["runs"]]
        params = history.params[runs[0].config]
        assert trial.params.keys() == params.keys() and trial.params["x"] == params["x"]
        whole = [run.curve("score")[-1] for run in runs if run.reached == 9]
        assert trial.value == (pytest.approx(sum(whole) / len(whole)) if whole else None)
    assert sum(trial.user_attrs["chosen"] for trial in study.trials) == 1
    runs = seedwise.runs(project.path)
    assert set(runs[runs["phase"] == "search"]["variant"]) == {"tuned"}
    assert "x" in optuna.importance.get_param_importances(study)
    project.command("study", project.path, "--out", "my study.db")
    stored = optuna.load_study(study_name=None, storage=f"sqlite:///{project.folder}/my study.db")
    assert stored.best_params == study.best_params
    with pytest.raises(UsageError, match="no variant 'plain' searches"):
        seedwise.study(project.path, "plain")


def test_runs_are_listed_and_one_is_repeated_without_a_trace(project):
    source = """
        import os, random
        def train(params, seed):
            print("hello from", seed)
            assert seed != 1, "an unlucky seed"
            yield random.random()
            yield os.path.exists("changed")
    """
    project.train(source, steps=None).run()
    stored = {p: p.read_bytes() for p in project.journal.parent.rglob("*") if p.is_file()}
    good, bad, _ = runs = project.json("runs", project.path)
    assert [run["state"] for run in runs] == ["finished", "failed", "finished"]
    assert "an unlucky seed" in project.command("runs", project.path, "--failed").stdout
    assert "hello from 1" in project.command("log", project.path, bad["id"][:4] + "-1").stdout
    again = project.command("repeat", project.path, good["id"]).stdout
    assert "hello from 0" in again and "as recorded, up to step 2" in again
    assert "line 5, in train" in project.command("repeat", project.path, bad["id"], status=1).stderr
    project.write("changed", "")
    assert seedwise.repeat(project.path, good["id"]).first_difference == 2
    assert stored == {p: p.read_bytes() for p in project.journal.parent.rglob("*") if p.is_file()}
    for name, message in [(good["id"][:4], "fits 3 runs"), ("zz", "there is no run")]:
        with pytest.raises(UsageError, match=message):
            seedwise.log(project.path, name)


def test_a_store_s_sweeps_are_listed_even_beside_a_damaged_one(project):
    project.spec(variants=None).run()
    project.write("seedwise-runs/torn/journal.jsonl", "{\n")
    found = json.loads(project.command("sweeps", "--json").stdout)
    assert [(s["name"], s["state"], s["runs"]) for s in found] == [
        ("sweep", "finished", 3),
        ("torn", "unreadable", 0),
    ]
    assert project.command("sweeps").stdout.splitlines()[1].split()[:2] == ["sweep", "finished"]
