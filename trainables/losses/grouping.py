"""This project's extension: every wrong class enters the necessity, not only the strongest."""

from torch import Tensor

from seedwise.trainables.fuzzy.losses import grouping_loss
from seedwise.trainables.fuzzy.memberships import softmax
from seedwise.trainables.params import OverlapParams


def loss(logits: Tensor, target: Tensor, params: OverlapParams) -> Tensor:
    m = softmax(logits, params.temperature)
    return grouping_loss(m, target, params.overlap_name, params.grouping)
