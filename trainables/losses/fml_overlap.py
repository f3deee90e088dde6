"""The overlap paper's "FUME+overlap"."""

from torch import Tensor

from seedwise.trainables.fuzzy.losses import target_overlap
from seedwise.trainables.fuzzy.memberships import softmax
from seedwise.trainables.losses import fml
from seedwise.trainables.params import LossParams


def loss(logits: Tensor, target: Tensor, params: LossParams) -> Tensor:
    overlap = target_overlap(softmax(logits, params.temperature), target, params.overlap_name)
    return fml.loss(logits, target, params) + params.lambda_agg * (1 - overlap)
