from types import SimpleNamespace

import pytest
import torch
from pydantic import ValidationError

from seedwise.trainables.lol.finetuning import schedule
from seedwise.trainables.lol.model import Inputs, LensOfLogic
from seedwise.trainables.lol.params import LolParams

H, ANSWERS = 8, ["yes", "no", "2", "red", "10:30"]


class Pooled(torch.nn.Module):
    def forward(self, visual_feats, **others):
        return SimpleNamespace(pooled_output=visual_feats)


def mlp(inputs, outputs):
    return (inputs + 1) * 2 * H + 4 * H + (2 * H + 1) * outputs


def branch(inputs):
    return mlp(inputs, H) + 2 * H


LOGIC, QUESTION = mlp(H, 4) + 4 * branch(H), mlp(H, 3) + 2 * branch(H) + mlp(4 * H, H)


@pytest.mark.parametrize(
    ("variant", "added"),
    [
        ("lxmert", 0),
        ("qatt", QUESTION + branch(H)),
        ("latt", LOGIC + mlp(6 * H, H)),
        ("full", LOGIC + QUESTION + branch(6 * H)),
    ],
)
def test_each_variant_has_and_uses_the_layers_of_its_definition(variant, added):
    model = LensOfLogic(Pooled(), H, variant, ANSWERS)
    assert sum(weight.numel() for weight in model.parameters()) == added + mlp(H, len(ANSWERS))
    outputs = model(Inputs(None, None, torch.eye(H), None, None))
    outputs.logits.square().sum().backward()
    assert all(weight.grad.abs().sum() > 0 for weight in model.parameters())
    assert outputs.answer_types.tolist() == [0, 0, 1, 2, 1]
    terms = LolParams(data="x", variant=variant).weights
    assert ("type" in terms) == (outputs.type_logits is not None)
    assert ("connective" in terms) == (outputs.connective_logits is not None)


def test_logic_attention_is_weighted_branches_with_their_sum_and_product():
    logic, x = LensOfLogic(Pooled(), H, "latt", ANSWERS).logic, torch.eye(H)
    a, b, c, d = (logic.gate(x).sigmoid()[:, [k]] * logic.branches[k](x) for k in range(4))
    expected = torch.cat([a, b, c, d, a + b + c + d, a * b * c * d], dim=1)
    torch.testing.assert_close(logic(x)[0], expected)


def test_the_rate_rises_for_a_tenth_and_then_falls_linearly():
    shares = [schedule(update, 100) for update in (0, 4, 9, 10, 55, 99)]
    assert shares == pytest.approx([0.1, 0.5, 1, 1, 0.5, 1 / 90])
    assert schedule(0, 1) == 1


def test_weights_have_defaults_by_stage_and_can_be_set():
    params = LolParams(data="x", stage=2, type_weight=3, stage2_answer_weight=0.7, fc_weight=0)
    assert params.weights == {"answer": 0.7, "type": 0.2, "connective": 0.2, "fc": 0}
    assert params.first_stage().weights == {"answer": 0.9, "type": 3, "connective": 0.05}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"fc_weight": 0.2}, "Add `stage: 2`"),
        ({"fc_mode": "mean"}, "Add `stage: 2`"),
        ({"stage": 2, "train_on": "vqa"}, "needs composed questions"),
        ({"features": "a.tsv", "backbone": "resnet50"}, "Remove one"),
    ],
)
def test_parameters_that_would_do_nothing_are_refused(given, message):
    with pytest.raises(ValidationError, match=message):
        LolParams(data="x", **given)
