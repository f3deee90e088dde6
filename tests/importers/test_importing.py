"""Other tools' sweep files, from their text to a spec that loads."""

import math
import textwrap

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from seedwise.errors import SpecError
from seedwise.orchestrator.authoring.importing import import_file
from seedwise.orchestrator.execution.forms.arguments import arguments, flags
from seedwise.orchestrator.spec.load import load
from seedwise.orchestrator.spec.reader import read_text
from seedwise.search_spaces.grammar import written
from seedwise.search_spaces.importers.draft import Draft
from seedwise.search_spaces.importers.overrides import read_override
from seedwise.search_spaces.space import canonical

pytestmark = pytest.mark.filterwarnings("ignore:.*gets no")
WANDB = "program: train.py\nmetric: {name: loss, goal: minimize}\n"


@pytest.fixture
def imported(tmp_path):
    def convert(text, **given):
        (tmp_path / "old.yaml").write_text(textwrap.dedent(text))
        draft = import_file(tmp_path / "old.yaml", **{"program": None, "metric": None} | given)
        (tmp_path / "new.yaml").write_text(draft.text())
        draft.load = lambda: load(tmp_path / "new.yaml").spec
        draft.said = "\n".join(draft.remarks())
        return draft

    return convert


def wandb(entry, method="bayes"):
    return f"{WANDB}method: {method}\nparameters:\n  x: {entry}"


def hydra(expression, more="direction: maximize"):
    return f"hydra:\n  sweeper:\n    {more}\n    params:\n      x: {expression}"


def same(a, b):
    return canonical(a) == canonical(b)  # == takes 1.0 for 1


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ("{min: 1, max: 9}", {"int": [1, 9]}),
        ("{min: 0, max: 1e-1}", {"uniform": [0.0, 0.1]}),
        ("{min: 3, max: 3}", 3),
        ("{distribution: uniform, min: 1, max: 9}", {"uniform": [1.0, 9.0]}),
        ("{distribution: int_uniform, min: 1.0, max: 9.0}", {"int": [1, 9]}),
        ("{distribution: log_uniform_values, min: 1e-5, max: 1}", {"loguniform": [1e-5, 1.0]}),
        (
            f"{{distribution: log_uniform, min: {math.log(1e-3)}, max: 0}}",
            {"loguniform": [1e-3, 1.0]},
        ),
        (
            f"{{distribution: inv_log_uniform, min: 0, max: {math.log(4)}}}",
            {"loguniform": [0.25, 1.0]},
        ),
        ("{distribution: inv_log_uniform_values, min: 2, max: 8}", {"loguniform": [2.0, 8.0]}),
        ("{distribution: q_uniform, min: 10, max: 70, q: 8}", {"int": [8, 72], "step": 8}),
        (
            "{distribution: q_uniform, min: 0.1, max: 0.7, q: 0.1}",
            {"uniform": [0.1, 0.7], "step": 0.1},
        ),
        ("{distribution: q_uniform, min: 0.5, max: 4.5}", {"int": [1, 4]}),
        (
            "{distribution: q_log_uniform_values, min: 1, max: 64, q: 8}",
            {"logint": [8, 64], "step": 8},
        ),
        ("{distribution: q_log_uniform, min: 0, max: 3}", {"logint": [1, 20]}),
        ("{distribution: normal, mu: 5, sigma: 2}", {"uniform": [1.0, 9.0]}),
        ("{distribution: q_normal, q: 2}", {"int": [-2, 2], "step": 2}),
        ("{distribution: beta, a: 2, b: 5}", {"uniform": [0.0, 1.0]}),
        (
            "{values: [no, 'no', 1, 1.0, 1, '1e-5', null]}",
            {"choice": [False, "no", 1, 1.0, "1e-5", None]},
        ),
        (
            "{values: [{int: 1}, [2]], probabilities: [0.9, 0.1]}",
            {"choice": [{"value": {"int": 1}}, [2]]},
        ),
        ("{distribution: constant, value: {min: 1, max: 2}}", {"value": {"min": 1, "max": 2}}),
        ("{value: None}", "None"),
        (
            "{parameters: {y: {parameters: {z: {values: [1, 2]}}}}}",
            {"y": {"z": {"choice": [1, 2]}}},
        ),
    ],
)
def test_wandb_parameters(imported, entry, expected):
    draft = imported(wandb(entry))
    assert same(draft.spec["params"]["x"], expected) and draft.load()
    if any(word in entry for word in ("normal", "beta", "probabilities", "log_uniform,")):
        assert "note: parameters.x" in draft.said


