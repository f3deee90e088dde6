"""The overlap paper's DAQUAR model: an encoder and a decoder that see the image at every step."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from seedwise.trainables import losses
from seedwise.trainables.daquar.params import AnswerParams
from seedwise.trainables.daquar.trainer import Answer, DaquarTrainer
from seedwise.trainables.layers.linear import Linear
from seedwise.trainables.layers.lstm import Lstm, State
from seedwise.trainables.layers.packing import Packed
from seedwise.trainables.vocabulary import BOS, EOS, PAD, UNK, pad

LONGEST_ANSWER = 8


class Network(nn.Module):
    def __init__(self, words: int, image_width: int, width: int) -> None:
        super().__init__()
        self.image = Linear(image_width, width, bias=False)
        self.embedding = nn.Embedding(words, width)
        self.encoder = Lstm(width, context_width=width)
        self.decoder = Lstm(width, context_width=width)
        self.output = Linear(width, words)

    def encode(self, images: Tensor, questions: Packed) -> tuple[Tensor, State]:
        """The image's share of the decoder's gates, and the decoder's first state."""
        rows: Tensor | slice = slice(None)
        if not self.training:  # the questions about one image then follow each other
            images, rows = images.unique_consecutive(return_inverse=True, dim=0)
        x = self.image(images).tanh()
        embedded = self.embedding(questions.distinct)
        _, state = self.encoder(questions, embedded, self.encoder.project_context(x)[rows])
        return self.decoder.project_context(x)[rows], state

    def decode(self, tokens: Packed, context: Tensor, state: State) -> tuple[Tensor, State]:
        hidden, state = self.decoder(tokens, self.embedding(tokens.distinct), context, state)
        return self.output(hidden), state


class Seq2Seq(DaquarTrainer[Network]):
    def __init__(self, params: dict[str, Any], seed: int) -> None:
        self.params = AnswerParams(**params)
        super().__init__(self.params, seed)
        self.token_loss = losses.find(self.params.loss)
        answers = [self.vocabulary.encode(answer) for answer in self.train.answers]
        self.prompts = pad([[BOS, *answer] for answer in answers])
        self.targets = pad([[*answer, EOS] for answer in answers])

    def build(self) -> Network:
        return Network(len(self.vocabulary), self.vectors.shape[1], self.params.width)

    def loss(self, batch: np.ndarray) -> Tensor:
        prompts = Packed(self.prompts[batch], self.device)
        logits, _ = self.model.decode(prompts, *self.model.encode(*self.inputs(self.train, batch)))
        return self.token_loss(logits, prompts.alike(self.targets[batch]), self.params).mean()

    def predict(self, images: Tensor, questions: Packed) -> list[Answer]:
        """Decodes greedily, dropping each row as it ends."""
        context, state = self.model.encode(images, questions)
        answers: list[list[str]] = [[] for _ in range(len(images))]
        rows, tokens = np.arange(len(images)), np.full(len(images), BOS)
        for _ in range(LONGEST_ANSWER):
            logits, state = self.model.decode(Packed(tokens[:, None], self.device), context, state)
            logits[:, [PAD, BOS, UNK]] = -torch.inf
            tokens = logits.argmax(1).cpu().numpy()
            going = np.flatnonzero(tokens != EOS)
            if not len(going):
                break
            rows, tokens, kept = rows[going], tokens[going], self.tensor(going)
            context, state = context[kept], (state[0][kept], state[1][kept])
            for row, token in zip(rows, tokens, strict=True):
                answers[row].append(self.vocabulary.words[token])
        return [tuple(dict.fromkeys(answer)) for answer in answers]
