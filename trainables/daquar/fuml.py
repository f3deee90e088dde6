"""FUML with two views, the image and the question. The pairing of views is this project's."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from seedwise.trainables import losses
from seedwise.trainables.daquar.params import FumlParams
from seedwise.trainables.daquar.trainer import Answer, DaquarTrainer, answer_scores
from seedwise.trainables.fuzzy.fusion import fuml_loss, fuse
from seedwise.trainables.fuzzy.memberships import relu_norm, safe_log, softmax, uncertainty
from seedwise.trainables.layers.linear import Linear
from seedwise.trainables.layers.lstm import Lstm
from seedwise.trainables.layers.packing import Packed
from seedwise.trainables.loop import Part


class Network(nn.Module):
    def __init__(self, words: int, image_width: int, classes: int, params: FumlParams) -> None:
        super().__init__()
        width = params.width

        def dense(inputs: int) -> nn.Module:
            return nn.Sequential(Linear(inputs, width), nn.ReLU(), nn.Dropout(params.dropout))

        self.embedding = nn.Embedding(words, width)
        self.lstm = Lstm(width)
        self.image, self.question = (
            nn.Sequential(dense(inputs), dense(width), Linear(width, classes))
            for inputs in (image_width, width)
        )

    def forward(self, images: Tensor, questions: Packed) -> Tensor:
        """Activations as (views, rows, classes)."""
        _, (final, _) = self.lstm(questions, self.embedding(questions.distinct))
        return torch.stack([self.image(images), self.question(final)])


class Fuml(DaquarTrainer[Network]):
    """With a loss other than `fuml`, memberships are softmax outputs and are fused the same way."""

    def __init__(self, params: dict[str, Any], seed: int) -> None:
        self.params = FumlParams(**params)
        super().__init__(self.params, seed, self.params.weight_decay)

    def build(self) -> Network:
        words, classes = len(self.vocabulary), len(self.train.classes)
        return Network(words, self.vectors.shape[1], classes, self.params)

    def memberships(self, activations: Tensor) -> Tensor:
        return relu_norm(activations) if self.params.loss == "fuml" else softmax(activations)

    def loss(self, batch: np.ndarray) -> Tensor:
        activations = self.model(*self.inputs(self.train, batch))
        views, target = self.memberships(activations), self.tensor(self.train.labels[batch])
        if self.params.loss == "fuml":
            return fuml_loss(views, target).mean()
        loss, fused = losses.find(self.params.loss), safe_log(fuse(views).memberships)
        return torch.stack(
            [loss(z, target, self.params).mean() for z in (fused, *activations)]
        ).sum()

    def answers(self, m: Tensor) -> list[Answer]:
        return [self.train.classes[k] for k in m.argmax(1).tolist()]

    def predict(self, images: Tensor, questions: Packed) -> list[Answer]:
        return self.answers(fuse(self.memberships(self.model(images, questions))).memberships)

    def evaluate(self, part: Part) -> dict[str, float]:
        truth = self.parts[part].answers
        views = self.memberships(torch.cat([self.model(*x) for x in self.in_batches(part)], 1))
        fusion = fuse(views)
        predicted, doubt = self.answers(fusion.memberships), uncertainty(fusion.memberships)
        scores = answer_scores(predicted, truth, with_wups=part == "test")
        scores |= {"uncertainty": doubt.mean().item(), "conflict": fusion.conflicts.mean().item()}
        for view, m, u in zip(("image", "question"), views, fusion.uncertainties, strict=True):
            scores[f"{view}_accuracy"] = answer_scores(self.answers(m), truth)["accuracy"]
            scores[f"{view}_uncertainty"] = u.mean().item()
        for number, rows in enumerate(doubt.argsort(stable=True).tensor_split(4), 1):
            if picked := rows.tolist():
                quarter = answer_scores([predicted[i] for i in picked], [truth[i] for i in picked])
                scores[f"quartile{number}_accuracy"] = quarter["accuracy"]
                scores[f"quartile{number}_uncertainty"] = doubt[rows].mean().item()
        return scores
