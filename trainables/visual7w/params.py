"""The parameters of `visual7w`, and the files that they point to."""

from pathlib import Path
from typing import Annotated, Literal

from seedwise.trainables.params import Count, ModelParams, OverlapParams, Weight, one_of

QUESTION_FILE = "dataset_v7w_telling.json"
IMAGE_FOLDER = "images"
TYPES = ("what", "where", "when", "who", "why", "how")
FUZZY_LOSSES = ("fume", "fume_overlap")
# These compare a question's four candidates, each by the named file of `trainables/losses`.
FOUR_WAY_LOSSES = {"softmax": "ce", "grouping": "grouping"}


class Visual7WParams(ModelParams, OverlapParams):
    loss: Annotated[str, one_of("loss", (*FUZZY_LOSSES, "ce", *FOUR_WAY_LOSSES))] = "ce"
    lambda_ce: Weight = 0.3
    lambda_fuzzy: Weight = 0.1
    memberships: Literal["relu_orthonormal", "softmax"] = "relu_orthonormal"
    min_count: Count = 6


def inputs(params: Visual7WParams) -> list[Path]:
    if params.generated:
        return [params.features] if params.features else []
    return [params.data / QUESTION_FILE, params.features or params.data / IMAGE_FOLDER]
