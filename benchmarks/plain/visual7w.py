"""The Visual7W model in plain torch. It projects the map once per batch, not at every step."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

from .common import Plain, choice_loss, chunks, cosine, split_target, tokens, training_credibility


class Visual7W(Plain):
    lstms = {"cell": "reader.lstm"}

    def __init__(self, built_in):
        super().__init__(built_in)
        self.data = built_in.data
        width, half = self.params.width, self.params.width // 2
        image_width, channels = built_in.vectors.shape[1], built_in.maps.shape[2]
        self.image_input = nn.Linear(image_width, width)
        self.embedding = nn.Embedding(len(self.data.vocabulary), width)
        self.reader = nn.ModuleDict(
            {
                "key": nn.Linear(channels, half, bias=False),
                "query": nn.Linear(width, half, bias=False),
                "score": nn.Linear(half, 1, bias=False),
                "glimpse": nn.Linear(channels, half),
            }
        )
        self.cell = nn.LSTMCell(half + width, width)
        self.text_stream = nn.Linear(width, width)
        self.image_stream = nn.Linear(image_width, width)
        self.head = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 2, False))
        self.register_buffer("rotation", torch.eye(2))

    def forward(self, part, numbers):
        """Both streams' activations for rows that are numbered 4 × question + candidate."""
        examples, (rows, places) = self.data.parts[part], np.divmod(numbers, 4)
        images = self.data.rows[examples.images[rows]]
        vectors = torch.from_numpy(self.data.features.vectors[images])
        maps = torch.from_numpy(self.data.features.maps[images]).float()
        both = np.concatenate([examples.prompts[rows, 1:], examples.candidates[rows, places]], 1)
        words = tokens(np.array([sorted(row, key=lambda token: token == 0) for row in both]))
        inputs = torch.cat([self.image_input(vectors).relu()[:, None], self.embedding(words)], 1)
        keys, outputs = self.reader.key(maps), []
        h = c = torch.zeros_like(inputs[:, 0])
        for x in inputs.unbind(1):
            alpha = self.reader.score(torch.tanh(keys + self.reader.query(h)[:, None])).softmax(1)
            glimpse = self.reader.glimpse(torch.bmm(alpha.mT, maps)[:, 0]).relu()
            h, c = self.cell(torch.cat([glimpse, x], 1), (h, c))
            outputs.append(h)
        final = torch.stack(outputs, 1)[torch.arange(len(words)), (words != 0).sum(1)]
        return self.head(self.image_stream(vectors)), self.head(self.text_stream(final))

    def memberships(self, a):
        return (F.normalize(a) @ self.rotation.T).relu()

    def loss(self, batch):
        name, right = self.params.loss, self.data.parts["train"].right
        if name in ("softmax", "grouping"):
            logits = self.scores("train", batch)
            return choice_loss(name.replace("softmax", "ce"), logits, torch.tensor(right[batch]))
        streams, target = self("train", batch), torch.tensor(batch % 4 != right[batch // 4]).long()
        if name == "ce":
            return sum(F.cross_entropy(a, target) for a in streams) / 2
        loss = support = 0
        for m in map(self.memberships, streams):
            error = training_credibility(m, target) - F.one_hot(target, 2)
            loss += (error**2).sum(1).mean() / 2
            loss += 0.3 * F.cross_entropy((m + 1 - m.flip(1)) / 2, target) / 2
            support += cosine(*split_target(m, target)[1:]) / 2
        return loss if name == "fume" else loss - 0.1 * (support + 1e-8).log().mean()

    def scores(self, part, questions):
        streams = self(part, (4 * questions[:, None] + np.arange(4)).ravel())
        if self.params.loss in ("softmax", "grouping"):
            return (streams[1][:, 0] - streams[1][:, 1]).view(-1, 4)
        if self.params.loss != "ce":
            streams = [(m + 1 - m.flip(1)) / 2 for m in map(self.memberships, streams)]
        return sum(z.softmax(1)[:, 0] for z in streams).view(-1, 4) / 2

    @torch.no_grad()
    def accuracy(self, part):
        right = torch.tensor(self.data.parts[part].right)
        scores = torch.cat([self.scores(part, rows) for rows in chunks(len(right), 8)])
        return ((scores < scores.gather(1, right[:, None])).sum(1) == 3).double().mean().item()
