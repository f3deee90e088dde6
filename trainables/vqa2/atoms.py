"""Chooses the plain yes/no questions that can be composed without ambiguity."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from seedwise.trainables.vqa2.lexicon import AUXILIARIES
from seedwise.trainables.vqa2.logic import Atom
from seedwise.trainables.vqa2.negation import words_of
from seedwise.trainables.vqa2.questions import Question

_LOGICAL = re.compile(
    r"\b(and|or|nor|neither|not|cannot|no|never|none|nothing|nobody|without)\b|n['’]t\b|&",
    re.IGNORECASE,
)


def has_logic(text: str) -> bool:
    return bool(_LOGICAL.search(text))


def find_atoms(questions: Iterable[Question], skipped: Counter[str]) -> dict[int, list[Atom]]:
    """The atoms of each image that has any. Adds to `skipped` why other questions are not."""
    same: dict[tuple[int, str], list[Question]] = defaultdict(list)
    for row in questions:
        if reason := _objection(row):
            skipped[reason] += 1
        else:
            same[row.image_id, " ".join(words_of(row.question.lower()))].append(row)
    atoms = defaultdict(list)
    for (image_id, _), (row, *repeats) in sorted(same.items()):
        if any(repeat.answers != row.answers for repeat in repeats):
            skipped["questions asked again with the opposite answer"] += 1 + len(repeats)
            continue
        if repeats:
            skipped["questions that repeat another on the image"] += len(repeats)
        atoms[image_id].append(Atom(row.question, "yes" if row.answers[0] == "yes" else "no"))
    return dict(atoms)


def _objection(row: Question) -> str | None:
    words = words_of(row.question)
    if row.answer_type != "yes/no":
        return "questions that are not yes/no"
    if set(row.answers) not in ({"yes"}, {"no"}):
        return "questions whose annotators disagree"
    if len(words) < 3:
        return "questions of fewer than three words"
    if words[0].lower() not in AUXILIARIES:
        return "questions that do not start with an auxiliary"
    if has_logic(row.question):
        return "questions that already have a connective"
    return None
