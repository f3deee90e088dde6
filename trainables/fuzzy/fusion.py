"""FUML's dual-reliable fusion: a view counts for less when it is uncertain or in conflict."""

from typing import NamedTuple

from torch import Tensor
from torch.nn.functional import normalize

from seedwise.trainables.fuzzy.losses import ccl
from seedwise.trainables.fuzzy.memberships import uncertainty


class Fusion(NamedTuple):
    memberships: Tensor  # (rows, classes)
    uncertainties: Tensor  # (views, rows), as are the next two
    conflicts: Tensor
    weights: Tensor


def conflict(views: Tensor) -> Tensor:
    """Each view's mean cosine distance from the others. `views` is (views, rows, classes)."""
    unit = normalize(views, dim=-1)
    return 1 - (unit * (unit.sum(0) - unit)).sum(-1) / (len(views) - 1)


def fuse(views: Tensor) -> Fusion:
    uncertainties, conflicts = uncertainty(views), conflict(views)
    weights = ((1 - uncertainties) * (1 - conflicts)).softmax(0)
    return Fusion((weights[..., None] * views).sum(0), uncertainties, conflicts, weights)


def fuml_loss(views: Tensor, target: Tensor) -> Tensor:
    each = ccl(views, target.expand(len(views), -1))
    return ccl(fuse(views).memberships, target) + each.sum(0)
