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

    def predict(self, images: Tensor, questions: Packed) -> list[Answer]:
        return [self.train.classes[k] for k in self._measures(images, questions)[0][0].tolist()]

    def evaluate(self, part: Part) -> dict[str, float]:
        truth = self.parts[part].answers
        by_batch = zip(*(self._measures(*inputs) for inputs in self.in_batches(part)), strict=True)
        picks, doubts, conflicts = (torch.cat(each, 1) for each in by_batch)
        predicted, *by_view = ([self.train.classes[k] for k in row] for row in picks.tolist())
        doubt = doubts[0]
        scores = answer_scores(predicted, truth, with_wups=part == "test")
        scores |= {"uncertainty": doubt.mean().item(), "conflict": conflicts.mean().item()}
        for view, answers, u in zip(("image", "question"), by_view, doubts[1:], strict=True):
            scores[f"{view}_accuracy"] = answer_scores(answers, truth)["accuracy"]
            scores[f"{view}_uncertainty"] = u.mean().item()
        for number, rows in enumerate(doubt.argsort(stable=True).tensor_split(4), 1):
            if picked := rows.tolist():
                quarter = answer_scores([predicted[i] for i in picked], [truth[i] for i in picked])
                scores[f"quartile{number}_accuracy"] = quarter["accuracy"]
                scores[f"quartile{number}_uncertainty"] = doubt[rows].mean().item()
        return scores

    def _measures(self, images: Tensor, questions: Packed) -> tuple[Tensor, Tensor, Tensor]:
        """The class and the uncertainty of the fusion and of each view, and the conflicts."""
        views = self.memberships(self.model(images, questions))
        fused, doubts, conflicts, _ = fuse(views)
        picks = torch.cat([fused.argmax(-1)[None], views.argmax(-1)])
        return picks, torch.cat([uncertainty(fused)[None], doubts]), conflicts
