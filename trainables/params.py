"""Parameters that several built-ins share. They are checked without loading torch or NumPy."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from seedwise.errors import not_boolean, suggest
from seedwise.trainables import losses


def one_of(kind: str, names: Iterable[str]) -> AfterValidator:
    def check(name: str) -> str:
        if name not in names:
            raise ValueError(f"there is no {kind} {name!r}. {suggest(name, names)}")
        return name

    return AfterValidator(check)


Count = Annotated[int, Field(ge=1), BeforeValidator(not_boolean)]
Positive = Annotated[float, Field(gt=0), BeforeValidator(not_boolean)]
Weight = Annotated[float, Field(ge=0), BeforeValidator(not_boolean)]
OVERLAP_NAMES = ("cosine", "cosine_normalized", "geometric", "harmonic", "product", "min")


class Params(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


class ModelParams(Params):
    data: Path
    backbone: str = "vgg16"
    features: Path | None = None
    width: Annotated[Count, Field(le=8192)] = 512
    lr: Positive = 1e-4
    batch_size: Count = 32

    @property
    def generated(self) -> bool:
        """Whether `data` names the generated set. A user's own folder of that name comes first."""
        return self.data == Path("shapes") and not self.data.exists()


class OverlapParams(Params):
    loss: str
    overlap: Annotated[str, one_of("overlap function", OVERLAP_NAMES)] | None = None
    grouping: Literal["prob_sum", "max"] = "prob_sum"
    temperature: Positive = 1.0

    @property
    def overlap_name(self) -> str:
        return self.overlap or ("cosine_normalized" if self.loss == "grouping" else "cosine")


class LossParams(OverlapParams):
    loss: Annotated[str, one_of("loss", losses.NAMES)] = "ce"
    lambda_fml: Weight = 1.0
    lambda_agg: Weight = 1.0


def common_notes(params: ModelParams) -> list[str]:
    notes = []
    if params.generated:
        notes.append("The data is generated shapes: it tries out the tool, not the methods.")
    if getattr(params, "loss", None) == "grouping":
        notes.append("The grouping loss is seedwise's own extension and has no published result.")
    return notes
