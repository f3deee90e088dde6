"""The built-in `visual7w`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor

from seedwise.errors import UsageError
from seedwise.trainables import losses as choice_losses
from seedwise.trainables.features.images import one_image
from seedwise.trainables.fuzzy.memberships import credibility, relu_orthonormal, softmax
from seedwise.trainables.loop import Part, Trainer, in_order, shuffled
from seedwise.trainables.visual7w import losses
from seedwise.trainables.visual7w.data import Examples, load
from seedwise.trainables.visual7w.metrics import choice_scores, tie_duplicates
from seedwise.trainables.visual7w.network import Network
from seedwise.trainables.visual7w.params import FOUR_WAY_LOSSES, FUZZY_LOSSES, Visual7WParams
from seedwise.trainables.visual7w.questions import encode_candidates, encode_prompts

EVALUATION_BATCH = 16  # questions


class Visual7W(Trainer[Network]):
    """A batch numbers questions for a four-way loss, and else rows: 4 × question + candidate."""

    def __init__(self, params: dict[str, Any], seed: int) -> None:
        self.params = Visual7WParams(**params)
        self.data = load(self.params)
        self.train = self.data.parts["train"]
        self.vectors = self.data.features.vectors
        self.maps = cast(np.ndarray, self.data.features.maps)
        sizes = len(self.data.vocabulary), self.vectors.shape[1], self.maps.shape[2]
        super().__init__(lambda: Network(*sizes, self.params.width), seed, self.params.lr)

    def batches(self) -> list[np.ndarray]:
        if self.params.loss in FOUR_WAY_LOSSES:
            return shuffled(len(self.train), max(1, self.params.batch_size // 4))
        return shuffled(4 * len(self.train), self.params.batch_size)

    def inputs(self, examples: Examples, rows: np.ndarray) -> tuple[Tensor, Tensor, np.ndarray]:
        images = self.data.rows[examples.images[rows]]
        vectors, maps = self.tensor(self.vectors[images]), self.tensor(self.maps[images])
        return vectors, maps, examples.prompts[rows]

    def loss(self, batch: np.ndarray) -> Tensor:
        name = self.params.loss
        if name in FOUR_WAY_LOSSES:
            text = self.model(*self.inputs(self.train, batch), self.train.candidates[batch])
            logits, right = text[..., 0] - text[..., 1], self.tensor(self.train.right[batch])
            return choice_losses.find(FOUR_WAY_LOSSES[name])(logits, right, self.params).mean()
        rows, places = np.divmod(batch, 4)
        vectors, maps, prompts = self.inputs(self.train, rows)
        text = self.model(vectors, maps, prompts, self.train.candidates[rows, places][:, None])
        streams = torch.stack([self.model.image_activations(vectors), text])[:, :, 0]
        target = self.tensor(places != self.train.right[rows]).long()
        if name == "ce":
            return losses.ce(streams, target).mean()
        return getattr(losses, name)(self.memberships(streams), target, self.params).mean()

    def memberships(self, activations: Tensor) -> Tensor:
        if self.params.memberships == "softmax":
            return softmax(activations, self.params.temperature)
        return relu_orthonormal(activations, self.model.rotation)

    def judge(
        self, vectors: Tensor, maps: Tensor, prompts: np.ndarray, candidates: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each candidate's score, and whether its text row lies in the head's dead zone."""
        text = self.model(vectors, maps, prompts, candidates)
        dead = torch.zeros_like(text[..., 0], dtype=torch.bool)
        if self.params.loss in FOUR_WAY_LOSSES:
            scores = text[..., 0] - text[..., 1]
        else:
            image = self.model.image_activations(vectors)
            if self.params.loss in FUZZY_LOSSES:
                image, text = self.memberships(image), self.memberships(text)
                dead = (text == 0).all(-1)
                image, text = credibility(image), credibility(text)
            scores = candidate_scores(image, text)
        return tie_duplicates(scores.cpu().numpy(), candidates), dead.cpu().numpy()

    def evaluate(self, part: Part) -> dict[str, float]:
        examples = self.data.parts[part]
        # Filled in place: small results kept between large buffers would fragment the heap.
        scores, dead = np.empty((len(examples), 4)), np.empty((len(examples), 4), bool)
        for rows in in_order(len(examples), EVALUATION_BATCH):
            inputs = self.inputs(examples, rows)
            scores[rows], dead[rows] = self.judge(*inputs, examples.candidates[rows])
        return choice_scores(scores, examples.right, examples.types) | {"dead_zone": dead.mean()}

    def ask(self, image: Path, question: str, choices: Sequence[str] = ()) -> str:
        """The best of `choices`, or all that tie for it, joined by " | "."""
        if len(choices) < 2:
            raise UsageError("a visual7w model picks among answers. Give --choice at least twice.")
        features = one_image(image, self.params.backbone, self.vectors.shape[1])
        with self.evaluating():
            (scores,), _ = self.judge(
                self.tensor(features.vectors),
                self.tensor(cast(np.ndarray, features.maps)),
                encode_prompts([question], self.data.vocabulary),
                encode_candidates([choices], self.data.vocabulary),
            )
        return " | ".join(choices[i] for i in np.flatnonzero(scores == scores.max()).tolist())


def candidate_scores(image: Tensor, text: Tensor) -> Tensor:
    """The mean over both streams of the probability of "right", given their logits."""
    # In 64 bits, since 32 round confident logits to exactly 1, which would count as a tie.
    return (image.double().softmax(-1)[..., 0] + text.double().softmax(-1)[..., 0]) / 2
