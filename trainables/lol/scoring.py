"""Every score of the LOL experiments, from a function that answers questions. Needs no torch.

Each accuracy on composed questions comes with `<name>_blind`, the image-blind control on the
same rows. A score with no rows behind it is left out.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import eq
from statistics import fmean
from typing import NamedTuple

from seedwise.trainables.lol.parsing import Parse, oracle_parse
from seedwise.trainables.vqa2.accuracy import soft_accuracy
from seedwise.trainables.vqa2.formulas import SetName
from seedwise.trainables.vqa2.logic import Atom, Composed, blind_answer, compose, evaluate
from seedwise.trainables.vqa2.questions import AnswerType, Question

Asked = tuple[int, str]  # an image and a question about it
PLAIN = (0, 0, 0, 1)  # the connectives of a question that was not composed
SCORED_SETS: tuple[SetName, ...] = ("compose", "supplement")


class Reply(NamedTuple):
    answer: str
    prefers_yes: bool  # to "no", whatever the best answer is
    answer_type: AnswerType | None = None
    connectives: tuple[int, ...] | None = None


Answerer = Callable[[Iterable[Asked]], Mapping[Asked, Reply]]
Parser = Callable[[Sequence[Composed]], Sequence[Parse | None]]


def labels(row: Question | Composed) -> tuple[AnswerType, tuple[int, ...]]:
    return (row.answer_type, PLAIN) if isinstance(row, Question) else ("yes/no", row.connectives)


def main_scores(
    vqa: Sequence[Question],
    composed: Mapping[SetName, Sequence[Composed]],
    ask: Answerer,
    closed_only: bool,
) -> dict[str, float]:
    """VQA, its yes/no questions, Compose and Supplement: what is measured after every epoch."""
    plain = [row for row in vqa if row.answer_type == "yes/no" or not closed_only]
    rows: list[Question | Composed] = [*plain, *composed["compose"], *composed["supplement"]]
    replies = ask(map(_asked, rows))
    each = defaultdict(list)
    for question in plain:
        credit = soft_accuracy(replies[_asked(question)].answer, question.answers)
        each[question.answer_type.replace("/", "_")].append(credit)
        if not closed_only:
            each["vqa"].append(credit)
    for row in rows:
        reply, (answer_type, connectives) = replies[_asked(row)], labels(row)
        if reply.answer_type:
            each["type_accuracy"].append(reply.answer_type == answer_type)
        if reply.connectives:
            each["connective_accuracy"].extend(map(eq, reply.connectives, connectives))
    scores = {name: fmean(values) for name, values in each.items()}
    for name in SCORED_SETS:
        scores |= _accuracy(name, composed[name], _direct(composed[name], ask))
    headline = ("yes_no" if closed_only else "vqa", *SCORED_SETS)
    return scores | {"mean": fmean(scores[name] for name in headline if name in scores)}


def detailed_scores(
    composed: Mapping[SetName, Sequence[Composed]], ask: Answerer, parser: Parser | None
) -> dict[str, float]:
    """By number of connectives, order, formula and chain length, and with the parsers."""
    scores: dict[str, float] = {}
    groups: dict[str, Sequence[Composed]] = dict(_by_formula(composed["chains"]))
    for name, rows in groups.items():
        scores |= _accuracy(name, rows, _direct(rows, ask))
    for name in SCORED_SETS:
        groups[name] = composed[name]
        scores |= _breakdown(name, composed[name], ask)
    for name, rows in groups.items():
        scores |= _accuracy(f"{name}_oracle", rows, _parsed(rows, [*map(oracle_parse, rows)], ask))
        if parser and rows:
            scores |= _accuracy(f"{name}_parser", rows, _parsed(rows, parser(rows), ask))
    return scores


def _breakdown(name: str, rows: Sequence[Composed], ask: Answerer) -> dict[str, float]:
    ordered = [row for row in rows if len(row.components) == 2]
    swapped = [row.swapped() for row in ordered]
    groups = {
        f"{name}_single": [row for row in rows if row.single],
        f"{name}_multiple": [row for row in rows if not row.single],
        f"{name}_ordered": ordered,
        f"{name}_swapped": swapped,
    }
    scores = {}
    for formula, own in _by_formula(
        [*rows, *(_atoms(rows) if name == "supplement" else [])]
    ).items():
        groups[f"{name}/{formula}"] = own
        scores[f"{name}/{formula}_rows"] = float(len(own))
    for key, own in groups.items():
        scores |= _accuracy(key, own, _direct(own, ask))
    if ordered:
        scores[f"{name}_agreement"] = fmean(map(eq, _direct(ordered, ask), _direct(swapped, ask)))
    return scores


def _atoms(supplement: Sequence[Composed]) -> list[Composed]:
    """Q and ¬Q by themselves, for each atom Q of these rows."""
    firsts = ((row.image_id, row.components[0]) for row in supplement)
    atoms = dict.fromkeys((image_id, Atom(part.text, part.answer)) for image_id, part in firsts)
    return [
        compose(image_id, formula, "not", [(atom, negated)])
        for image_id, atom in atoms
        for formula, negated in (("q", False), ("not_q", True))
    ]


def _direct(rows: Sequence[Composed], ask: Answerer) -> list[str]:
    replies = ask(map(_asked, rows))
    return [replies[_asked(row)].answer for row in rows]


def _parsed(rows: Sequence[Composed], parses: Sequence[Parse | None], ask: Answerer) -> list[str]:
    """Answers each component and applies the formula. Without a parse, answers the whole."""
    pairs = list(zip(rows, parses, strict=True))
    replies = ask(
        (row.image_id, text)
        for row, parse in pairs
        for text in (parse.texts if parse else [row.question])
    )
    answers: list[str] = []
    for row, parse in pairs:
        if parse:
            truths = [replies[row.image_id, text].prefers_yes for text in parse.texts]
            answers.append(evaluate(parse.operator, truths, parse.negated))
        else:
            answers.append(replies[_asked(row)].answer)
    return answers


def _accuracy(name: str, rows: Sequence[Composed], answers: Sequence[str]) -> dict[str, float]:
    if not rows:
        return {}
    return {
        name: fmean(row.answer == answer for row, answer in zip(rows, answers, strict=True)),
        f"{name}_blind": fmean(row.answer == blind_answer(row.operator) for row in rows),
    }


def _by_formula(rows: Iterable[Composed]) -> dict[str, list[Composed]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row.formula].append(row)
    return groups


def _asked(row: Question | Composed) -> Asked:
    return row.image_id, row.question
