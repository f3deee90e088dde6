"""The questions of VQA v2, joined with their annotations, and the list of possible answers."""

import sys
from collections import Counter
from pathlib import Path
from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

from seedwise.errors import DataError
from seedwise.trainables.vqa2.files import Split, find, read_json, require

AnswerType = Literal["yes/no", "number", "other"]
ANSWER_TYPES: tuple[AnswerType, ...] = get_args(AnswerType)


class Question(Struct, frozen=True, gc=False):
    question_id: int
    image_id: int
    question: str
    answer_type: AnswerType
    consensus: str
    answers: tuple[str, ...]  # one per annotator


class _Asked(Struct, gc=False):
    question_id: int
    image_id: int
    question: str


class _QuestionFile(Struct):
    questions: Annotated[list[_Asked], Meta(min_length=1)]


class _Answer(Struct, gc=False):
    answer: str

    def __post_init__(self) -> None:
        self.answer = sys.intern(self.answer)  # millions of answers, few distinct


class _Annotation(Struct, gc=False):
    question_id: int
    image_id: int
    answer_type: AnswerType
    multiple_choice_answer: str
    answers: Annotated[list[_Answer], Meta(min_length=10, max_length=10)]


class _AnnotationFile(Struct):
    annotations: list[_Annotation]


def load_questions(folder: Path, split: Split) -> list[Question]:
    """The split's questions, in order of id."""
    asked_path, noted_path = (require(folder, kind, split) for kind in ("questions", "annotations"))
    notes = {note.question_id: note for note in read_json(noted_path, _AnnotationFile).annotations}
    questions: dict[int, Question] = {}
    for asked in read_json(asked_path, _QuestionFile).questions:
        if asked.question_id in questions:
            raise DataError(f"{asked_path} has question {asked.question_id} twice. Remove one.")
        note = notes.pop(asked.question_id, None)
        if note is None or note.image_id != asked.image_id:
            raise DataError(
                f"{noted_path} has no annotation for question {asked.question_id} on image "
                f"{asked.image_id}. It must be the file that belongs to {asked_path.name}."
            )
        questions[asked.question_id] = Question(
            question_id=asked.question_id,
            image_id=asked.image_id,
            question=asked.question,
            answer_type=note.answer_type,
            consensus=note.multiple_choice_answer,
            answers=tuple(given.answer for given in note.answers),
        )
    return [questions[key] for key in sorted(questions)]


def load_splits(folder: Path) -> dict[Split, list[Question]]:
    """Both splits, which must have no image in common."""
    train, val = load_questions(folder, "train"), load_questions(folder, "val")
    shared = {row.image_id for row in train} & {row.image_id for row in val}
    if shared:
        raise DataError(
            f"{folder}: {len(shared)} images, such as {min(shared)}, have questions in both train "
            "and val, which would inflate every score. Split the questions by image."
        )
    return {"train": train, "val": val}


def load_answers(folder: Path, train: list[Question], min_count: int) -> list[str]:
    """The customary list if the folder has it, else the frequent training answers."""
    if path := find(folder, "answers"):
        answers = read_json(path, list[str])
    else:
        counts = Counter(row.consensus for row in train)
        answers = sorted(answer for answer, count in counts.items() if count >= min_count)
    return list(dict.fromkeys([*answers, "yes", "no"]))


def type_of(answer: str) -> AnswerType:
    if answer in ("yes", "no"):
        return "yes/no"
    return "number" if any(character.isdigit() for character in answer) else "other"
