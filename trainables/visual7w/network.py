"""The spatial-attention LSTM, an image stream, and the head that both share."""

import numpy as np
import torch
from torch import Tensor, nn

from seedwise.trainables.layers.attention import AttentionLstm
from seedwise.trainables.layers.linear import Linear
from seedwise.trainables.layers.lstm import State, take
from seedwise.trainables.layers.packing import Packed
from seedwise.trainables.vocabulary import PAD


class Network(nn.Module):
    rotation: Tensor

    def __init__(self, words: int, image_width: int, channels: int, width: int) -> None:
        super().__init__()
        self.image_input = Linear(image_width, width)
        self.embedding = nn.Embedding(words, width)
        self.reader = AttentionLstm(width, channels, max(1, width // 2))
        self.text_stream = Linear(width, width)
        self.image_stream = Linear(image_width, width)
        self.head = nn.Sequential(Linear(width, width), nn.ReLU(), Linear(width, 2, bias=False))
        self.register_buffer("rotation", nn.init.orthogonal_(torch.empty(2, 2)))

    def forward(
        self, vectors: Tensor, maps: Tensor, prompts: np.ndarray, candidates: np.ndarray
    ) -> Tensor:
        """The text stream's activations as (questions, candidates, 2).

        `maps` may have 16 bits. Several candidates share one reading of image and question.
        """
        count, each = candidates.shape[:2]
        tokens = _joined(prompts, candidates[:, 0]) if each == 1 else prompts
        packed = Packed(tokens, maps.device)
        maps = maps.index_select(0, packed.order).to(vectors.dtype)
        keys = self.reader.keys(maps)
        state = self._read_from_start(packed, vectors, keys, maps)
        if each > 1:
            rest = Packed(candidates.reshape(count * each, -1), maps.device)
            gates = take(
                self.reader.lstm.project_tokens(self.embedding(rest.distinct)), rest.tokens
            )
            question = rest.order // each
            state = take(state[0], question), take(state[1], question)
            ranks = packed.order.argsort()[question]
            keys = take(keys.flatten(1), ranks).view(-1, *keys.shape[1:])
            state = self.reader(rest, gates, state, keys, maps.index_select(0, ranks))
        return self.head(self.text_stream(state[0])).view(count, each, 2)

    def image_activations(self, vectors: Tensor) -> Tensor:
        """As (questions, 1, 2): the same for all candidates, so it cannot change their ranking."""
        return self.head(self.image_stream(vectors))[:, None]

    def _read_from_start(
        self, packed: Packed, vectors: Tensor, keys: Tensor, maps: Tensor
    ) -> State:
        count = len(vectors)
        inputs = torch.cat([self.image_input(vectors).relu(), self.embedding(packed.distinct)])
        index = torch.cat([packed.order, count + packed.tokens[count:]])
        gates = take(self.reader.lstm.project_tokens(inputs), index)
        zeros = inputs.new_zeros(count, inputs.shape[1])
        return self.reader(packed, gates, (zeros, zeros), keys, maps)


def _joined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    both = np.concatenate([first, second], 1)
    return np.take_along_axis(both, np.argsort(both == PAD, 1, kind="stable"), 1)
