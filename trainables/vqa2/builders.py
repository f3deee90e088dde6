"""Builds the rows of VQA-Compose, VQA-Supplement and the inductive chains for one image."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import product
from random import Random

from seedwise.trainables.vqa2.formulas import CHAIN_LENGTHS, COMPOSE, SUPPLEMENT, Formula
from seedwise.trainables.vqa2.logic import Atom, Composed, Operator, compose, evaluate
from seedwise.trainables.vqa2.partners import Partners

_ALONE = "atoms with no second atom on their image"


def build_compose(
    image_id: int, atoms: list[Atom], rng: Random, skipped: Counter[str]
) -> Iterator[Composed]:
    if len(atoms) < 2:
        skipped[_ALONE] += 1
        return
    for place, first in enumerate(atoms):
        second = atoms[(place + rng.randrange(1, len(atoms))) % len(atoms)]
        yield from _fill(image_id, COMPOSE, {"q1": first, "q2": second})


def build_supplement(
    partners: Partners, image_id: int, atoms: list[Atom], rng: Random, skipped: Counter[str]
) -> Iterator[Composed]:
    for atom in atoms:
        yield from _fill(image_id, SUPPLEMENT, {"q": atom, **partners.draw(image_id, rng, skipped)})


def build_chains(
    image_id: int, atoms: list[Atom], rng: Random, skipped: Counter[str]
) -> Iterator[Composed]:
    """One chain of each length. Operator and answer are fair coins, so guessing scores 50%."""
    if len(atoms) < 2:
        skipped[_ALONE] += 1
        return
    for length in CHAIN_LENGTHS:
        chosen = rng.sample(atoms, min(length, len(atoms)))
        chosen += rng.choices(atoms, k=length - len(chosen))
        operator: Operator = rng.choice(("and", "or"))
        answer = rng.choice(("yes", "no"))
        truths = [atom.answer == "yes" for atom in chosen]
        patterns = product((False, True), repeat=length)
        flips = rng.choice([one for one in patterns if evaluate(operator, truths, one) == answer])
        yield compose(image_id, f"chain_{length}", operator, list(zip(chosen, flips, strict=True)))


def _fill(image_id: int, formulas: Iterable[Formula], atoms: dict[str, Atom]) -> Iterator[Composed]:
    """A row for each formula whose atoms are all at hand."""
    terms = {name: (atom, False) for name, atom in atoms.items()}
    terms |= {f"not_{name}": (atom, True) for name, atom in atoms.items()}
    for formula in formulas:
        if all(term in terms for term in formula.terms):
            parts = [terms[term] for term in formula.terms]
            yield compose(image_id, formula.name, formula.operator, parts)
