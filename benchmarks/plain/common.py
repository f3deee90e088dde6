"""The plain training loop and losses, and the bookkeeping that pairs weights with a built-in's."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pack_padded_sequence


def tokens(padded, device=None):
    """Cut to the batch's longest sequence."""
    return torch.tensor(padded[:, : (padded != 0).sum(1).max()], device=device).long()


def final_state(lstm, inputs, words):
    return lstm(pack_padded_sequence(inputs, (words != 0).sum(1).cpu(), True, False))[1]


def split_target(m, target):
    """Where the true class is, its possibility and its necessity."""
    true = F.one_hot(target, m.shape[-1]).bool()
    return true, (m * true).sum(-1), 1 - m.masked_fill(true, 0).max(-1).values


def training_credibility(m, target):
    true, possible, necessary = split_target(m, target)
    return torch.where(true, (possible + necessary)[..., None], m + 1 - possible[..., None]) / 2


def cosine(x, y):
    return x * y / ((x**2 + y**2 + 1e-8).sqrt() + 1e-8)


def choice_loss(name, logits, target):
    """The losses at their default weights."""
    if name == "ce":
        return F.cross_entropy(logits, target)
    m = logits.softmax(1)
    true, x, y = split_target(m, target)
    if name == "grouping":
        y = (1 - m.masked_fill(true, 0)).prod(1)
        return -(2**0.5 * x * y / (x**2 + y**2).sqrt() + 1e-8).log().mean()
    loss = F.cross_entropy(training_credibility(m, target), target)
    return loss if name == "fml" else loss + (1 - cosine(x, y)).mean()


class Plain(nn.Module):
    """A subclass adds `loss(batch)` and `accuracy(part)`, and has the built-in's layer names."""

    lstms = {}

    def __init__(self, built_in):
        super().__init__()
        self.params = built_in.params

    def train_on(self, batches, optimizer):
        self.train()
        for batch in batches:
            optimizer.zero_grad()
            self.loss(batch).backward()
            nn.utils.clip_grad_norm_(self.parameters(), 1.0)
            optimizer.step()

    def adam(self):
        decay = getattr(self.params, "weight_decay", 0)
        return torch.optim.Adam(self.parameters(), self.params.lr, weight_decay=decay)

    def in_own_layout(self, tensors):
        """A built-in's weights or gradients, by name, as this model lays them out."""
        tensors = dict(tensors)
        for own, theirs in self.lstms.items():
            end = "_l0" if isinstance(self.get_submodule(own), nn.LSTM) else ""
            parts = [tensors.pop(f"{theirs}.{x}_weight", None) for x in ("context", "token")]
            tensors[f"{own}.weight_ih{end}"] = torch.cat([p for p in parts if p is not None], 1)
            tensors[f"{own}.weight_hh{end}"] = tensors.pop(f"{theirs}.hidden_weight")
            biases = tensors.pop(f"{theirs}.biases")
            tensors[f"{own}.bias_ih{end}"], tensors[f"{own}.bias_hh{end}"] = biases
        return tensors


def chunks(count, size):
    return [np.arange(start, min(start + size, count)) for start in range(0, count, size)]
