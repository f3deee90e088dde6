"""The overlap paper's "FUME". The temperature does not apply to it."""

from torch import Tensor

from seedwise.trainables.fuzzy.losses import fml
from seedwise.trainables.fuzzy.memberships import softmax
from seedwise.trainables.params import LossParams


def loss(logits: Tensor, target: Tensor, params: LossParams) -> Tensor:
    return params.lambda_fml * fml(softmax(logits), target)
