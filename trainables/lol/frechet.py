"""The Fréchet-compatibility (FC) loss: a composed answer should agree with its components'."""

from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from seedwise.trainables.lol.model import Outputs
from seedwise.trainables.lol.params import FcMode
from seedwise.trainables.vqa2.logic import Composed


def yes_probability(outputs: Outputs, yes_no: list[int], mode: FcMode) -> Tensor:
    """`yes_no` holds the indices of the answers "yes" and "no"."""
    scores = outputs.log_scores[:, yes_no].exp()
    if mode != "released":
        return scores[:, 0] / (scores.sum(-1) + 1e-8)
    # The released code takes a softmax of whatever the model returns, even of gated scores.
    returned = outputs.logits[:, yes_no] if outputs.type_logits is None else scores
    return returned.softmax(-1)[:, 0]


def frechet_bounds(rows: Sequence[Composed], components: Tensor) -> tuple[Tensor, Tensor]:
    """The least and greatest probability of yes that the components' probabilities allow.

    `components` has one probability for each original component of each row, in order.
    """
    terms, is_or = _terms(rows, components)
    # Padding is 1 under AND and 0 under OR, so it changes no bound.
    lower_and = (1 - (1 - terms).sum(-1)).clamp(min=0)
    return (
        torch.where(is_or, terms.amax(-1), lower_and),
        torch.where(is_or, terms.sum(-1).clamp(max=1), terms.amin(-1)),
    )


def fc_loss(rows: Sequence[Composed], whole: Tensor, components: Tensor, mode: FcMode) -> Tensor:
    """`whole` has each row's own probability of yes; `components` is as for `frechet_bounds`."""
    if mode == "released":
        return _released(rows, whole, components)
    lower, upper = frechet_bounds(rows, components.detach())
    mean = (lower + upper) / 2
    targets = {"paper": (mean > 0.5).to(mean), "mean": mean}
    target = whole.detach().clamp(lower, upper) if mode == "interval" else targets[mode]
    return (whole - target).square().mean()


def _released(rows: Sequence[Composed], whole: Tensor, components: Tensor) -> Tensor:
    """A product or capped sum as the target, and the sum of each formula's mean error."""
    terms, is_or = _terms(rows, components)
    target = torch.where(is_or, terms.sum(-1).clamp(max=1), terms.prod(-1))
    counts = Counter(row.formula for row in rows)
    return ((whole - target).square() / whole.new_tensor([counts[r.formula] for r in rows])).sum()


def _terms(rows: Sequence[Composed], components: Tensor) -> tuple[Tensor, Tensor]:
    """A padded row of probabilities per question, flipped where the formula negates."""
    device = components.device
    negated = torch.tensor([part.negated for row in rows for part in row.components], device=device)
    is_or = torch.tensor([row.operator == "or" for row in rows], device=device)
    flipped = torch.where(negated, 1 - components, components)
    each = flipped.split([len(row.components) for row in rows])
    terms = pad_sequence(list(each), batch_first=True, padding_value=-1)
    return torch.where(terms < 0, (~is_or).to(terms).unsqueeze(-1), terms), is_or
