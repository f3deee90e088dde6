import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import seedwise
from seedwise.errors import SpecError
from seedwise.orchestrator.spec.document import ready_specs
from seedwise.orchestrator.spec.load import load
from seedwise.orchestrator.spec.reader import read_text

HEAD = "trainable: train.py:curve\nmetric: score\ngoal: maximize\n"


def example(path, **options):
    return load(path, **options).spec.arms[0].space.example()


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1e-5", 1e-5),
        ("1.0E5", 1e5),
        (".5", 0.5),
        ("010", 10),
        ("1_000_000", 1000000),
        ("2020_01", "2020_01"),
        ("0x1F", 31),
        ("no", "no"),
        ("True", True),
        ("1:30", "1:30"),
        ("2020-01-01", "2020-01-01"),
        ("~", None),
        ("'1e-5'", "1e-5"),
        ("!!str 3", "3"),
        ("-.inf", float("-inf")),
    ],
)
def test_scalars_follow_yaml_1_2(text, value):
    found = read_text(f"key: {text}", "spec").plain()["key"]
    assert (found, type(found)) == (value, type(value))


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(st.characters(max_codepoint=0x2FFF)),
    lambda inner: st.lists(inner) | st.dictionaries(st.text("ab .λ"), inner),
    max_leaves=10,
)  # fmt: skip


@given(VALUES)
def test_json_reads_as_itself(value):
    assert read_text(json.dumps({"key": value}), "spec").plain() == {"key": value}


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: f"---\n# note\n\n{text}\n---\n".encode(),
    ],
)
def test_a_file_as_editors_save_it_is_the_same_spec(project, saved):
    text = HEAD + "params:\n  λ: {loguniform: [1e-5, 1]}\n  name: café\n"
    project.path.write_text(text)
    clean = load(project.path).spec
    project.path.write_bytes(saved(text))
    assert load(project.path).spec.same_as(clean)


def test_anchors_merge_and_set_changes_only_one_copy(project):
    project.path.write_text(
        HEAD + "variants:\n  a: &a {x: 1, y: 2}\n  b: {<<: *a, y: 3}\n  c: *a\n"
    )
    arms = load(project.path, overrides=["variants.c.x=5"]).spec.arms
    assert [arm.space.example() for arm in arms] == [
        {"x": 1, "y": 2},
        {"x": 1, "y": 3},
        {"x": 5, "y": 2},
    ]


def test_set_reaches_nested_dotted_and_bare_parameters(project):
    project.path.write_text(HEAD + "params: {model.lr: 1, opt: {beta: 1}, width: 1}")
    overrides = ["params.model.lr=1e-3", "params.opt.beta=[1, 2]", "width=no", "params.new=a=b"]
    with pytest.warns(UserWarning, match="no is text in YAML 1.2"):
        found = example(project.path, overrides=overrides)
    assert found == {"model.lr": 1e-3, "opt": {"beta": [1, 2]}, "width": "no", "new": "a=b"}


def test_a_spec_extends_another_but_does_not_take_its_name(project):
    project.write("base.yaml", HEAD + "name: base\nparams: {a: 1, b: {uniform: [0, 1]}}")
    project.path.write_text("extends: base.yaml\nparams: {b: {choice: [2]}}")
    assert example(project.path) == {"a": 1, "b": 2}
    assert load(project.path).spec.name == "sweep"


