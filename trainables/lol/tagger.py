"""The built-in `lol_parser`: a token classifier that finds a composed question's components."""

from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from seedwise.errors import DataError
from seedwise.trainables.lol.corpus import load_corpus
from seedwise.trainables.lol.encoders import load_tagger, load_tokenizer
from seedwise.trainables.lol.finetuning import EVALUATION_BATCH, FineTuner
from seedwise.trainables.lol.params import ParserParams
from seedwise.trainables.lol.parsing import OUTSIDE, TAGS, parser_scores, true_tags, word_starts
from seedwise.trainables.loop import Part, in_order
from seedwise.trainables.vqa2.formulas import SetName
from seedwise.trainables.vqa2.logic import Composed

MAX_TOKENS = 128
# Chains make up half of the training rows, since they alone have more than two components.
SHARES: dict[SetName, float] = {"chains": 0.5, "compose": 0.25, "supplement": 0.25}


class Tagger(FineTuner[nn.Module]):
    def __init__(self, params: dict[str, Any], seed: int) -> None:
        p = ParserParams(**params)
        rows, self.scored = tagger_rows(p)
        self.tokenizer = load_tokenizer(p, (row.question for row in rows), MAX_TOKENS)
        size = self.tokenizer.get_vocab_size()
        super().__init__(lambda: load_tagger(p, size, len(TAGS)), rows, p, seed, p.lr, p.epochs)

    def loss(self, batch: list[Composed]) -> Tensor:
        logits = self._word_logits([row.question for row in batch])
        tags = [
            tag
            for row, own in zip(batch, logits, strict=True)
            for tag in true_tags(row)[: len(own)]
        ]
        return F.cross_entropy(torch.cat(logits), torch.tensor(tags, device=self.device))

    def evaluate(self, part: Part) -> dict[str, float]:
        rows = self.scored[part]
        return parser_scores(rows, self.tag([row.question for row in rows]))

    def tag(self, questions: Sequence[str]) -> list[list[int]]:
        """A tag for each word. Words past the token limit are outside every component."""
        texts, tagged = sorted(set(questions), key=lambda text: (len(text), text)), {}
        with self.evaluating():
            for numbers in in_order(len(texts), EVALUATION_BATCH):
                batch = [texts[number] for number in numbers]
                for text, logits in zip(batch, self._word_logits(batch), strict=True):
                    unread = len(word_starts(text)) - len(logits)
                    tagged[text] = logits.argmax(-1).tolist() + [OUTSIDE] * unread
        return [tagged[question] for question in questions]

    def _word_logits(self, questions: list[str]) -> list[Tensor]:
        """For each question, the logits at the first sub-word of each word."""
        encodings = self.tokenizer.encode_batch(questions)
        with self.autocast():
            logits = self.model(*self.tokens(encodings)).logits.float()
        firsts = (
            takewhile(lambda token: token is not None, map(one.char_to_token, word_starts(text)))
            for one, text in zip(encodings, questions, strict=True)
        )
        return [own[list(tokens)] for own, tokens in zip(logits, firsts, strict=True)]


def tagger_rows(params: ParserParams) -> tuple[list[Composed], dict[Part, list[Composed]]]:
    """The questions of two or more components to train on, and those to be scored on."""
    corpus = load_corpus(params)
    counts = {name: int(share * params.train_rows) for name, share in SHARES.items()}
    train = _joined(row for name in counts for row in corpus.sample(name, counts[name]))
    scored = {
        part: _joined(row for rows in half.composed.values() for row in rows)
        for part, half in corpus.scored.items()
    }
    if not (train and all(scored.values())):
        raise DataError(f"{corpus.folder} yields too few composed questions to train a parser.")
    return train, scored


def _joined(rows: Iterable[Composed]) -> list[Composed]:
    return [row for row in rows if len(row.components) > 1]
