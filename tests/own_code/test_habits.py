"""Trainables as people write them."""

import json
import subprocess
import sys

import pytest

import seedwise
from seedwise.errors import SpecError
from tests.own_code.scripts import NO_MLFLOW_WRITER, only_run

EVERYTHING = """
import logging, sys
import mlflow, numpy as np, torch, tqdm
from torch.utils.data import DataLoader
from helpers.rows import Rows

logging.basicConfig(level=logging.INFO)

def train(params, seed):
    mlflow.set_experiment("sweep")  # the sweep's own name
    mlflow.log_param("seed", seed)
    for epoch in range(2):
        loader = DataLoader(Rows("data/é 1.txt"), num_workers=2, persistent_workers=True)
        total = sum(tqdm.tqdm(loader))
        logging.info("seed %s", seed)
        print("x" * 100_000)
        mlflow.log_metric("score", -seed, step=epoch)
        yield {
            "score": total.float().requires_grad_() + seed,
            "val": {"f1": np.float32(0.5), "n": np.int64(3), "ok": np.bool_(True)},
            "matrix": np.eye(2), "name": "text", "none": None, "model": torch.nn.ReLU(),
        }
"""
ROWS = """
class Rows:
    def __init__(self, path):
        self.path = path
    def __len__(self):
        return 3
    def __getitem__(self, index):
        return int(open(self.path).read().split()[index])
"""


@pytest.mark.parametrize("engine", [[], ["--debug"]], ids=["ray", "debug"])
def test_loaders_floods_sibling_modules_and_own_mlflow_calls(project, engine):
    import mlflow

    project.write("helpers/rows.py", ROWS)
    project.write("data/é 1.txt", "1 2 3")
    project.train(EVERYTHING, steps=None, seeds=4)
    main = f"{NO_MLFLOW_WRITER}from seedwise.orchestrator.cli.main import main; main()"
    command = [sys.executable, "-Pc", main, "run", project.path, "--json", *engine]
    printed = subprocess.run(command, capture_output=True, text=True)
    assert printed.returncode == 0, printed.stderr
    assert json.loads(printed.stdout)["variants"][0]["scores"] == {"0": 6, "1": 7, "2": 8, "3": 9}
    assert len(printed.stderr) < 2000
    runs = project.history.runs
    for run in runs.values():
        assert run.steps[-1] == {"score": 6 + run.seed, "val/f1": 0.5, "val/n": 3, "val/ok": 1}
        assert seedwise.log(project.path, run.id).count(f"INFO:root:seed {run.seed}") == 2
    client = mlflow.MlflowClient(f"sqlite:///{project.folder}/mlflow.db")
    own = client.search_runs([client.get_experiment_by_name("sweep").experiment_id])
    found = {r.data.tags["trained_by.run"]: (r.data.metrics, r.info.status) for r in own}
    assert found == {run.id: ({"score": -run.seed}, "FINISHED") for run in runs.values()}


@pytest.mark.parametrize(
    "signature", ["lr, seed", "seed, lr", "lr=9, seed=9, depth=3", "*, seed, lr", "seed, **rest"]
)
def test_a_function_may_take_its_parameters_by_keyword(project, signature):
    source = f"def train({signature}):\n    return seed + locals().get('rest', locals())['lr']"
    project.train(source, params={"lr": 0.5}, seeds=[7]).run()
    assert only_run(project).curve("score") == [7.5]


def test_a_keyword_that_the_function_lacks_is_named(project):
    project.train("def train(lr, seed): ...", params={"lr": 1, "dept": 2})
    with pytest.raises(SpecError, match="unexpected keyword argument 'dept'"):
        project.run()


def test_a_parameter_named_like_the_first_argument_changes_nothing(project):
    project.train("def train(config, seed):\n    return config['config']", params={"config": 4})
    assert project.run().variants[0].mean == 4
