"""The parameters of `lol` and `lol_parser`. They are checked without loading torch."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from seedwise.trainables.params import Count, Params, Positive, Weight
from seedwise.trainables.vqa2.files import SPLITS, image_folder, text_files, tsv_files

Variant = Literal["lxmert", "qatt", "latt", "full"]
FcMode = Literal["paper", "mean", "interval", "released"]
Mix = Literal[
    "vqa",
    "vqa+compose",
    "vqa+compose+supplement",
    "yes_no",
    "yes_no+compose",
    "yes_no+compose+supplement",
]
RANDOM = "random"  # as an encoder: a small untrained one
LXMERT = "unc-nlp/lxmert-base-uncased"

# The released code's loss weights, in stages 1 and 2.
_WEIGHTS: dict[Variant, tuple[dict[str, float], dict[str, float]]] = {
    "lxmert": ({"answer": 1.0}, {"answer": 0.5, "fc": 0.5}),
    "qatt": ({"answer": 0.9, "type": 0.1}, {"answer": 0.5, "type": 0.25, "fc": 0.25}),
    "latt": ({"answer": 0.9, "connective": 0.1}, {"answer": 0.6, "connective": 0.2, "fc": 0.2}),
    "full": (
        {"answer": 0.9, "type": 0.05, "connective": 0.05},
        {"answer": 0.4, "type": 0.2, "connective": 0.2, "fc": 0.2},
    ),
}


class DataParams(Params):
    data: Path
    composed: Path | None = None  # from `seedwise data compose`; by default built in the cache
    sample_seed: int = 0
    eval_rows: Count = 50_000
    eval_images: Path | None = None

    @property
    def generated(self) -> bool:
        """Whether `data` names the generated set. A user's own folder of that name comes first."""
        return self.data == Path("shapes") and not self.data.exists()

    def inputs(self) -> list[Path]:
        return text_files(self.data) + [path for path in (self.composed, self.eval_images) if path]


class EncoderParams(Params):
    encoder: str  # a name on the hub, a folder, or RANDOM
    width: Annotated[Count, Field(le=4096, multiple_of=8)] = 32  # of a random encoder
    layers: Annotated[Count, Field(le=24)] = 1  # of each kind in a random encoder
    dropout: Annotated[Weight, Field(lt=1)] = 0.1
    lr: Positive = 5e-5
    batch_size: Count = 32
    epochs: Count
    mixed_precision: bool | None = None  # by default, on a GPU that has bfloat16

    def encoder_folder(self) -> list[Path]:
        folder = Path(self.encoder)
        return [folder] if self.encoder != RANDOM and folder.is_dir() else []


class TaggerParams(EncoderParams):
    encoder: str = "FacebookAI/roberta-base"
    epochs: Count = 3
    train_rows: Annotated[Count, Field(ge=4)] = 100_000


class ParserParams(DataParams, TaggerParams):
    def inputs(self) -> list[Path]:
        return super().inputs() + self.encoder_folder()


class LolParams(DataParams, EncoderParams):
    encoder: str = LXMERT
    epochs: Count = 20
    variant: Variant = "full"
    features: Path | None = None  # TSV files; by default those in `data`
    backbone: str | None = None  # takes regions from the images instead
    min_answer_count: Count = 9

    train_on: Mix = "vqa+compose+supplement"
    composed_rows: Count | Literal["share", "match"] = "share"
    single_only: bool = False

    answer_weight: Weight | None = None
    type_weight: Weight | None = None
    connective_weight: Weight | None = None

    stage: Literal[1, 2] = 1
    stage2_from: Count = 10
    stage2_epochs: Count = 3
    stage2_lr: Positive | None = None
    stage2_answer_weight: Weight | None = None
    stage2_type_weight: Weight | None = None
    stage2_connective_weight: Weight | None = None
    fc_weight: Weight | None = None
    fc_mode: FcMode = "paper"

    parser: TaggerParams | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.features and self.backbone:
            raise ValueError("regions come from `features` or from `backbone`. Remove one")
        if self.stage == 1 and (self.fc_weight or self.fc_mode != "paper"):
            raise ValueError("the FC loss belongs to stage 2. Add `stage: 2`")
        if self.weights.get("fc") and "+" not in self.train_on:
            raise ValueError(
                f"the FC loss needs composed questions, and `train_on: {self.train_on}` has none. "
                "Add them, or set `fc_weight: 0`"
            )
        return self

    @property
    def steps(self) -> int:
        return self.epochs if self.stage == 1 else self.stage2_epochs

    @property
    def weights(self) -> dict[str, float]:
        """The weight of each loss term that the variant has in this stage."""
        weights = {}
        for term, default in _WEIGHTS[self.variant][self.stage - 1].items():
            prefix = "stage2_" if self.stage == 2 and term != "fc" else ""
            given = getattr(self, f"{prefix}{term}_weight")
            weights[term] = default if given is None else given
        return weights

    def first_stage(self) -> "LolParams":
        """The stage 1 that this run continues. It is equal for runs that differ only later."""
        later = ("stage", "fc_", "parser")
        return LolParams(**{name: value for name, value in self if not name.startswith(later)})

    def tagger(self) -> ParserParams | None:
        data = {name: getattr(self, name) for name in DataParams.model_fields}
        return ParserParams(**data, **dict(self.parser)) if self.parser else None

    def inputs(self) -> list[Path]:
        if self.backbone:
            regions = [image_folder(self.data, split) for split in SPLITS]
        else:
            regions = (
                tsv_files(self.features or self.data) if self.features or not self.generated else []
            )
        parser = self.parser.encoder_folder() if self.parser else []
        return super().inputs() + regions + self.encoder_folder() + parser
