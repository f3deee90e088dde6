import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from seedwise.trainables.lol.frechet import fc_loss, frechet_bounds, yes_probability
from seedwise.trainables.lol.losses import Targets, supervised_losses
from seedwise.trainables.lol.model import Outputs
from seedwise.trainables.lol.params import LolParams
from seedwise.trainables.vqa2.logic import compose, evaluate
from tests.lol.samples import BEER, pair

MODES = ("paper", "mean", "interval", "released")
TYPES = torch.tensor([0, 0, 1, 2])  # of yes, no, 2 and red
TARGETS = Targets(torch.eye(4)[:1], torch.tensor([0]), torch.tensor([[1.0, 0, 1, 0]]))
OUTPUTS = Outputs(
    torch.tensor([[2.0, -1, 0, 1]]),
    TYPES,
    torch.tensor([[2.0, 0, -1]]),
    torch.tensor([[2.0, -2, 1, -3]]),
)


def close(expected):
    return pytest.approx(expected, abs=1e-5)


def test_reference_values_of_the_full_model():
    assert OUTPUTS.log_scores.exp()[0].tolist() == close([0.743212, 0.226931, 0.057098, 0.030712])
    losses = {term: loss.item() for term, loss in supervised_losses(OUTPUTS, TARGETS).items()}
    assert losses == close({"answer": 0.644147, "type": 0.509538, "connective": 0.615705})
    weights = LolParams(data="x").weights
    assert sum(weights[term] * loss for term, loss in losses.items()) == close(0.635995)
    assert yes_probability(OUTPUTS, [0, 1], "paper").item() == close(0.766085)
    assert yes_probability(OUTPUTS, [0, 1], "released").item() == close(0.626278)


def test_without_question_attention_the_loss_is_plain_cross_entropy():
    plain = Outputs(OUTPUTS.logits, TYPES)
    expected = torch.nn.BCEWithLogitsLoss(reduction="sum")(plain.logits, TARGETS.answers).item()
    assert supervised_losses(plain, TARGETS)["answer"].item() == close(expected)
    assert yes_probability(plain, [0, 1], "released").item() == close(0.952574)  # σ(2 + 1)


def test_a_confidently_wrong_model_still_gets_a_gradient():
    logits = torch.tensor([[-200.0, 200, 0, 0]], requires_grad=True)
    outputs = Outputs(logits, TYPES, torch.tensor([[300.0, 0, 0]]))
    loss = supervised_losses(outputs, TARGETS)["answer"]
    loss.backward()
    assert loss.item() == close(400) and logits.grad[0, :2].tolist() == close([-1, 1])


@pytest.mark.parametrize(
    ("row", "bounds", "losses"),
    [
        (pair("and"), (0.5, 0.6), (0.09, 0.0225, 0.01, 0.0256)),
        (pair("or"), (0.9, 1), (0.09, 0.0625, 0.04, 0.09)),
        (pair("and", False, True), (0.3, 0.4), (0.49, 0.1225, 0.09, 0.1156)),
        (pair("or", True, False), (0.6, 0.7), (0.09, 0.0025, 0, 0)),
    ],
)
def test_reference_values_of_the_fc_loss(row, bounds, losses):
    components, whole = torch.tensor([0.9, 0.6]), torch.tensor([0.7])
    assert [bound.item() for bound in frechet_bounds([row], components)] == close(bounds)
    assert [fc_loss([row], whole, components, mode).item() for mode in MODES] == close(losses)


@pytest.mark.parametrize(
    ("mode", "expected"),
    [("mean", (0.0225 + 0.36 + 0.0025) / 3), ("released", (0.0256 + 0.0016) / 2 + 0.36)],
)
def test_a_mixed_batch_with_a_lone_negation(mode, expected):
    rows = [pair("and"), compose(1, "not_q1", "not", [(BEER, True)]), pair("and")]
    components = torch.tensor([0.9, 0.6, 0.9, 0.9, 0.6], requires_grad=True)
    whole = torch.tensor([0.7, 0.7, 0.5], requires_grad=True)
    loss = fc_loss(rows, whole, components, mode)
    loss.backward()
    assert loss.item() == close(expected)
    assert (components.grad is not None) == (mode == "released")


@given(st.data(), st.sampled_from(["and", "or"]), st.lists(st.booleans(), min_size=2, max_size=5))
def test_the_bounds_hold_for_any_joint_distribution(data, operator, flips):
    world = st.lists(st.booleans(), min_size=len(flips), max_size=len(flips))
    worlds = data.draw(st.lists(world, min_size=1, max_size=8))
    row = compose(1, "f", operator, [(BEER, flip) for flip in flips])
    lower, upper = frechet_bounds([row], torch.tensor(worlds).double().mean(0))
    true = sum(evaluate(operator, world, flips) == "yes" for world in worlds) / len(worlds)
    assert lower - 1e-9 <= true <= upper + 1e-9