@pytest.mark.parametrize("name", ready_specs())
def test_every_ready_spec_loads_by_name_in_the_current_folder(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert load(name).store.root == str(tmp_path / "seedwise-runs")


BUILTIN = "trainable: daquar_seq2seq\ngoal: maximize\n"
BAD = [
    (HEAD + "seed: 3", 4, "Did you mean 'seeds'?"),
    (HEAD + "metric: loss", 4, "duplicate key 'metric'"),
    (HEAD + "params:\n  lr: 1\n  lr: 2", 6, "duplicate key 'lr'"),
    (HEAD + "params:\n  lr: {log_uniform: [1, 2]}", 5, "Did you mean 'loguniform'?"),
    (HEAD + "params:\n  lr: {unifrom: [1, 2]}", 5, "Did you mean 'uniform'?"),
    (HEAD + "params:\n  lr: {values: [1, 2]}", 5, "Did you mean 'choice'?"),
    (HEAD + "params:\n  lr: {min: 1, max: 2}", 5, "{uniform: [low, high]}"),
    (HEAD + "params:\n  lr: {uniform: [1, 2], stpe: 1}", 5, "Did you mean 'step'?"),
    (HEAD + "params:\n  lr: {uniform: [2, 1]}", 5, "Write [1, 2]"),
    (HEAD + "params:\n  lr: {uniform: [0,1, 2]}", 5, "two finite numbers"),
    (HEAD + "params:\n  lr: {uniform: [0, .inf]}", 5, "two finite numbers"),
    (HEAD + "params:\n  lr: {loguniform: [0, 1]}", 5, "above 0"),
    (HEAD + "params:\n  lr: {int: [0.5, 3]}", 5, "'uniform'"),
    (HEAD + "params:\n  lr: {choice: []}", 5, "not empty"),
    (HEAD + "params:\n  lr: {grid: [1, 1]}", 5, "twice"),
    (HEAD + "params:\n  lr: None", 5, "null"),
    (HEAD + "params: {lr:0.1}", 4, "space after the colon"),
    (HEAD + "params:\n  epochs: {steps}", 5, "in quotes"),
    (HEAD + "params:\n\tlr: 1", 5, "tab"),
    (HEAD + "steps:\xa03\nseeds: 2", 5, "no-break space"),
    ("```yaml\n" + HEAD, 1, "Remove the ```"),
    (HEAD + "params:\n  opt: a\n  m: {value: 1, when: {otp: a}}", 6, "Did you mean 'opt'?"),
    (HEAD + "params:\n  o: {choice: [a]}\n  m: {value: 1, when: {o: b}}", 6, "never b"),
    (HEAD + "params:\n  a: {value: 1, when: {b: 1}}\n  b: {value: 1, when: {a: 1}}", 5, "circle"),
    (HEAD + "params:\n  a: {choice: [1, 2]}\n  b: {grid: [1], when: {a: 1}}", 6, "grid cannot"),
    (HEAD + "variants:\n  a: {}\n  b:\n    x: {int: [3, 1]}", 7, "variants.b.x"),
    (HEAD + "variants:\n  a: {resources: {gpu: 1}}", 5, "Did you mean 'gpus'?"),
    (HEAD + "variants: [a, b]", 4, "one line for each"),
    (HEAD + "variants: {a: {d: 1}}\nacross: {d: [1, 2]}", 5, "a variant sets this too"),
    (HEAD + "variants: {fume: {}}\nbaseline: fme", 5, "Did you mean 'fume'?"),
    (HEAD + "seeds: [1, 1]", 4, "twice"),
    (HEAD + "seeds: [-1]", 4, "whole numbers from 0"),
    (HEAD + "seeds: [731000]", 4, "kept for the search"),
    (HEAD + "steps: true", 4, "number"),
    (HEAD + "budget: 30", 4, "{runs: 30}"),
    (HEAD + "resources: {gpus: 1.5}", 4, "whole ones"),
    (HEAD + "name: ../up", 4, "cannot name a folder"),
    (HEAD + "test_metric: score", 4, "the search sees"),
    (HEAD + "mlflow: localhost:5000", 4, "http://host:5000"),
    (HEAD + "watch: [gone.csv]", 4, "there is no gone.csv"),
    (HEAD + "extends: sweep.yaml", 4, "circle"),
    (HEAD + "params: !!python/object:os.system {}", 4, "not supported"),
    ("trainable: train.py:curve\nmetric: score", 1, "'goal: maximize'"),
    ("trainable: train.py:curve\ngoal: maximize", 1, "metric: missing"),
    (HEAD.replace("maximize", "max"), 3, "'goal: maximize'"),
    (HEAD.replace("train.py", "trian.py"), 1, "there is no file"),
    (HEAD.replace(":curve", ":curv"), 1, "Did you mean 'curve'?"),
    (HEAD.replace(":curve", ""), 1, "train.py:train"),
    (HEAD.replace(":curve", ":Train"), 1, "steps: missing"),
    (HEAD.replace("train.py:curve", "daquar_seq"), 1, "Did you mean 'daquar_seq2seq'?"),
    (BUILTIN + "metric: accuracy\nparams: {data: shapes}", 3, "Did you mean 'val_accuracy'?"),
    (BUILTIN + "metric: test_accuracy\nparams: {data: shapes}", 3, "as test_metric"),
    (BUILTIN + "metric: val_accuracy\nparams:\n  data: gone", 5, "there is no"),
    (BUILTIN + "metric: val_accuracy\nparams:\n  data: shapes\n  widht: 3", 6, "'width'?"),
    (
        BUILTIN + "metric: val_accuracy\nparams:\n  data: shapes\n  loss: {choice: [ce, fmll]}",
        6,
        "Did you mean 'fml'?",
    ),
    (
        BUILTIN + "metric: val_accuracy\nparams:\n  data: shapes\n  lr: {uniform: [0, 1]}",
        6,
        "greater than 0",
    ),
]


@pytest.mark.parametrize(("text", "line", "cure"), BAD, ids=[f"{i}" for i in range(len(BAD))])
def test_a_bad_spec_is_refused_with_file_line_and_cure(project, text, line, cure):
    project.path.write_text(text)
    for operation in (seedwise.check, seedwise.run):
        with pytest.raises(SpecError) as refusal:
            operation(project.path)
        assert str(refusal.value).startswith(f"{project.path}:{line}: ")
        assert cure in str(refusal.value)
    assert not (project.folder / "seedwise-runs").exists()


BOMB = "".join(f"  a{i}: &a{i} [{', '.join([f'*a{i - 1}'] * 9)}]\n" for i in range(1, 30))
CHAIN = "".join(f"  a{i}: &a{i} [*a{i - 1}]\n" for i in range(1, 200))
GRIDS = {f"p{i}": {"grid": list(range(10))} for i in range(20)}


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("#" * 1_000_001, "1,000,000 bytes"),
        ("params: " + "[" * 400_000, "32 levels"),
        ("params:\n  a0: &a0 1\n" + BOMB, "50,000 values"),
        ("params:\n  a0: &a0 1\n" + CHAIN, "32 levels"),
        ("params: &a {b: *a}", "not defined above"),
        (yaml.safe_dump({"params": GRIDS}), "2,000 variants"),
        (yaml.safe_dump({"across": {k: v["grid"] for k, v in GRIDS.items()}}), "2,000 variants"),
        ("seeds: 1000000000", "does not work"),
    ],
    ids=range(8),
)
def test_input_past_a_limit_is_refused_under_a_memory_cap(project, text, limit):
    project.path.write_text(HEAD + text)
    capped = ("prlimit", f"--as={300 * 2**20}")
    assert limit in project.command("run", project.path, status=2, before=capped).stderr
