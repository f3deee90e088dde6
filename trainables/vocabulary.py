"""Turns words into numbers."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

SPECIAL = ("<pad>", "<bos>", "<eos>", "<unk>")
PAD, BOS, EOS, UNK = range(4)


class Vocabulary:
    def __init__(self, words: Iterable[str], min_count: int = 1) -> None:
        kept = sorted(word for word, count in Counter(words).items() if count >= min_count)
        self.words = (*SPECIAL, *kept)
        # A text that spells "<pad>" gets a number of its own, and cannot pass for padding.
        self._numbers = {word: number for number, word in enumerate(kept, len(SPECIAL))}

    def __len__(self) -> int:
        return len(self.words)

    def encode(self, words: Iterable[str]) -> list[int]:
        return [self._numbers.get(word, UNK) for word in words]


def pad(sequences: Sequence[Sequence[int]]) -> np.ndarray:
    padded = np.full((len(sequences), max(map(len, sequences))), PAD, np.int32)
    for row, sequence in zip(padded, sequences, strict=True):
        row[: len(sequence)] = sequence
    return padded
