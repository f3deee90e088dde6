"""The formulas of each composed set, by name and in the order in which they are built."""

from typing import Literal, NamedTuple

SetName = Literal["compose", "supplement", "chains"]
SETS: tuple[SetName, ...] = ("compose", "supplement", "chains")
CHAIN_LENGTHS = (2, 3, 4, 5)


class Formula(NamedTuple):
    operator: Literal["and", "or", "not"]
    terms: tuple[str, ...]  # each names an atom, after "not_" if it is negated

    @property
    def name(self) -> str:
        return f"_{self.operator}_".join(self.terms)


COMPOSE = (
    Formula("not", ("not_q1",)),
    Formula("not", ("not_q2",)),
    *(
        Formula(operator, (first, second))
        for first in ("q1", "not_q1")
        for second in ("q2", "not_q2")
        for operator in ("and", "or")
    ),
)
# b asks for an object in the image, anto for a similar one that is absent, c for a caption.
SUPPLEMENT = tuple(
    Formula(operator, (first, partner))
    for first in ("q", "not_q")
    for operator in ("and", "or")
    for partner in ("b", "not_b", "anto", "c", "not_c")
)
