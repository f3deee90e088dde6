"""Cross-entropy: the control that the overlap paper lacks."""

from torch import Tensor
from torch.nn.functional import cross_entropy

from seedwise.trainables.params import LossParams


def loss(logits: Tensor, target: Tensor, params: LossParams) -> Tensor:
    return cross_entropy(logits, target, reduction="none")
