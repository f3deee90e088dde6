"""Visual7W's accuracy, in which a tie or a NaN is a wrong answer."""

import numpy as np

from seedwise.trainables.visual7w.params import TYPES


def choice_scores(scores: np.ndarray, right: np.ndarray, types: np.ndarray) -> dict[str, float]:
    """`scores` is (questions, candidates). A type without questions is left out."""
    beaten = scores < np.take_along_axis(scores, right[:, None], 1)
    correct = beaten.sum(1) == scores.shape[1] - 1
    tied = (scores == scores.max(1, keepdims=True)).sum(1) > 1
    found = {"accuracy": correct.mean(), "ties": tied.mean()}
    for number in np.unique(types):
        found[f"{TYPES[number]}_accuracy"] = correct[types == number].mean()
        found[f"{TYPES[number]}_questions"] = (types == number).sum()
    return found


def tie_duplicates(scores: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """Gives candidates with equal tokens one score, so that rounding cannot break their tie."""
    same = (candidates[:, :, None] == candidates[:, None]).all(-1)
    return np.take_along_axis(scores, same.argmax(-1), 1)
