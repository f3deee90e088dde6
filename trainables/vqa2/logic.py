"""A composed question: its components, its text and its truth value.

The answer always comes from the formula, never from the text.
"""

from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec import Meta, Struct

from seedwise.trainables.vqa2.negation import negate, words_of

Operator = Literal["and", "or", "not"]
YesNo = Literal["yes", "no"]
CONNECTIVES = ("and", "or", "not", "none")


class Atom(Struct, frozen=True, gc=False):
    """A plain yes/no question about one image."""

    text: str
    answer: YesNo


Part = tuple[Atom, bool]  # with whether it is negated


class Component(Struct, frozen=True, gc=False):
    text: str  # the original question, not negated
    negated: bool
    answer: YesNo  # to `text`
    span: tuple[int, int]  # the characters that it takes up in the composed question


class Composed(Struct, frozen=True, gc=False):
    image_id: int
    question: str
    answer: YesNo
    formula: str
    operator: Operator
    connectives: tuple[int, int, int, int]  # 1 for each of CONNECTIVES in the formula
    components: Annotated[tuple[Component, ...], Meta(min_length=1)]

    @property
    def single(self) -> bool:
        """Whether the formula has just one connective."""
        return len(self.components) - 1 + sum(part.negated for part in self.components) == 1

    def swapped(self) -> "Composed":
        """The same question with its components in reverse order."""
        parts = [(Atom(part.text, part.answer), part.negated) for part in self.components]
        return compose(self.image_id, self.formula, self.operator, parts[::-1])


def evaluate(operator: Operator, truths: Sequence[bool], negated: Sequence[bool]) -> YesNo:
    values = [truth != flip for truth, flip in zip(truths, negated, strict=True)]
    return "yes" if (any(values) if operator == "or" else all(values)) else "no"


def blind_answer(operator: Operator) -> YesNo:
    """The image-blind control, which needs only the joining word."""
    return "yes" if operator == "or" else "no"


def compose(image_id: int, formula: str, operator: Operator, parts: Sequence[Part]) -> Composed:
    text = ""
    components = []
    for atom, negated in parts:
        first, *rest = words_of(negate(atom.text) if negated else atom.text)
        text += f" {operator} " if text else ""
        start = len(text)
        text += " ".join([first.lower() if text else first.capitalize(), *rest])
        components.append(Component(atom.text, negated, atom.answer, (start, len(text))))
    flips = [negated for _, negated in parts]
    return Composed(
        image_id=image_id,
        question=text + "?",
        answer=evaluate(operator, [atom.answer == "yes" for atom, _ in parts], flips),
        formula=formula,
        operator=operator,
        connectives=(int(operator == "and"), int(operator == "or"), int(any(flips)), 0),
        components=tuple(components),
    )
