"""The late-fusion baseline: image and question meet once, in an element-wise product."""

from typing import Any

import numpy as np
from torch import Tensor, nn

from seedwise.trainables import losses
from seedwise.trainables.daquar.params import AnswerParams
from seedwise.trainables.daquar.trainer import Answer, DaquarTrainer
from seedwise.trainables.layers.linear import Linear
from seedwise.trainables.layers.lstm import Lstm
from seedwise.trainables.layers.packing import Packed


class Network(nn.Module):
    def __init__(self, words: int, image_width: int, width: int, classes: int) -> None:
        super().__init__()

        def dense(inputs: int = width) -> nn.Module:
            return nn.Sequential(Linear(inputs, width), nn.Tanh())

        self.image = dense(image_width)
        self.embedding = nn.Sequential(nn.Embedding(words, width), dense())
        self.lstm = Lstm(width)
        self.question = dense()
        self.classifier = nn.Sequential(dense(), dense(), Linear(width, classes))

    def forward(self, images: Tensor, questions: Packed) -> Tensor:
        _, (final, _) = self.lstm(questions, self.embedding(questions.distinct))
        return self.classifier(self.image(images) * self.question(final))


class LateFusion(DaquarTrainer[Network]):
    def __init__(self, params: dict[str, Any], seed: int) -> None:
        self.params = AnswerParams(**params)
        super().__init__(self.params, seed)

    def build(self) -> Network:
        words, classes = len(self.vocabulary), len(self.train.classes)
        return Network(words, self.vectors.shape[1], self.params.width, classes)

    def loss(self, batch: np.ndarray) -> Tensor:
        logits = self.model(*self.inputs(self.train, batch))
        target = self.tensor(self.train.labels[batch])
        return losses.find(self.params.loss)(logits, target, self.params).mean()

    def predict(self, images: Tensor, questions: Packed) -> list[Answer]:
        return [self.train.classes[k] for k in self.model(images, questions).argmax(1).tolist()]
