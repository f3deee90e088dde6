"""A small learnable data set in Visual7W's format. Only the image tells which answer is right."""

import json
from itertools import count
from pathlib import Path
from random import Random

from seedwise.trainables.scenes import COLORS, draw_scene
from seedwise.trainables.visual7w.params import IMAGE_FOLDER, QUESTION_FILE


def write(folder: Path) -> None:
    random, qa_ids, pictures = Random(0), count(1), []
    for number, split in enumerate(["train"] * 200 + ["val"] * 50 + ["test"] * 50, 1):
        filename, pairs = f"v7w_{number}.jpg", []
        for side, thing in draw_scene(folder / IMAGE_FOLDER / filename, random).items():
            wrong = random.sample([color for color in COLORS if color != thing.color], 3)
            kind, question = random.choice(
                [("what", f"What color is {side}?"), ("how", f"How is the {side} painted?")]
            )
            pairs.append(
                {
                    "qa_id": next(qa_ids),
                    "image_id": number,
                    "type": kind,
                    "question": question,
                    "answer": f"{thing.color.title()}.",
                    "multiple_choices": [f"{color.title()}." for color in wrong],
                }
            )
        pictures.append(
            {"image_id": number, "filename": filename, "split": split, "qa_pairs": pairs}
        )
    (folder / QUESTION_FILE).write_text(json.dumps({"images": pictures}, indent=1), "utf-8")