@pytest.mark.parametrize(
    ("entry", "values"),
    [
        ("{min: 1, max: 3}", [1, 2, 3]),
        ("{distribution: q_uniform, min: 0.1, max: 0.4, q: 0.1}", [0.1, 0.2, 0.3]),
    ],
)
def test_a_wandb_grid_has_the_same_cells(imported, entry, values):
    arms = imported(wandb(entry, "grid")).load().arms
    assert same([arm.space.example()["x"] for arm in arms], values)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("interval(0, 1)", {"uniform": [0.0, 1.0]}),
        ("interval(start=-5.5, end=+1e1)", {"uniform": [-5.5, 10.0]}),
        ("int(interval(1, 9))", {"int": [1, 9]}),
        ("tag(log, interval(1e-5, .1))", {"loguniform": [1e-5, 0.1]}),
        ("tag(log, int(interval(1, 1_024)))", {"logint": [1, 1024]}),
        ("int(tag(a, log, sweep=interval(1, 8)))", {"logint": [1, 8]}),
        ("range(5)", {"int": [0, 5]}),
        ("range(32, 128, step=32)", {"int": [32, 128], "step": 32}),
        ("range(0, 1, 0.25)", {"uniform": [0.0, 1.0], "step": 0.25}),
        ("float(range(1, 3))", {"uniform": [1.0, 3.0], "step": 1.0}),
        ("shuffle(range(1, 4))", {"choice": [1, 2, 3]}),
        ("sort(3, 1, reverse=true)", {"choice": [3, 1]}),
        ("a b,1e-4, TRUE,null", {"choice": ["a b", 1e-4, True, None]}),
        ("choice('a,b', \"1\", 007, a\\,b2)", {"choice": ["a,b", "1", "007", "a,b2"]}),
        ("'choice([1,[2]], {k:v,n:1})'", {"choice": [[1, [2]], {"value": {"k": "v", "n": 1}}]}),
        ("str(1, 2)", {"choice": ["1", "2"]}),
        ("${other.key}", "${other.key}"),
        ("[1, 2]", [1, 2]),
    ],
)
def test_hydra_expressions(imported, expression, expected):
    draft = imported(hydra(expression), program="train.py", metric="score")
    assert same(draft.spec["params"]["x"], expected) and draft.load() and not draft.missing


@pytest.mark.parametrize("more", ["max_batch_size: 2", "sampler: {_target_: optuna.GridSampler}"])
def test_hydra_grids_leave_out_the_end_of_a_range(imported, more):
    assert imported(hydra("range(1, 4)", more)).spec["params"]["x"] == {"grid": [1, 2, 3]}


def test_a_whole_hydra_file(imported):
    text = """
        defaults:
          - override /hydra/sweeper: optuna
          - override hydra/sweeper/sampler: random
          - base
        optimized_metric: val/acc
        trials: 7
        hydra:
          sweeper:
            n_trials: ${trials}
            custom_search_space: my.space
            search_space:
              a: {type: int, low: 2, high: 64, log: true}
              b: {type: float, low: 0, high: 1, step: 0.5}
              +c: {type: categorical, choices: [1, 2]}
            params:
              +c: range(1, ${trials})
              seed: 1,2,3
    """
    draft = imported(text, program="train.py")
    spec = draft.load()
    assert (spec.metric, spec.goal, spec.budget, spec.seeds) == (
        "val/acc",
        "minimize",
        7,
        (1, 2, 3),
    )
    (arm,) = spec.arms
    assert {p.name: written(p) for p in arm.space.parameters} == {
        "a": {"logint": [2, 64]},
        "b": {"uniform": [0, 1], "step": 0.5},
        "+c": {"int": [1, 7]},
    }
    words = arguments(arm.trainable.command, arm.space.example(), {"seed": lambda: 3})
    assert words == ["python", "train.py", "a=2", "b=0.0", "+c=1", "seed=3"]
    assert spec.sampler == "random"
    assert all(word in draft.said for word in ("custom_search_space", "base", "direction"))


@pytest.mark.parametrize(
    ("macro", "expected"),
    [
        ("${args}", ["--on=True", "--off=False", "--group={'n': [1]}", "--seed=5"]),
        ("${args_no_boolean_flags}", ["--on", "--group.n", "1", "--seed=5"]),
        ("${args_override_hydra}", ["++on=true", "++off=false", "++group.n=[1]", "++seed=5"]),
    ],
)
def test_wandb_commands_pass_the_same_arguments(imported, macro, expected):
    parameters = """
        on: {value: true}
        off: {value: false}
        seed: {values: [5, 6]}
        group: {parameters: {n: {value: [1]}}}"""
    command = ["${env}", "${interpreter}", "${program}", macro]
    spec = imported(f"{WANDB}method: grid\ncommand: {command}\nparameters:{parameters}").load()
    (arm,) = spec.arms
    words = arguments(arm.trainable.command, arm.space.example(), {"seed": lambda: 5})
    assert words == ["python", "train.py", *expected] and spec.seeds == (5, 6)


