"""The rows that a run trains and is scored on, drawn from VQA v2 and the composed sets.

VQA v2's test answers are private. So the validation images are cut in two fixed halves: `val`
chooses configs and epochs, and `test` is kept for verdicts.
"""

import hashlib
import heapq
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from random import Random
from typing import TypeVar

from seedwise.errors import DataError
from seedwise.trainables import vqa2
from seedwise.trainables.dataset import generated
from seedwise.trainables.files import read_text, remember, stamp
from seedwise.trainables.lol.params import DataParams, LolParams
from seedwise.trainables.loop import Part
from seedwise.trainables.vqa2.composed import build_sets, read_set, set_path
from seedwise.trainables.vqa2.files import SPLITS, Split, text_files
from seedwise.trainables.vqa2.formulas import SETS, SetName
from seedwise.trainables.vqa2.logic import Composed
from seedwise.trainables.vqa2.questions import Question, load_splits
from seedwise.trainables.vqa2.scenes import write_scenes

Row = Question | Composed
R = TypeVar("R", bound=Row)


@dataclass(frozen=True)
class Scored:
    """The rows of one half of the validation images."""

    vqa: list[Question]
    composed: dict[SetName, list[Composed]]


class Corpus:
    def __init__(self, params: DataParams, folder: Path, composed: Path) -> None:
        self.folder, self.composed = folder, composed
        self.questions = load_splits(folder)
        self.images = {split: {row.image_id for row in self.questions[split]} for split in SPLITS}
        self._params = params

    @cached_property
    def scored(self) -> dict[Part, Scored]:
        return {"val": self._half(0), "test": self._half(1)}

    def sample(self, name: SetName, count: int, single_only: bool = False) -> list[Composed]:
        """Up to `count` training rows. A smaller sample is part of every larger one."""
        rows = (row for row in self._rows(name, "train") if row.single or not single_only)
        return self._draw(rows, count, name)

    def training_mix(self, params: LolParams) -> list[Row]:
        base = params.train_on.partition("+")[0]
        added = [name for name in SETS if name in params.train_on]
        closed = [row for row in self.questions["train"] if row.answer_type == "yes/no"]
        rows: list[Row] = []
        if base == "vqa":
            rows += [row for row in self.questions["train"] if row.answer_type != "yes/no"]
        if params.composed_rows == "share":  # the mix stays as large as it is with nothing added
            count = len(closed) // (len(added) + 1)
            closed = self._draw(closed, len(closed) - count * len(added), "yes/no")
        else:
            count = len(closed) if params.composed_rows == "match" else params.composed_rows
        rows += closed
        for name in added:
            drawn = self.sample(name, count, params.single_only)
            if len(drawn) < count:
                raise DataError(
                    f"`composed_rows: {params.composed_rows}` takes {count:,} rows of {name}, but "
                    f"{self.folder} yields {len(drawn):,}. Set `composed_rows` to at most that."
                )
            rows += drawn
        if not rows:
            raise DataError(f"{self.folder} has no yes/no questions to train on.")
        return rows

    def _draw(self, rows: Iterable[R], count: int, stream: str) -> list[R]:
        rng = Random(f"{self._params.sample_seed}/{stream}")
        return heapq.nsmallest(count, rows, key=lambda row: rng.random())

    def _rows(self, name: SetName, split: Split) -> Iterator[Composed]:
        for row in read_set(self.composed, name, split):
            if row.image_id not in self.images[split]:
                raise DataError(
                    f"{set_path(self.composed, name, split)} has image {row.image_id}, which is "
                    f"not in the {split} split of {self.folder}. Build it again from that folder."
                )
            yield row

    def _half(self, parity: int) -> Scored:
        allowed = self.images["val"]
        if listed := self._params.eval_images:
            allowed = allowed & _read_ids(listed)
        rank = {image: _rank(image) for image in allowed if _rank(image) % 2 == parity}
        if not rank:
            raise DataError(
                f"{listed or self.folder} has too few validation images ({len(allowed)}) to "
                "divide between choosing and testing. Add some."
            )

        def first(rows: Iterable[R]) -> list[R]:
            own, limit = (row for row in rows if row.image_id in rank), self._params.eval_rows
            kept = heapq.nsmallest(limit + 1, own, key=lambda row: rank[row.image_id])
            # Whole images where possible, so that the formulas keep their proportions.
            cut = {row.image_id for row in kept[limit:]}
            return [row for row in kept if row.image_id not in cut] or kept[:limit]

        composed = {name: first(self._rows(name, "val")) for name in SETS}
        return Scored(first(self.questions["val"]), composed)


def load_corpus(params: DataParams) -> Corpus:
    own = DataParams(**{name: getattr(params, name) for name in DataParams.model_fields})
    builder = sorted(Path(vqa2.__file__).parent.glob("*.py"))
    folder = own.data
    if own.generated:
        folder = generated(f"vqa2-{stamp(builder)[:32]}", write_scenes)
    version = stamp([*builder, *text_files(folder.resolve())])[:32]
    composed = own.composed or generated(f"composed-{version}", partial(_build, folder))
    files = [set_path(composed, name, split) for name in SETS for split in SPLITS]
    return remember(own, own.inputs() + files, lambda: Corpus(own, folder, composed))


def _build(data: Path, out: Path) -> None:
    build_sets(data, out)


def _rank(image_id: int) -> int:
    return int.from_bytes(hashlib.sha256(str(image_id).encode()).digest()[:8])


def _read_ids(path: Path) -> set[int]:
    cure = "`eval_images` names a text file with one image id on each line."
    words = read_text(path, cure).split()
    if bad := [word for word in words if not word.isdecimal()]:
        raise DataError(f"{path}: {bad[0][:50]!r} is not an image id. {cure}")
    return set(map(int, words))
