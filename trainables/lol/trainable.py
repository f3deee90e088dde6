"""The built-in `lol`. A run is either stage 1, or stage 2 on top of a shared stage 1."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from seedwise.trainables.lol import frechet
from seedwise.trainables.lol.corpus import Row, load_corpus
from seedwise.trainables.lol.encoders import load_lxmert, load_tokenizer
from seedwise.trainables.lol.finetuning import EVALUATION_BATCH, FineTuner
from seedwise.trainables.lol.images import load_regions
from seedwise.trainables.lol.losses import Targets, supervised_losses
from seedwise.trainables.lol.model import Inputs, LensOfLogic, Outputs
from seedwise.trainables.lol.once import best_weights
from seedwise.trainables.lol.params import LolParams
from seedwise.trainables.lol.parsing import Parse, parse
from seedwise.trainables.lol.scoring import (
    Asked,
    Parser,
    Reply,
    detailed_scores,
    labels,
    main_scores,
)
from seedwise.trainables.lol.tagger import Tagger
from seedwise.trainables.loop import Part
from seedwise.trainables.vqa2.accuracy import soft_targets
from seedwise.trainables.vqa2.logic import Composed
from seedwise.trainables.vqa2.questions import ANSWER_TYPES, load_answers

MAX_TOKENS = 60


class Lol(FineTuner[LensOfLogic]):
    def __init__(self, params: dict[str, Any], seed: int) -> None:
        self.params = p = LolParams(**params)
        corpus = load_corpus(p)
        rows, self.scored = corpus.training_mix(p), corpus.scored
        self.regions = load_regions(p, corpus)
        self.answers = load_answers(corpus.folder, corpus.questions["train"], p.min_answer_count)
        self.numbers = {answer: number for number, answer in enumerate(self.answers)}
        self.yes_no = [self.numbers["yes"], self.numbers["no"]]
        self.tokenizer = load_tokenizer(p, (row.question for row in rows), MAX_TOKENS)
        lr = p.stage2_lr if p.stage == 2 and p.stage2_lr else p.lr
        super().__init__(self._build, rows, p, seed, lr, p.steps)

    def step(self) -> dict[str, float]:
        p = self.params
        if p.stage == 2 and self.epoch == 0:
            epochs = min(p.stage2_from, p.epochs)
            weights = best_weights(Lol, p.first_stage(), self.seed, epochs, "val_mean")
            self.model.load_state_dict(weights)
        return super().step()

    def loss(self, batch: list[Row]) -> Tensor:
        outputs = self.forward([(row.image_id, row.question) for row in batch])
        losses, weights = supervised_losses(outputs, self._targets(batch)), self.params.weights
        composed = {place: row for place, row in enumerate(batch) if isinstance(row, Composed)}
        if weights.get("fc") and composed:
            losses["fc"] = self._fc_loss(outputs, composed)
        return torch.stack([weights[term] * loss for term, loss in losses.items()]).sum()

    def evaluate(self, part: Part) -> dict[str, float]:
        scored, ask = self.scored[part], partial(self._answer, {})
        closed_only = self.params.train_on.startswith("yes_no")
        scores = main_scores(scored.vqa, scored.composed, ask, closed_only)
        if part == "test":
            scores |= detailed_scores(scored.composed, ask, self._trained_parser())
        return scores

    def forward(self, asked: Sequence[Asked]) -> Outputs:
        image_ids, texts = zip(*asked, strict=True)
        tokens = self.tokens(self.tokenizer.encode_batch_fast(texts))
        regions = map(self.tensor, self.regions.gather(image_ids))
        with self.autocast():
            return self.model(Inputs(*tokens, *regions))

    def _build(self) -> LensOfLogic:
        encoder = load_lxmert(self.params, self.tokenizer.get_vocab_size(), self.regions.width)
        return LensOfLogic(encoder, encoder.config.hidden_size, self.params.variant, self.answers)

    def _targets(self, batch: list[Row]) -> Targets:
        scores = np.zeros((len(batch), len(self.answers)), np.float32)
        for own, row in zip(scores, batch, strict=True):
            given = soft_targets([row.answer] * 10 if isinstance(row, Composed) else row.answers)
            for answer in given.keys() & self.numbers.keys():
                own[self.numbers[answer]] = given[answer]
        types, connectives = zip(*map(labels, batch), strict=True)
        return Targets(
            self.tensor(scores),
            self.tensor(np.array([ANSWER_TYPES.index(one) for one in types])),
            self.tensor(np.array(connectives, np.float32)),
        )

    def _fc_loss(self, outputs: Outputs, composed: dict[int, Composed]) -> Tensor:
        mode, rows = self.params.fc_mode, list(composed.values())
        asked = [(row.image_id, part.text) for row in rows for part in row.components]
        with torch.set_grad_enabled(mode == "released"):
            components = frechet.yes_probability(self.forward(asked), self.yes_no, mode)
        whole = frechet.yes_probability(outputs, self.yes_no, mode)[list(composed)]
        return frechet.fc_loss(rows, whole, components, mode)

    def _answer(self, known: dict[Asked, Reply], asked: Iterable[Asked]) -> dict[Asked, Reply]:
        """Adds the replies that `known` lacks, asking questions of like length together."""
        new = sorted({one for one in asked if one not in known}, key=lambda q: (len(q[1]), q))
        for start in range(0, len(new), EVALUATION_BATCH):
            batch = new[start : start + EVALUATION_BATCH]
            known.update(zip(batch, self._replies(self.forward(batch)), strict=True))
        return known

    def _replies(self, outputs: Outputs) -> list[Reply]:
        scores = outputs.log_scores
        yes, no = scores[:, self.yes_no].unbind(-1)
        types: list[Any] = [None] * len(scores)
        connectives: list[Any] = types
        if outputs.type_logits is not None:
            types = [ANSWER_TYPES[number] for number in outputs.type_logits.argmax(-1).tolist()]
        if outputs.connective_logits is not None:
            connectives = list(map(tuple, (outputs.connective_logits > 0).tolist()))
        answers = [self.answers[number] for number in scores.argmax(-1).tolist()]
        return list(map(Reply, answers, (yes > no).tolist(), types, connectives))

    def _trained_parser(self) -> Parser | None:
        if not (params := self.params.tagger()):
            return None
        with torch.enable_grad():
            weights = best_weights(Tagger, params, self.seed, params.epochs, "val_f1")
        tagger = Tagger(dict(params), self.seed)
        tagger.model.load_state_dict(weights)

        def parse_all(rows: Sequence[Composed]) -> list[Parse | None]:
            questions = [row.question for row in rows]
            return list(map(parse, questions, tagger.tag(questions)))

        return parse_all
