"""Writes small data sets in the official formats."""

import json

from seedwise.trainables.vqa2.files import NAMES
from seedwise.trainables.vqa2.logic import Atom, compose

BEER, SHOES = Atom("Is there beer?", "yes"), Atom("Is the man wearing shoes?", "no")
CATEGORIES = [
    {"id": 1, "name": "bottle", "supercategory": "kitchen"},
    {"id": 2, "name": "wine glass", "supercategory": "kitchen"},
    {"id": 5, "name": "skis", "supercategory": "sports"},
    {"id": 9, "name": "apple", "supercategory": "food"},
]


def pair(operator, first_negated=False, second_negated=False):
    parts = [(BEER, first_negated), (SHOES, second_negated)]
    return compose(1, f"{operator}{first_negated}{second_negated}", operator, parts)


def write(folder, kind, split, content):
    path = folder / NAMES[kind].format(split=split)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content), encoding="utf-8")
    return path


def write_questions(folder, split, rows):
    """Each row is an image id, a question, and one answer for all annotators or a list of ten."""
    asked, notes = [], []
    for number, (image_id, question, answers) in enumerate(rows):
        answers = [answers] * 10 if isinstance(answers, str) else answers
        key = {"question_id": number, "image_id": image_id}
        asked.append({**key, "question": question})
        notes.append(
            key
            | {
                "answer_type": "yes/no" if answers[0] in ("yes", "no") else "other",
                "multiple_choice_answer": answers[0],
                "answers": [{"answer": answer} for answer in answers],
            }
        )
    write(folder, "questions", split, {"questions": asked})
    write(folder, "annotations", split, {"annotations": notes})


def write_coco(folder, split, objects, captions):
    found = [{"image_id": i, "category_id": c} for i, own in objects.items() for c in own]
    write(folder, "instances", split, {"annotations": found, "categories": CATEGORIES})
    texts = [{"image_id": i, "caption": text} for i, own in captions.items() for text in own]
    write(folder, "captions", split, {"annotations": texts})
