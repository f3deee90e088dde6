"""What every built-in of the overlap paper promises. A new one joins `CASES`."""

import pickle
import subprocess
import sys
from pkgutil import resolve_name

import pytest
import torch
from pydantic import ValidationError

from seedwise.errors import UsageError
from seedwise.trainables import losses
from seedwise.trainables.catalog import builtins

SMALL = {"data": "shapes", "backbone": "pixels", "width": 32, "lr": 0.005}
# The built-in, its parameters, and the test accuracy that it must pass. Without the image, the
# best accuracy is about 0.22 on the generated DAQUAR and 0.25 on the generated Visual7W.
CASES = [
    *(("daquar_seq2seq", {"loss": loss}, 0.45) for loss in losses.NAMES),
    *(("late_fusion", {"loss": loss}, 0.45) for loss in losses.NAMES),
    ("fuml", {}, 0.3),
    ("fuml", {"loss": "grouping"}, 0.3),
    *(("visual7w", {"loss": loss}, 0.45) for loss in ("ce", "softmax", "grouping")),
    ("visual7w", {"loss": "fume", "memberships": "softmax"}, 0.45),
    # With the default memberships, about half of all seeds fall into the dead zone. Not this one.
    *(("visual7w", {"loss": x, "seed": 5, "lr": 0.002}, 0.45) for x in ("fume", "fume_overlap")),
]
NAMES = sorted({name for name, _, _ in CASES})


def make(name, seed=7, **params):
    return resolve_name(builtins()[name].target)(SMALL | params, seed)


def train(trainable, epochs):
    return [trainable.step() for _ in range(epochs)]


def test_every_built_in_of_these_families_has_a_case():
    families = (".daquar.", ".visual7w.")
    assert sorted(n for n, b in builtins().items() if any(f in b.target for f in families)) == NAMES


@pytest.mark.parametrize(("name", "params", "least"), CASES)
def test_learns_the_generated_data(name, params, least, device):
    trainable = make(name, **params)
    steps, test = train(trainable, 10), trainable.test()
    assert trainable.weights[0].device.type == device
    assert steps[-1]["train_loss"] < steps[0]["train_loss"]
    assert test["test_accuracy"] > least
    assert set(steps[-1]) <= set(builtins()[name].metrics)
    assert set(test) <= set(builtins()[name].test_metrics)


@pytest.mark.parametrize("name", NAMES)
def test_the_seed_alone_decides_the_result(name, device):
    first = train(make(name), 2)
    torch.rand(5)
    assert train(make(name), 2) == first
    assert train(make(name, seed=8), 2) != first


@pytest.mark.parametrize("name", NAMES)
def test_resumed_run_equals_uninterrupted_run(name, device):
    whole, interrupted = make(name), make(name)
    expected, before = train(whole, 3), train(interrupted, 1)
    state = pickle.loads(pickle.dumps(interrupted.state_dict()))
    assert all(weight.is_cpu for weight in state["model"].values())
    resumed = make(name, seed=99)  # all that matters must come from the checkpoint
    resumed.load_state_dict(state)
    assert before + train(resumed, 2) == expected
    assert resumed.test() == whole.test()


@pytest.mark.parametrize("name", NAMES)
def test_checkpoint_estimate_is_within_a_factor_of_two(name):
    trainable, builtin = make(name), builtins()[name]
    trainable.step()
    estimate = builtin.checkpoint_bytes(builtin.params(**SMALL))
    assert 0.5 < estimate / len(pickle.dumps(trainable.state_dict())) < 2


@pytest.mark.parametrize("name", NAMES)
def test_a_diverged_run_fails(name):
    trainable = make(name)
    trainable.weights[0].data.fill_(torch.nan)
    with pytest.raises(FloatingPointError, match="lower lr"):
        trainable.step()


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"loss": "groupng"}, "no loss 'groupng'. Did you mean 'grouping'"),
        ({"overlap": "cosin"}, "Did you mean 'cosine'"),
        ({"width": 0}, "greater than or equal to 1"),
        ({"width": True}, "not true or false"),
        ({"lr": float("nan")}, "finite"),
        ({"temperature": 0}, "greater than 0"),
        ({"widht": 8}, "not permitted"),
    ],
)
def test_bad_parameters_are_named(name, params, message):
    with pytest.raises(ValidationError, match=message):
        builtins()[name].params(**SMALL | params)


def test_checking_parameters_loads_no_heavy_library():
    code = (
        "import sys; from seedwise.trainables.catalog import builtins\n"
        f"for b in map(builtins().get, {NAMES}):\n"
        "    p = b.params(data='x'); b.notes(p), b.inputs(p), b.checkpoint_bytes(p), b.steps(p)\n"
        "print({'torch', 'numpy', 'nltk', 'PIL'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize("name", ["daquar_seq2seq", "late_fusion", "fuml"])
def test_asking_gives_the_answers_that_evaluation_scored(name, pristine):
    trainable = make(name)
    train(trainable, 3)
    with trainable.evaluating():
        expected = trainable.predict(*next(trainable.in_batches("test")))[1]
    image = pristine / "daquar/nyu_depth_images/image241.png"
    assert trainable.ask(image, "What color is on the left?") == ", ".join(expected)
    with pytest.raises(UsageError, match="empty"):
        trainable.ask(image, " ?")
