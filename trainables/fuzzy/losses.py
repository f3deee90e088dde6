"""The fuzzy losses of memberships `m`, given the index of the true class."""

from torch import Tensor

from seedwise.trainables.fuzzy.memberships import safe_log, target_measures, training_credibility
from seedwise.trainables.fuzzy.overlaps import EPSILON, OVERLAPS


def ccl(m: Tensor, target: Tensor) -> Tensor:
    """FUML's loss: the binary cross-entropy of the training credibility, summed over classes."""
    r, index = training_credibility(m, target), target[..., None]
    return -safe_log((1 - r).scatter(-1, index, r.gather(-1, index))).sum(-1)


def fml(m: Tensor, target: Tensor) -> Tensor:
    """FUME's loss: cross-entropy with the training credibility as logits."""
    return -training_credibility(m, target).log_softmax(-1).gather(-1, target[..., None])[..., 0]


def target_overlap(m: Tensor, target: Tensor, overlap: str) -> Tensor:
    """How far the true class is both possible and necessary."""
    return OVERLAPS[overlap](*target_measures(m, target))


def grouped_necessity(m: Tensor, target: Tensor, grouping: str) -> Tensor:
    """One minus the soft OR of all wrong classes, by `max` or by `prob_sum`."""
    if grouping == "max":
        return target_measures(m, target)[1]
    wrong = m.scatter(-1, target[..., None], 0.0).clamp_max(1 - 1e-7)
    return (-wrong).log1p().sum(-1).exp()


def grouping_loss(m: Tensor, target: Tensor, overlap: str, grouping: str) -> Tensor:
    """This project's own extension of the overlap paper; it has no published result."""
    possible = m.gather(-1, target[..., None])[..., 0]
    return -(OVERLAPS[overlap](possible, grouped_necessity(m, target, grouping)) + EPSILON).log()
