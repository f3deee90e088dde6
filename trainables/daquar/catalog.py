"""The DAQUAR built-ins and their data set. Torch and NumPy load only when one is used."""

from pathlib import Path

from seedwise.trainables.builtin import Builtin, Track
from seedwise.trainables.daquar import wordnet
from seedwise.trainables.daquar.params import SPLITS, AnswerParams, DaquarParams, FumlParams, inputs
from seedwise.trainables.dataset import Dataset
from seedwise.trainables.params import common_notes

ADDRESS = "https://datasets.d2.mpi-inf.mpg.de/mateusz14visual-turing/"
FILES = (*SPLITS["official"], *SPLITS["reduced"], "train.txt", "test.txt", "nyu_depth_images.tar")


def prepare(params: DaquarParams, track: Track) -> None:
    from seedwise.trainables.daquar.data import load

    load(params, track)


def write_shapes(folder: Path) -> None:
    from seedwise.trainables.daquar.shapes import write

    write(folder)


def notes(params: DaquarParams) -> list[str]:
    found = common_notes(params)
    if params.split == "resplit":
        found.append(
            "The re-split tests on images seen in training. "
            "Its scores are not comparable with the official split's."
        )
    if params.validation == "test":
        found.append(
            "With `validation: test`, val_accuracy is measured on the test split. "
            "A config or an epoch chosen by it has an optimistic score."
        )
    if not wordnet.find_wordnet():
        found.append(wordnet.MISSING)
    return found


def model(
    target: str, params: type[DaquarParams], squares: int, scores: tuple[str, ...] = ()
) -> Builtin:
    """`squares` is about how many width × width matrices the model holds."""

    def checkpoint_bytes(p: DaquarParams) -> int:
        weights = squares * p.width**2 + (800 if p.generated else 7700) * p.width
        return 12 * weights  # four bytes each, and Adam's two moments

    return Builtin(
        target=f"{__package__}.{target}",
        params=params,
        metrics=("train_loss", *(f"val_{name}" for name in ("accuracy", *scores))),
        test_metrics=tuple(f"test_{n}" for n in ("accuracy", "wups_0.9", "wups_0.0", *scores)),
        steps=lambda params: 20,
        inputs=inputs,
        prepare=prepare,
        checkpoint_bytes=checkpoint_bytes,
        notes=notes,
    )


FUML_SCORES = (
    "uncertainty",
    "conflict",
    *(
        f"{group}_{score}"
        for group in ("image", "question", "quartile1", "quartile2", "quartile3", "quartile4")
        for score in ("accuracy", "uncertainty")
    ),
)

BUILTINS = {
    "daquar_seq2seq": model("seq2seq:Seq2Seq", AnswerParams, squares=24),
    "late_fusion": model("late_fusion:LateFusion", AnswerParams, squares=12),
    "fuml": model("fuml:Fuml", FumlParams, squares=11, scores=FUML_SCORES),
}

DATASETS = {
    "daquar": Dataset(
        title="DAQUAR (Malinowski and Fritz, 2014), on the images of NYU Depth v2",
        urls=tuple(ADDRESS + file for file in FILES),
        write_shapes=write_shapes,
        features=lambda folder, backbone, track: prepare(
            DaquarParams(data=folder, backbone=backbone), track
        ),
    )
}