def test_a_fixed_or_nested_seed_becomes_each_run_s_own(imported):
    draft = imported(wandb("{parameters: {seed: {value: 42}, probe_seed: {value: 1}}}"))
    assert draft.spec["params"] == {"x": {"seed": "{seed}", "probe_seed": 1}} and "42" in draft.said


@pytest.mark.parametrize(
    ("text", "key"),
    [
        (wandb("{distribution: loguniform, min: 1, max: 2}"), "params.x"),
        (wandb("{min: 1}"), "params.x"),
        (wandb("{value: 1}").replace("minimize", "best"), "goal"),
        ("method: random\nprogram: a.py\nparameters: {}", "metric"),
        (hydra("glob(*)"), "params.x"),
        (hydra("interval(0, ${elsewhere})"), "params.x"),
        (hydra("choice(1, 2"), "params.x"),
        (hydra("choice(" * 2000), "params.x"),
    ],
    ids=range(8),
)
def test_what_must_be_filled_in_is_listed_and_keeps_the_spec_from_loading(imported, text, key):
    draft = imported(text, metric=None if key == "metric" else "loss")
    assert f"fill in: {key}" in draft.said
    with pytest.raises(SpecError, match=key):
        draft.load()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (wandb("{min: 9, max: 1}"), ":5: parameters.x: the range from 9 to 1 is empty"),
        (wandb("{min: a, max: 1.0}"), "parameters.x.min: should be a number"),
        (wandb("{distribution: log_uniform_values, min: 0, max: 1}"), "cannot begin at 0"),
        (wandb("{distribution: log_uniform, min: 1, max: 4096}"), "use log_uniform_values"),
        (wandb("{min: 1, max: 1000000000}", "grid"), "more than 10,000 values"),
        (wandb("3"), "should be a mapping"),
        (wandb("{value: 1}", "bayesian"), "Did you mean 'bayes'"),
        (hydra("1,2", "_target_: hydra_plugins.ax.AxSweeper"), "cannot be imported"),
        ("metric: loss\ngoal: minimize", "neither a W&B"),
    ],
    ids=range(9),
)
def test_faults_in_the_old_file_are_named(imported, text, message):
    with pytest.raises(SpecError, match=f"old.yaml.*{message}"):
        imported(text)


SCALARS = st.none() | st.booleans() | st.integers(-(10**9), 10**9) | st.floats(allow_nan=False)
TEXT = st.text() | st.text("\\'\" ,a1.e-:[") | st.sampled_from(["no", "1e5", "None", "~", ".inf"])


@given(st.recursive(SCALARS | TEXT, lambda v: st.lists(v) | st.dictionaries(TEXT, v), max_leaves=8))
def test_a_printed_spec_reads_back_alike_in_both_versions_of_yaml(value):
    text = Draft(spec := {"params": {"x": {"value": value}}}).text()
    assert same(read_text(text, "spec").plain(), spec) and same(yaml.safe_load(text), spec)


@given(st.recursive(SCALARS.filter(lambda v: v not in (math.inf, -math.inf)) | TEXT, st.lists))
def test_a_value_comes_through_hydra_s_grammar_unchanged(value):
    (word,) = flags({"x": value}, "hydra")
    assert same(read_override(word.removeprefix("x=")), value)


def test_the_command_prints_only_the_spec_on_standard_output(project):
    project.write("old.yaml", wandb("{min: 1, max: 2}") + "\nproject: mine")
    printed = project.command("import", "old.yaml")
    assert yaml.safe_load(printed.stdout)["params"] == {"x": {"int": [1, 2]}}
    assert "note: project: left out" in printed.stderr


PUBLISHED = {
    "hydra-params": (1, {"algorithm.optimizer.lr": {"loguniform": [1e-4, 1e-2]}}),
    "hydra-search-space": (1, {"optimizer.lr": {"uniform": [1e-4, 0.1]}}),
    "wandb-bayes-messy": (1, {"epochs": {"int": [2, 10]}, "trained_backbone": {"value": False}}),
    "wandb-bayes-overrides": (1, {"model.lr": {"loguniform": [1e-4, 1e-2]}}),
    "wandb-grid-nested": (8, {"optimizer.nadam.beta": {"value": 0.9}}),
    "wandb-grid-seeds": (175, {"linear_probe_vode_indices": {"value": "0"}}),
    "wandb-random-quantised": (1, {"batch_size": {"logint": [16, 256], "step": 8}}),
}


@pytest.mark.parametrize("name", PUBLISHED)
def test_published_files(imported, real_data, name):
    text = (real_data / f"peer-specs/{name}.yaml").read_text()
    arms = imported(text, program="train.py", metric="score").load().arms
    found = {parameter.name: written(parameter) for parameter in arms[0].space.parameters}
    count, expected = PUBLISHED[name]
    assert len(arms) == count and same({key: found[key] for key in expected}, expected)
