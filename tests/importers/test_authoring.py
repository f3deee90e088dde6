"""`seedwise init`, and the JSON Schema."""

import json
from pathlib import Path

import jsonschema
import pytest

from seedwise.errors import UsageError
from seedwise.orchestrator.authoring.json_schema import json_schema
from seedwise.orchestrator.authoring.starter import starter
from seedwise.orchestrator.spec.document import ready_specs
from seedwise.orchestrator.spec.reader import read_file

ARGPARSE = """
    import argparse, json
    parser = argparse.ArgumentParser()
    parser.add_argument("loss", choices=["l1", "l2"])
    parser.add_argument("-l", "--learning-rate", type=float, default=1e-3)
    parser.add_argument("-b", type=int, default=32)
    parser.add_argument("--amp", action="store_true")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--num_epochs", type=int, default=2)
    parser.add_argument("--random_seed", type=int, default=None)
    parser.add_argument("--output_dir", default="out")
    args = parser.parse_args()
    assert args.b == 32 and not args.amp and args.output_dir != "out"
    for epoch in range(args.num_epochs):
        row = {"epoch": epoch, "train_loss": 0, "val_loss": 1, "test_loss": args.random_seed}
        print(json.dumps(row))
"""
CLICK = """
    import click
    @click.command()
    @click.option("--lr", default=0.1)
    @click.option("--act", type=click.Choice(["relu", "gelu"]), default="relu")
    @click.option("--seed", type=int)
    def main(lr, act, seed):
        print({"accuracy": seed})
    main()
"""
FUNCTION = """
    def helper(x): ...
    def train(params, seed):
        return dict(dev_f1=seed + 0 * params.get("lr", 0.1) * params.get("width", 64))
"""
KEYWORDS = """
    def fit(dropout=0.1, *, depth=3, random_state=0):
        yield {"reward": random_state}
"""
CLASS = """
    class Train:
        def __init__(self, params, seed):
            self.params, self.seed = params, seed
        def step(self):
            return {"val_error": self.seed + 0 * self.params.get("weight_decay", 0.01)}
"""


@pytest.mark.parametrize(
    ("source", "metric", "goal", "tuned"),
    [
        (ARGPARSE, "val_loss", "minimize", ["loss", "learning-rate"]),
        (CLICK, "accuracy", "maximize", ["lr", "act"]),
        (FUNCTION, "dev_f1", "maximize", ["lr"]),
        (KEYWORDS, "reward", "maximize", ["dropout"]),
        (CLASS, "val_error", "minimize", ["weight_decay"]),
    ],
    ids=["argparse", "click", "function", "keywords", "class"],
)
def test_a_starter_spec_runs_as_it_is_written(project, source, metric, goal, tuned):
    project.write("my code/é.py", source)
    draft = starter(str(project.folder / "my code/é.py"), project.folder)
    assert (draft.spec["metric"], draft.spec["goal"]) == (metric, goal)
    assert list(draft.spec["variants"]["tuned"]) == tuned and "is a guess" in str(draft.notes)
    project.path.write_text(draft.text())
    results = project.run(overrides={"seeds": [3, 5], "budget.runs": 1})
    assert [variant.mean for variant in results.variants] == [4, 4]


def test_init_runs_no_code_overwrites_nothing_and_says_what_is_missing(project):
    project.write("own.py", "open('ran', 'w')\ndef train(params, seed): return params['size']")
    before = project.path.read_text()
    assert "File exists" in project.command("init", "own.py", status=2).stderr
    said = project.command("init", "own.py:train", "--out", "new.yaml").stderr
    assert all(f"fill in: {key}" in said for key in ("params.size", "metric", "goal"))
    assert "trainable: " in (project.folder / "new.yaml").read_text()
    assert project.path.read_text() == before and not (project.folder / "ran").exists()


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("gone.py", "not a Python file"),
        ("train.py:onse", "Did you mean 'once'"),
        ("x.py", "Name a"),
    ],
)
def test_init_names_what_it_cannot_read(project, target, message):
    project.write("x.py", "print(1)")
    with pytest.raises(UsageError, match=message):
        starter(str(project.folder / target), project.folder)


def test_the_schema_accepts_every_shipped_spec(project):
    schema = json.loads(project.command("schema").stdout)
    jsonschema.Draft7Validator.check_schema(schema)
    examples = list((Path(__file__).parents[2] / "docs/examples").glob("*/sweep.yaml"))
    assert examples
    for path in [*ready_specs().values(), *examples, project.path]:
        jsonschema.Draft7Validator(schema).validate(read_file(path).plain())


@pytest.mark.parametrize(
    "keys",
    [
        {"goal": "max"},
        {"metrik": "a"},
        {"steps": 0},
        {"seeds": "five"},
        {"command": "python train.py"},
        {"output": {"regexp": "a"}},
        {"params": {"opt": {"lr": {"loguniform": [1]}}}},
        {"params": {"lr": {"choice": [1], "step": 1}}},
        {"variants": {"a": {"resources": {"gpu": 1}}}},
    ],
    ids=str,
)
def test_the_schema_marks_slips(keys):
    validator, spec = jsonschema.Draft7Validator(json_schema()), {"metric": "m", "goal": "maximize"}
    assert validator.is_valid(spec) and not validator.is_valid(spec | keys)
