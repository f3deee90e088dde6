"""The answer, type and connective losses of Lens of Logic."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from seedwise.trainables.lol.model import Outputs


class Targets(NamedTuple):
    answers: Tensor  # soft scores, by answer
    answer_type: Tensor
    connectives: Tensor


def supervised_losses(outputs: Outputs, targets: Targets) -> dict[str, Tensor]:
    """Batch means of the terms that the model's variant has, named as their weights are."""
    hit, miss = outputs.log_scores, _log_complement(outputs)
    losses = {"answer": -(targets.answers * hit + (1 - targets.answers) * miss).sum(-1).mean()}
    if outputs.type_logits is not None:
        losses["type"] = 3 * F.cross_entropy(outputs.type_logits, targets.answer_type)
    if outputs.connective_logits is not None:
        each = F.binary_cross_entropy_with_logits(
            outputs.connective_logits, targets.connectives, reduction="none"
        )
        losses["connective"] = each.sum(-1).mean()
    return losses


def _log_complement(outputs: Outputs) -> Tensor:
    """ln(1 − ŷ), from 1 − σ(z)·P = σ(−z) + σ(z)·(1 − P), which stays exact as ŷ nears 1."""
    against = F.logsigmoid(-outputs.logits)
    if outputs.type_logits is None:
        return against
    log_types = outputs.type_logits.log_softmax(-1)
    other_types = torch.logaddexp(log_types.roll(1, -1), log_types.roll(2, -1))
    gated = F.logsigmoid(outputs.logits) + other_types[:, outputs.answer_types]
    return torch.logaddexp(against, gated)
