from itertools import combinations
from statistics import fmean

import pytest

from seedwise.trainables.vqa2.accuracy import normalise, soft_accuracy, soft_targets

ANSWERS = ["2"] * 7 + ["3"] * 2 + ["4"]


def test_reference_scores():
    assert [soft_accuracy(p, ANSWERS) for p in ("two", "3", "4", "5")] == [1, 0.6, 0.3, 0]
    assert soft_targets(ANSWERS) == {"2": 1, "3": 0.6, "4": 0.3}


@pytest.mark.parametrize("matches", range(11))
def test_score_is_the_mean_over_leaving_one_annotator_out(matches):
    answers = ["cat"] * matches + ["dog"] * (10 - matches)
    expected = fmean(min(1, nine.count("cat") / 3) for nine in combinations(answers, 9))
    assert soft_accuracy("cat", answers) == pytest.approx(expected)


def test_unanimous_answers_are_only_trimmed():
    assert soft_accuracy("two", ["2"] * 10) == 0
    assert soft_accuracy("\t2\n", ["2"] * 10) == 1


@pytest.mark.parametrize(
    ("answer", "form"),
    [
        ("The Red-Sox!", "red sox"),
        ("a t-shirt - blue", "tshirt blue"),
        ("1,000/2", "10002"),
        ("3.5 ft.", "3.5 ft"),
        ("None", "0"),
        ("dont\nknow", "don't know"),
    ],
)
def test_normal_form(answer, form):
    assert normalise(answer) == form
