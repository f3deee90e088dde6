"""Memberships, which say how possible each class is, and the measures that follow from them."""

import math

import torch
from torch import Tensor
from torch.nn.functional import normalize


def at_least_float32(x: Tensor) -> Tensor:
    return x.to(torch.promote_types(x.dtype, torch.float32))


def safe_log(x: Tensor) -> Tensor:
    return x.clamp_min(1e-7).log()


def softmax(logits: Tensor, temperature: float = 1.0) -> Tensor:
    return (at_least_float32(logits) / temperature).softmax(-1)


def relu_norm(activations: Tensor, p: float = 3) -> Tensor:
    return normalize(at_least_float32(activations), p, dim=-1).relu()


def relu_orthonormal(activations: Tensor, rotation: Tensor) -> Tensor:
    unit = normalize(at_least_float32(activations), dim=-1)
    # Not a matrix product, which mixed precision would run in 16 bits.
    return (unit[..., None, :] * rotation).sum(-1).relu()


def necessity(m: Tensor) -> Tensor:
    """One minus the largest membership of any other class, for every class."""
    top, where = m.topk(2, dim=-1)
    # The winner is found by its index: comparing values would drop both members of a tie.
    return 1 - top[..., :1].expand_as(m).scatter(-1, where[..., :1], top[..., 1:])


def target_measures(m: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
    """The possibility and the necessity of the true class alone."""
    index = target[..., None]
    return m.gather(-1, index)[..., 0], 1 - m.scatter(-1, index, -1.0).max(-1).values


def credibility(m: Tensor) -> Tensor:
    return (m + necessity(m)) / 2


def training_credibility(m: Tensor, target: Tensor) -> Tensor:
    """Credibility in which each wrong class is measured against the true one."""
    possible, necessary = target_measures(m, target)
    wrong = m + (1 - possible)[..., None]
    return wrong.scatter(-1, target[..., None], (possible + necessary)[..., None]) / 2


def uncertainty(m: Tensor) -> Tensor:
    c = credibility(m)
    return -(c * safe_log(c) + (1 - c) * safe_log(1 - c)).mean(-1) / math.log(2)
