"""WUPS (Malinowski and Fritz, 2014), which gives part of the credit for a related answer."""

import io
import math
import warnings
from collections.abc import Callable, Collection
from functools import cache, partial
from itertools import product, starmap
from pathlib import Path
from typing import Any

import nltk
from nltk.corpus.reader.wordnet import NOUN, Synset, WordNetCorpusReader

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
def open_wordnet(wordnet: Path) -> Reader:
    nltk.data.path.append(str(wordnet.parent))  # NLTK reads only below the folders on this list
    zipped = wordnet.suffix == ".zip"
    root = nltk.data.ZipFilePathPointer(str(wordnet), "wordnet/") if zipped else str(wordnet)
    with warnings.catch_warnings(action="ignore"):  # that there are no translations
        reader = Reader(root, None)
    if (version := reader.get_version()) != "3.0":
        raise DataError(f"{wordnet} is WordNet {version}, but WUPS is defined on WordNet 3.0.")
    return reader


@cache
def wu_palmer(wordnet: Path) -> Similarity:
    """The largest Wu-Palmer similarity of any noun senses of two words."""
    senses = cache(partial(open_wordnet(wordnet).synsets, pos=NOUN))

    @cache
    def similarity(a: str, b: str) -> float:
        if a == b:
            return 1.0
        return max(starmap(_between_senses, product(senses(a), senses(b))), default=0.0)

    return similarity


def _between_senses(x: Synset, y: Synset) -> float:
    """NLTK's `x.wup_similarity(y)`, which would climb the tree anew for every pair."""
    above_x, above_y = _ancestors(x), _ancestors(y)
    common = next(name for name in above_x if name in above_y)  # all nouns have one root
    (depth, from_x), (_, from_y) = above_x[common], above_y[common]
    return 2 * depth / (from_x + from_y + 2 * depth)


@cache
def _ancestors(sense: Synset) -> dict[str, tuple[int, int]]:
    """By name, the depth of each and the way there. The one that NLTK would prefer comes first."""
    found = sense.common_hypernyms(sense)
    found.sort(key=lambda above: (-above.min_depth(), above != sense, above.name()))
    return {a.name(): (a.max_depth() + 1, sense.shortest_path_distance(a)) for a in found}


def wups(
    predicted: Collection[str], truth: Collection[str], threshold: float, similarity: Similarity
) -> float:
    def weighted(a: str, b: str) -> float:
        raw = similarity(a, b)
        return raw if raw >= threshold else 0.1 * raw

    def covered(items: Collection[str], by: Collection[str]) -> float:
        return math.prod(max(weighted(item, other) for other in by) for item in items)

    return min(covered(predicted, truth), covered(truth, predicted)) if predicted else 0.0
