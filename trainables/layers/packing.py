"""Lays a batch of token sequences out step by step, without padding."""

from itertools import pairwise

import numpy as np
import torch

from seedwise.trainables.vocabulary import PAD


class Packed:
    """Holds the first token of every sequence, then every second token, and so on.

    Within a step the longest sequence comes first, so those that go on are always a prefix.
    A *position* is an index into this layout, and a *row* one into the batch as it was given.
    """

    def __init__(self, padded: np.ndarray, device: torch.device) -> None:
        lengths = (padded != PAD).sum(1)
        order = np.argsort(-lengths, kind="stable")
        self._steps, ranks = np.nonzero(np.arange(lengths.max())[:, None] < lengths[order])
        self._rows, self._device = order[ranks], device
        starts = np.concatenate([[0], np.bincount(self._steps).cumsum()])
        distinct, tokens = np.unique(padded[self._rows, self._steps], return_inverse=True)
        later = self._steps > 0

        self.spans = [slice(start, stop) for start, stop in pairwise(starts.tolist())]
        self.order = self._tensor(order)  # the row of each sequence, longest first
        self.rows = self._tensor(self._rows)  # the row at each position
        self.distinct = self._tensor(distinct)  # every token that occurs, once
        self.tokens = self._tensor(tokens)  # at each position, an index into `distinct`
        self.last = self._tensor(starts[lengths - 1] + order.argsort())  # each row's last position
        # For the positions after the first step, the position one step earlier.
        self.earlier = self._tensor(starts[self._steps[later] - 1] + ranks[later])

    def alike(self, padded: np.ndarray) -> torch.Tensor:
        """Another array of the same shape, such as the targets, in this layout."""
        return self._tensor(padded[self._rows, self._steps])

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.as_tensor(array, dtype=torch.long, device=self._device)
