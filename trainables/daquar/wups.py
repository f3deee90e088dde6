"""WUPS (Malinowski and Fritz, 2014), which gives part of the credit for a related answer."""

import io
import math
import warnings
from collections.abc import Callable, Collection
from functools import cache
from pathlib import Path
from typing import Any

import nltk
from nltk.corpus.reader.wordnet import NOUN, WordNetCorpusReader

from seedwise.errors import DataError

Similarity = Callable[[str, str], float]


class Reader(WordNetCorpusReader):
    """NLTK's reader, without two files that WUPS does not use and Debian's WordNet lacks."""

    def open(self, file: str) -> Any:
        if file == "lexnames":
            return io.StringIO("".join(f"{number} unnamed 0\n" for number in range(45)))
        return super().open(file)

    def map_wn(self, version: str = "wordnet") -> None:
        """Only translations need this map, which is built from `index.sense`."""


@cache
def wu_palmer(wordnet: Path) -> Similarity:
    """The largest Wu-Palmer similarity of any noun senses of two words."""
    nltk.data.path.append(str(wordnet.parent))  # NLTK reads only below the folders on this list
    zipped = wordnet.suffix == ".zip"
    root = nltk.data.ZipFilePathPointer(str(wordnet), "wordnet/") if zipped else str(wordnet)
    with warnings.catch_warnings(action="ignore"):  # that there are no translations
        reader = Reader(root, None)
    if (version := reader.get_version()) != "3.0":
        raise DataError(f"{wordnet} is WordNet {version}, but WUPS is defined on WordNet 3.0.")

    @cache
    def similarity(a: str, b: str) -> float:
        if a == b:
            return 1.0
        pairs = ((x, y) for x in reader.synsets(a, NOUN) for y in reader.synsets(b, NOUN))
        return max((x.wup_similarity(y) or 0.0 for x, y in pairs), default=0.0)

    return similarity


def wups(
    predicted: Collection[str], truth: Collection[str], threshold: float, similarity: Similarity
) -> float:
    def weighted(a: str, b: str) -> float:
        raw = similarity(a, b)
        return raw if raw >= threshold else 0.1 * raw

    def covered(items: Collection[str], by: Collection[str]) -> float:
        return math.prod(max(weighted(item, other) for other in by) for item in items)

    return min(covered(predicted, truth), covered(truth, predicted)) if predicted else 0.0
