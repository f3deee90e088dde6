"""A folder of composed sets: one JSON Lines file per set and split, and a summary.

Each image has its own random stream, so its rows depend on the seed and on nothing else in the
data. Rows are written and read one at a time.
"""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from random import Random

import msgspec

from seedwise.errors import DataError
from seedwise.trainables.vqa2 import builders
from seedwise.trainables.vqa2.atoms import find_atoms
from seedwise.trainables.vqa2.coco import load_captions, load_objects
from seedwise.trainables.vqa2.files import NAMES, Split, find, open_text
from seedwise.trainables.vqa2.formulas import SetName
from seedwise.trainables.vqa2.logic import Atom, Composed, blind_answer
from seedwise.trainables.vqa2.partners import Partners
from seedwise.trainables.vqa2.questions import load_splits

Builder = Callable[[int, list[Atom], Random, Counter[str]], Iterable[Composed]]
SUMMARY = "summary.json"


@dataclass(frozen=True)
class Built:
    name: str
    split: Split
    rows: int
    skipped: dict[str, int]
    image_blind: float | None = None  # the control's accuracy on these rows


@dataclass(frozen=True)
class Summary:
    seed: int
    sets: list[Built] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def set_path(folder: Path, name: SetName, split: Split) -> Path:
    return folder / f"{name}-{split}.jsonl"


def build_sets(data: Path, out: Path, seed: int = 0, glove: Path | None = None) -> Summary:
    summary = Summary(seed)
    # Everything is read before anything is written, so bad input leaves `out` as it was.
    splits = load_splits(data)
    partners = {split: _load_partners(data, split, glove, summary.notes) for split in splits}
    if glove is None:
        summary.notes.append(
            "Without GloVe, each antonym is a random absent category, of the object's "
            "supercategory if there is one."
        )
    out.mkdir(parents=True, exist_ok=True)
    (out / SUMMARY).unlink(missing_ok=True)
    for split, questions in splits.items():
        skipped: Counter[str] = Counter()
        atoms = find_atoms(questions, skipped)
        summary.sets.append(Built("atoms", split, sum(map(len, atoms.values())), dict(skipped)))
        recipes: dict[SetName, Builder] = {
            "compose": builders.build_compose,
            "supplement": partial(builders.build_supplement, partners[split]),
            "chains": builders.build_chains,
        }
        summary.sets.extend(
            _write(out, name, split, build, atoms, seed) for name, build in recipes.items()
        )
    # Written last: a folder without it was not finished.
    (out / SUMMARY).write_text(json.dumps(asdict(summary), indent=2) + "\n", encoding="utf-8")
    return summary


def read_set(folder: Path, name: SetName, split: Split) -> Iterator[Composed]:
    path = set_path(folder, name, split)
    if not (folder / SUMMARY).is_file():
        raise DataError(
            f"{folder} has no {SUMMARY}, so it is not a finished folder of composed questions. "
            f"Build it with `seedwise data compose VQA_DIR --out {folder}`."
        )
    decode = msgspec.json.Decoder(Composed).decode
    with open_text(path) as file:
        for number, line in enumerate(file, start=1):
            try:
                if not line.isspace():
                    yield decode(line)
            except msgspec.DecodeError as error:
                raise DataError(f"{path}, line {number}: {error}. Build it again.") from error


def _load_partners(data: Path, split: Split, glove: Path | None, notes: list[str]) -> Partners:
    objects, captions = find(data, "instances", split), find(data, "captions", split)
    for path, kind, about in (
        (objects, "instances", "objects"),
        (captions, "captions", "captions"),
    ):
        if path is None:
            notes.append(
                f"There is no {NAMES[kind].format(split=split)}, so Supplement's {split} split "
                f"lacks the formulas about {about}."
            )
    return Partners(
        load_objects(objects) if objects else None,
        load_captions(captions) if captions else {},
        glove,
    )


def _write(
    out: Path, name: SetName, split: Split, build: Builder, atoms: dict[int, list[Atom]], seed: int
) -> Built:
    skipped: Counter[str] = Counter()
    rows = blind = 0
    encode = msgspec.json.Encoder().encode_lines
    with set_path(out, name, split).open("wb") as file:
        for image_id, own in atoms.items():
            built = list(build(image_id, own, Random(f"{seed}/{name}/{image_id}"), skipped))
            rows += len(built)
            blind += sum(row.answer == blind_answer(row.operator) for row in built)
            file.write(encode(built))
    return Built(name, split, rows, dict(skipped), blind / rows if rows else None)
