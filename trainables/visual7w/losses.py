"""The losses that judge one candidate at a time: class 0 is right, and class 1 is wrong.

Each takes both streams as (2, rows, 2) and returns one value per row.
"""

from torch import Tensor
from torch.nn.functional import one_hot

from seedwise.trainables.fuzzy.losses import target_overlap
from seedwise.trainables.fuzzy.memberships import credibility, training_credibility
from seedwise.trainables.fuzzy.overlaps import EPSILON
from seedwise.trainables.visual7w.params import Visual7WParams


def ce(logits: Tensor, target: Tensor) -> Tensor:
    return -(logits.log_softmax(-1) * one_hot(target, 2)).sum(-1).mean(0)


def fume(m: Tensor, target: Tensor, params: Visual7WParams) -> Tensor:
    error = training_credibility(m, target.expand(2, -1)) - one_hot(target, 2)
    return error.square().sum(-1).mean(0) + params.lambda_ce * ce(credibility(m), target)


def fume_overlap(m: Tensor, target: Tensor, params: Visual7WParams) -> Tensor:
    support = target_overlap(m, target.expand(2, -1), params.overlap_name).mean(0)
    return fume(m, target, params) - params.lambda_fuzzy * (support + EPSILON).log()
