"""The three DAQUAR models in plain torch."""

import math

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

from .common import Plain, choice_loss, chunks, final_state, tokens, training_credibility


class Daquar(Plain):
    def __init__(self, built_in):
        super().__init__(built_in)
        self.parts, self.words = built_in.parts, built_in.vocabulary.words
        self.register_buffer("vectors", torch.tensor(np.array(built_in.vectors)), persistent=False)
        self.width, self.image_width = self.params.width, self.vectors.shape[1]
        self.classes = self.parts["train"].classes

    def inputs(self, part, rows):
        examples, device = self.parts[part], self.vectors.device
        return self.vectors[examples.images[rows]], tokens(examples.questions[rows], device)

    def labels(self, batch):
        return torch.tensor(self.parts["train"].labels[batch], device=self.vectors.device)

    def predict(self, images, questions):
        return [self.classes[k] for k in self(images, questions).argmax(1).tolist()]

    @torch.no_grad()
    def accuracy(self, part):
        self.eval()
        truth = self.parts[part].answers
        batches = (self.predict(*self.inputs(part, rows)) for rows in chunks(len(truth), 256))
        found = [answer for batch in batches for answer in batch]
        return np.mean([set(a) == set(b) for a, b in zip(found, truth, strict=True)])


class Seq2Seq(Daquar):
    lstms = {"encoder": "encoder", "decoder": "decoder"}

    def __init__(self, built_in):
        super().__init__(built_in)
        self.prompts, self.targets = built_in.prompts, built_in.targets
        self.image = nn.Linear(self.image_width, self.width, bias=False)
        self.embedding = nn.Embedding(len(self.words), self.width)
        self.encoder = nn.LSTM(2 * self.width, self.width, batch_first=True)
        self.decoder = nn.LSTM(2 * self.width, self.width, batch_first=True)
        self.output = nn.Linear(self.width, len(self.words))

    def beside(self, x, words):
        return torch.cat([x[:, None].repeat(1, words.shape[1], 1), self.embedding(words)], 2)

    def start(self, images, questions):
        x = torch.tanh(self.image(images))
        return x, final_state(self.encoder, self.beside(x, questions), questions)

    def loss(self, batch):
        x, state = self.start(*self.inputs("train", batch))
        hidden, _ = self.decoder(self.beside(x, tokens(self.prompts[batch], x.device)), state)
        targets = tokens(self.targets[batch], x.device)
        return choice_loss(
            self.params.loss, self.output(hidden[targets != 0]), targets[targets != 0]
        )

    def predict(self, images, questions):
        x, state = self.start(images, questions)
        said = torch.ones(len(x), 1, device=x.device).long()
        while said.shape[1] <= 8 and not (said == 2).any(1).all():
            hidden, state = self.decoder(self.beside(x, said[:, -1:]), state)
            logits = self.output(hidden).index_fill(2, said.new_tensor([0, 1, 3]), -torch.inf)
            said = torch.cat([said, logits.argmax(2)], 1)
        return [[self.words[k] for k in row[1 : [*row, 2].index(2)]] for row in said.tolist()]


class LateFusion(Daquar):
    lstms = {"lstm": "lstm"}

    def __init__(self, built_in):
        super().__init__(built_in)
        width = self.width
        self.image, tanh, self.question, first, second = (
            nn.Sequential(nn.Linear(inputs, width), nn.Tanh())
            for inputs in (self.image_width, width, width, width, width)
        )
        self.embedding = nn.Sequential(nn.Embedding(len(self.words), width), tanh)
        self.lstm = nn.LSTM(width, width, batch_first=True)
        self.classifier = nn.Sequential(first, second, nn.Linear(width, len(self.classes)))

    def forward(self, images, questions):
        hidden, _ = final_state(self.lstm, self.embedding(questions), questions)
        return self.classifier(self.image(images) * self.question(hidden[0]))

    def loss(self, batch):
        return choice_loss(self.params.loss, self(*self.inputs("train", batch)), self.labels(batch))


class Fuml(Daquar):
    lstms = {"lstm": "lstm"}

    def __init__(self, built_in):
        super().__init__(built_in)
        self.embedding = nn.Embedding(len(self.words), self.width)
        self.lstm = nn.LSTM(self.width, self.width, batch_first=True)
        self.image, self.question = self.view(self.image_width), self.view(self.width)

    def view(self, inputs):
        layers = (
            nn.Sequential(nn.Linear(n, self.width), nn.ReLU(), nn.Dropout(self.params.dropout))
            for n in (inputs, self.width)
        )
        return nn.Sequential(*layers, nn.Linear(self.width, len(self.classes)))

    def memberships(self, images, questions):
        """Those of the image, of the question, and of their fusion."""
        hidden, _ = final_state(self.lstm, self.embedding(questions), questions)
        views = [F.normalize(a, p=3).relu() for a in (self.image(images), self.question(hidden[0]))]
        agreement = F.cosine_similarity(*views)
        weights = torch.stack([(1 - uncertainty(m)) * agreement for m in views]).softmax(0)
        return *views, weights[0, :, None] * views[0] + weights[1, :, None] * views[1]

    def forward(self, images, questions):
        return self.memberships(images, questions)[2]

    def loss(self, batch):
        target, total = self.labels(batch), 0
        for m in self.memberships(*self.inputs("train", batch)):
            r, true = training_credibility(m, target), F.one_hot(target, m.shape[1]).bool()
            total -= torch.where(true, r, 1 - r).clamp_min(1e-7).log().sum(1).mean()
        return total


def uncertainty(m):
    top, index = m.topk(2)
    rival = torch.where(F.one_hot(index[:, 0], m.shape[1]).bool(), top[:, 1:], top[:, :1])
    c = (m + 1 - rival) / 2
    return sum(-t * t.clamp_min(1e-7).log() for t in (c, 1 - c)).mean(1) / math.log(2)
