"""The parameters of the DAQUAR models, and the files that they point to."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from seedwise.trainables import losses
from seedwise.trainables.params import LossParams, ModelParams, Positive, Weight, one_of

SPLITS = {
    "official": ("qa.894.raw.train.txt", "qa.894.raw.test.txt"),
    "reduced": ("qa.37.raw.train.txt", "qa.37.raw.reduced.test.txt"),
    "resplit": ("resplit/data_train.csv", "resplit/data_eval.csv"),
}
IMAGE_FOLDER = "nyu_depth_images"


class DaquarParams(ModelParams):
    split: Literal["official", "reduced", "resplit"] = "official"
    validation: Literal["holdout", "test"] = "holdout"


class AnswerParams(DaquarParams, LossParams):
    pass


class FumlParams(AnswerParams):
    loss: Annotated[str, one_of("loss", ("fuml", *losses.NAMES))] = "fuml"
    lr: Positive = 1e-3
    weight_decay: Weight = 1e-5
    dropout: Annotated[Weight, Field(lt=1)] = 0.1


def inputs(params: DaquarParams) -> list[Path]:
    if params.generated:
        return [params.features] if params.features else []
    questions = [params.data / file for file in SPLITS[params.split]]
    return [*questions, params.features or params.data / IMAGE_FOLDER]
