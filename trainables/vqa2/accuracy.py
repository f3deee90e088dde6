"""VQA soft accuracy, with the official normalisation of answers."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache

# min(1, matches / 3), averaged over the ten ways of leaving out one of ten annotators.
_CREDIT = (0.0, 0.3, 0.6, 0.9, 1.0)

_PUNCTUATION = ';/[]"{}()=+\\_-><@`,?!'
_NUMBERS = "zero one two three four five six seven eight nine ten"
_CONTRACTIONS = """
    ain't aren't can't could've couldn't didn't doesn't don't hadn't hasn't haven't he'd he's
    how'd how'll how's isn't it'd it'll ma'am mightn't might've mustn't must've needn't not've
    o'clock oughtn't shan't should've shouldn't somebody'd somebody'll somebody's someone'd
    someone'll someone's something'd something'll that's there'd there're there's they'd they'll
    they're they've 'twas wasn't we've weren't what'll what're what's what've when's where'd
    where's where've who'd who'll who's who've why'll why're why's won't would've wouldn't y'all
    you'd you'll you're you've
"""
_REWRITES = (
    {word.replace("'", ""): word for word in _CONTRACTIONS.split()}
    | {word: str(value) for value, word in enumerate(_NUMBERS.split())}
    | {"none": "0"}
)


def soft_accuracy(prediction: str, answers: Sequence[str]) -> float:
    given, form = _comparable(answers)
    return _credit(given.count(form(prediction)))


def soft_targets(answers: Sequence[str]) -> dict[str, float]:
    """The score of each answer that an annotator gave, under the form in which it is matched."""
    given, _ = _comparable(answers)
    return {answer: _credit(count) for answer, count in Counter(given).items()}


def _comparable(answers: Sequence[str]) -> tuple[list[str], Callable[[str], str]]:
    """Answers are normalised only where the annotators differ."""
    form = _trim if len({_trim(answer) for answer in set(answers)}) == 1 else normalise
    return [form(answer) for answer in answers], form


@lru_cache(maxsize=1 << 16)
def normalise(answer: str) -> str:
    text = answer = _trim(answer)
    grouped_digits = re.search(r"\d,\d", answer)
    for mark in _PUNCTUATION:
        delete = grouped_digits or f"{mark} " in answer or f" {mark}" in answer
        text = text.replace(mark, "" if delete else " ")
    words = re.sub(r"\.(?!\d)", "", text).lower().split()
    return " ".join(_REWRITES.get(word, word) for word in words if word not in ("a", "an", "the"))


def _trim(answer: str) -> str:
    return answer.replace("\n", " ").replace("\t", " ").strip()


def _credit(matches: int) -> float:
    return _CREDIT[min(matches, 4)]
