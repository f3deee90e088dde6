"""What the DAQUAR models share: batches, scoring, and answering a new question."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean

import numpy as np
from torch import Tensor

from seedwise.errors import UsageError
from seedwise.trainables.daquar.data import Examples, load
from seedwise.trainables.daquar.params import DaquarParams
from seedwise.trainables.daquar.questions import question_words
from seedwise.trainables.daquar.wordnet import find_wordnet
from seedwise.trainables.features.images import one_image
from seedwise.trainables.layers.packing import Packed
from seedwise.trainables.loop import Model, Part, Trainer, in_order, shuffled
from seedwise.trainables.vocabulary import pad

Answer = tuple[str, ...]
EVALUATION_BATCH = 256


class DaquarTrainer(Trainer[Model]):
    """A subclass adds `build`, `loss` and `predict`. A batch is an array of training rows."""

    def __init__(self, params: DaquarParams, seed: int, weight_decay: float = 0.0) -> None:
        text, self.vectors = load(params)
        self.parts, self.vocabulary, self.train = text.parts, text.vocabulary, text.parts["train"]
        self.batch_size, self.backbone = params.batch_size, params.backbone
        super().__init__(self.build, seed, params.lr, weight_decay)

    @abstractmethod
    def build(self) -> Model: ...

    @abstractmethod
    def predict(self, images: Tensor, questions: Packed) -> list[Answer]: ...

    def batches(self) -> list[np.ndarray]:
        return shuffled(len(self.train), self.batch_size)

    def inputs(self, examples: Examples, rows: np.ndarray) -> tuple[Tensor, Packed]:
        images = self.tensor(self.vectors[examples.images[rows]])
        return images, Packed(examples.questions[rows], self.device)

    def in_batches(self, part: Part) -> Iterator[tuple[Tensor, Packed]]:
        examples = self.parts[part]
        return (self.inputs(examples, rows) for rows in in_order(len(examples), EVALUATION_BATCH))

    def evaluate(self, part: Part) -> dict[str, float]:
        predicted = [answer for inputs in self.in_batches(part) for answer in self.predict(*inputs)]
        return answer_scores(predicted, self.parts[part].answers, with_wups=part == "test")

    def ask(self, image: Path, question: str, choices: Sequence[str] = ()) -> str:
        if choices:
            raise UsageError("a DAQUAR model finds its own answer. Leave the choices out.")
        if not (words := question_words(question)):
            raise UsageError("the question is empty.")
        vectors = one_image(image, self.backbone, self.vectors.shape[1]).vectors
        with self.evaluating():
            tokens = Packed(pad([self.vocabulary.encode(words)]), self.device)
            return ", ".join(self.predict(self.tensor(vectors), tokens)[0])


def answer_scores(
    predicted: list[Answer], truth: list[Answer], with_wups: bool = False
) -> dict[str, float]:
    pairs = list(zip(predicted, truth, strict=True))
    scores = {"accuracy": fmean(set(answer) == set(true) for answer, true in pairs)}
    if with_wups and (wordnet := find_wordnet()):
        from seedwise.trainables.daquar.wups import wu_palmer, wups  # NLTK is slow to import

        for level in (0.9, 0.0):
            each = (wups(answer, true, level, wu_palmer(wordnet)) for answer, true in pairs)
            scores[f"wups_{level}"] = fmean(each)
    return scores
