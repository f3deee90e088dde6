"""Generated scenes in the file formats of VQA v2 and COCO, for trying LOL without a download.

A scene is a few coloured objects. Each is one region, whose features are its kind and colour
plus noise, so every answer can be read from the regions and none from the question alone.
"""

import base64
import json
import struct
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from seedwise.trainables.vqa2.files import NAMES, Split
from seedwise.trainables.vqa2.questions import type_of

KINDS = {"dog": "animal", "cat": "animal", "car": "vehicle", "bus": "vehicle"}
COLOURS = ("red", "green", "blue", "white")
REGIONS_FILE = "regions.tsv"
_SIDE = 100
_NOISE = 0.05


class _Thing(NamedTuple):
    kind: str
    colour: str


def write_scenes(out: Path, train: int = 1000, val: int = 200) -> None:
    (out / "annotations").mkdir(parents=True, exist_ok=True)
    rng = Random(0)
    ids: dict[Split, range] = {"train": range(train), "val": range(train, train + val)}
    with (out / REGIONS_FILE).open("w", encoding="utf-8") as regions:
        for split, images in ids.items():
            scenes = {image_id: _scene(rng) for image_id in images}
            regions.writelines(_tsv_line(key, scene, rng) for key, scene in scenes.items())
            for kind, content in _files(scenes, rng).items():
                path = out / NAMES[kind].format(split=split)
                path.write_text(json.dumps(content), encoding="utf-8")


def _scene(rng: Random) -> list[_Thing]:
    """Each kind is there by a fair coin, so a question's words do not give its answer away."""
    return [_Thing(kind, rng.choice(COLOURS)) for kind in KINDS if rng.random() < 0.5]


def _questions(scene: list[_Thing], rng: Random) -> Iterator[tuple[str, str]]:
    shown = {thing.kind for thing in scene}
    for kind in KINDS:
        yield f"Is there a {kind}?", "yes" if kind in shown else "no"
    if scene:
        thing = rng.choice(scene)
        yield f"What color is the {thing.kind}?", thing.colour
    yield "How many animals are there?", str(sum(KINDS[kind] == "animal" for kind in shown))


def _files(scenes: dict[int, list[_Thing]], rng: Random) -> dict[str, Any]:
    asked, notes, instances, captions = [], [], [], []
    kinds = list(KINDS)
    for image_id, scene in scenes.items():
        for number, (question, answer) in enumerate(_questions(scene, rng)):
            key = {"question_id": image_id * 1000 + number, "image_id": image_id}
            asked.append({**key, "question": question})
            notes.append(
                {
                    **key,
                    "answer_type": type_of(answer),
                    "multiple_choice_answer": answer,
                    "answers": [{"answer": answer}] * 10,
                }
            )
        for thing in scene:
            instances.append({"image_id": image_id, "category_id": kinds.index(thing.kind)})
            captions.append({"image_id": image_id, "caption": f"A {thing.colour} {thing.kind}."})
    categories = [
        {"id": number, "name": kind, "supercategory": KINDS[kind]}
        for number, kind in enumerate(kinds)
    ]
    return {
        "questions": {"questions": asked},
        "annotations": {"annotations": notes},
        "instances": {"annotations": instances, "categories": categories},
        "captions": {"annotations": captions},
    }


def _tsv_line(image_id: int, scene: list[_Thing], rng: Random) -> str:
    # The first region is the background, which even an empty scene has.
    boxes: list[float] = [0, 0, _SIDE, _SIDE]
    features = [0.0] * (len(KINDS) + len(COLOURS))
    for thing in scene:
        x, y = rng.uniform(0, _SIDE / 2), rng.uniform(0, _SIDE / 2)
        boxes += [x, y, x + _SIDE / 2, y + _SIDE / 2]
        features += [(name in thing) + rng.gauss(0, _NOISE) for name in (*KINDS, *COLOURS)]
    arrays = (struct.pack(f"<{len(values)}f", *values) for values in (boxes, features))
    encoded = [base64.b64encode(array).decode() for array in arrays]
    return "\t".join([*map(str, (image_id, _SIDE, _SIDE, len(scene) + 1)), *encoded]) + "\n"
