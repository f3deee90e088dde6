"""Turns composed questions into word tags, and predicted tags back into components."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from seedwise.trainables.vqa2.logic import Composed, Operator
from seedwise.trainables.vqa2.negation import is_negated, restore

TAGS = ("B-Const", "I-Const", "O")
BEGIN, INSIDE, OUTSIDE = range(len(TAGS))
Span = tuple[int, int]  # of words, the end excluded
_WORD = re.compile(r"[^\s?]+|\?")


class Parse(NamedTuple):
    operator: Operator
    texts: tuple[str, ...]  # the components, not negated
    negated: tuple[bool, ...]


def oracle_parse(row: Composed) -> Parse:
    parts = row.components
    return Parse(row.operator, tuple(p.text for p in parts), tuple(p.negated for p in parts))


def split_words(question: str) -> list[str]:
    """The question mark is a word of its own."""
    return _WORD.findall(question)


def word_starts(question: str) -> list[int]:
    return [word.start() for word in _WORD.finditer(question)]


def true_tags(row: Composed) -> list[int]:
    tags = []
    for start in word_starts(row.question):
        starts = [c.span[0] for c in row.components if c.span[0] <= start < c.span[1]]
        tags.append(OUTSIDE if not starts else BEGIN if start in starts else INSIDE)
    return tags


def spans_of(tags: Sequence[int]) -> list[Span]:
    spans: list[Span] = []
    for place, (before, tag) in enumerate(pairwise([OUTSIDE, *tags])):
        if tag == INSIDE and before != OUTSIDE:
            spans[-1] = (spans[-1][0], place + 1)
        elif tag != OUTSIDE:
            spans.append((place, place + 1))
    return spans


def parse(question: str, tags: Sequence[int]) -> Parse | None:
    """None if there is no span, or the joining words are missing or mixed."""
    words, spans = split_words(question), spans_of(tags)
    joins = {
        frozenset(word.lower() for word in words[end:start]) & {"and", "or"}
        for (_, end), (start, _) in pairwise(spans)
    }
    operator: Operator
    if len(spans) == 1:
        operator = "not"
    elif joins in ({frozenset({"and"})}, {frozenset({"or"})}):
        operator = "and" if "and" in joins.pop() else "or"
    else:
        return None
    texts = [" ".join(words[start:end]).rstrip("? ") + "?" for start, end in spans]
    return Parse(
        operator,
        tuple(restore(text[0].upper() + text[1:]) for text in texts),
        tuple(map(is_negated, texts)),
    )


def parser_scores(rows: Sequence[Composed], tagged: Sequence[Sequence[int]]) -> dict[str, float]:
    """Exact-span scores overall and by number of components, and shares of whole parses."""
    pairs = [
        (set(spans_of(true_tags(row))), set(spans_of(tags)))
        for row, tags in zip(rows, tagged, strict=True)
    ]
    by_count = defaultdict(list)
    for true, found in pairs:
        by_count[len(true)].append((true, found))
    scores = _span_scores(pairs)
    for count, group in by_count.items():
        scores |= {f"{name}_{count}": value for name, value in _span_scores(group).items()}
    parses = (parse(row.question, tags) for row, tags in zip(rows, tagged, strict=True))
    return scores | {
        "exact": fmean(true == found for true, found in pairs),
        "right_count": fmean(len(true) == len(found) for true, found in pairs),
        "failures": fmean(one is None for one in parses),
    }


def _span_scores(pairs: Sequence[tuple[set[Span], set[Span]]]) -> dict[str, float]:
    right = sum(len(true & found) for true, found in pairs)
    expected, given = sum(len(true) for true, _ in pairs), sum(len(found) for _, found in pairs)
    return {
        "precision": right / max(given, 1),
        "recall": right / expected,
        "f1": 2 * right / (expected + given),
    }
