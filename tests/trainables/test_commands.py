"""The ready specs, `seedwise specs` and `seedwise ask`."""

import pytest
from typer.testing import CliRunner

import seedwise
from seedwise.errors import UsageError
from seedwise.orchestrator.cli.main import app
from seedwise.orchestrator.spec.document import ready_specs
from seedwise.orchestrator.spec.load import load

READY = [name for name in ready_specs() if name.startswith(("daquar", "visual7w", "demo"))]
SPEC = """
trainable: late_fusion
metric: val_accuracy
goal: maximize
test_metric: test_accuracy
score: best
steps: 6
seeds: [3, 4]
params: {data: daquar, backbone: pixels, width: 32}
variants: {asleep: {lr: 1e-9}, awake: {lr: 0.01}}
"""


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.mark.parametrize("name", READY)
def test_a_ready_spec_is_listed_has_a_ce_control_and_equals_its_copy(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert f"\n{name} " in "\n" + command("specs")
    command("specs", name)
    sweep = load(name)
    assert load(f"{name}.yaml").spec == sweep.spec
    assert "ce" in {params.loss for each in sweep.builtin_params.values() for params in each}


@pytest.mark.parametrize("name", ["daquar_paper", "visual7w_paper"])
def test_the_papers_settings(name):
    sweep = load(name)
    assert sweep.spec.seeds == (42, 84, 126, 168, 210)
    assert [arm.steps for arm in sweep.spec.arms] == [20] * 3
    for (p,) in sweep.builtin_params.values():
        assert (p.lr, p.batch_size, p.width, p.overlap_name) == (1e-4, 32, 512, "cosine")


def test_copying_a_spec_overwrites_nothing(tmp_path):
    (tmp_path / "demo.yaml").write_text("mine")
    with pytest.raises(UsageError, match="File exists"):
        command("specs", "demo", "--out", tmp_path)
    assert (tmp_path / "demo.yaml").read_text() == "mine"
    with pytest.raises(UsageError, match="Did you mean 'demo'"):
        command("specs", "dmeo")


def test_asking_a_confirmed_winner(daquar):
    spec, image = daquar.parent / "sweep.yaml", daquar / "nyu_depth_images/image241.png"
    spec.write_text(SPEC)
    with pytest.raises(UsageError, match="holds no results"):
        seedwise.load_winner(spec)
    asleep, awake = seedwise.run(spec, debug=True, quiet=True).variants
    assert seedwise.load_winner(spec).test()["test_accuracy"] == awake.scores[3] > 0.5
    other = seedwise.load_winner(spec, variant="asleep", seed=4)
    assert other.test()["test_accuracy"] == asleep.scores[4]

    questions = daquar / "qa.894.raw.test.txt"
    question, answer = questions.read_text().splitlines()[2:4]
    assert command("ask", spec, image, question) == f"{answer}\n"

    questions.write_text(questions.read_text().replace("red", "tan"))
    with pytest.raises(UsageError, match=r"test\.txt changed since awake was trained"):
        seedwise.ask(spec, image, question)
