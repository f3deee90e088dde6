"""The questions about objects and captions that VQA-Supplement joins to an atom."""

import math
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from random import Random

from seedwise.errors import DataError
from seedwise.trainables.vqa2.atoms import has_logic
from seedwise.trainables.vqa2.coco import Category, Objects
from seedwise.trainables.vqa2.files import open_text
from seedwise.trainables.vqa2.logic import Atom


class Partners:
    """Draws partners for the images of one split. Any of the three sources may be missing."""

    def __init__(
        self, objects: Objects | None, captions: dict[int, list[str]], glove: Path | None
    ) -> None:
        self._objects = objects or Objects([], {})
        self._captions = captions
        self._nearest = _by_distance(self._objects.categories, glove) if glove and objects else None

    def draw(self, image_id: int, rng: Random, skipped: Counter[str]) -> dict[str, Atom]:
        """Atoms under their names in `formulas.SUPPLEMENT`, as far as the image allows."""
        partners = {}
        present = self._objects.present.get(image_id, [])
        if 0 < len(present) < len(self._objects.categories):
            shown = rng.choice(present)
            partners["b"] = Atom(_ask_for(shown.name), "yes")
            partners["anto"] = Atom(_ask_for(self._antonym(shown, present, rng).name), "no")
        else:
            skipped["atoms with no labelled object, so no object formulas"] += 1
        captions = [_ask_about(caption) for caption in self._captions.get(image_id, [])]
        if usable := [text for text in captions if text and not has_logic(text)]:
            partners["c"] = Atom(rng.choice(usable), "yes")
        else:
            skipped["atoms with no usable caption, so no caption formulas"] += 1
        return partners

    def _antonym(self, shown: Category, present: list[Category], rng: Random) -> Category:
        if self._nearest:
            return next(other for other in self._nearest[shown] if other not in present)
        absent = [other for other in self._objects.categories if other not in present]
        related = [other for other in absent if other.supercategory == shown.supercategory]
        return rng.choice(related or absent)


def _ask_for(name: str) -> str:
    if name in ("skis", "scissors"):
        return f"Are there {name}?"
    return f"Is there {'an' if name.startswith(tuple('aeiou')) else 'a'} {name}?"


def _ask_about(caption: str) -> str | None:
    text = " ".join(caption.split()).rstrip(".!? ")
    if not text or any(mark in text for mark in (". ", "?")):  # not one sentence
        return None
    text = text.lower() if text.isupper() else text[0].lower() + text[1:]
    return f"Does this seem like {text}?"


def _by_distance(categories: list[Category], glove: Path) -> dict[Category, list[Category]]:
    """For each category, all of them from the nearest in GloVe's space to the farthest."""
    vectors = _read_glove(glove, (word for one in categories for word in one.name.split()))
    centre = {
        one: [
            sum(axis) / len(axis) for axis in zip(*map(vectors.get, one.name.split()), strict=True)
        ]
        for one in categories
    }
    return {
        one: sorted(categories, key=lambda other: math.dist(centre[one], centre[other]))
        for one in categories
    }


def _read_glove(path: Path, words: Iterable[str]) -> dict[str, list[float]]:
    wanted = set(words)
    vectors: dict[str, list[float]] = {}
    with open_text(path) as file:
        for number, line in enumerate(file, start=1):
            word, _, values = line.partition(" ")
            if word in wanted:
                try:
                    vectors[word] = [float(value) for value in values.split()]
                except ValueError as error:
                    raise DataError(f"{path}, line {number}: {error}.") from error
    if missing := sorted(wanted - set(vectors)):
        raise DataError(
            f"{path} has no vector for {', '.join(missing[:5])}. Use GloVe's glove.6B.300d.txt."
        )
    if len({len(vector) for vector in vectors.values()}) > 1:
        raise DataError(f"{path} has vectors of different lengths. Download it again.")
    return vectors
