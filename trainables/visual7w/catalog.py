"""The built-in `visual7w` and its data set. Torch and NumPy load only when it is used."""

from pathlib import Path

from seedwise.trainables.builtin import Builtin, Track
from seedwise.trainables.dataset import Dataset
from seedwise.trainables.params import common_notes
from seedwise.trainables.visual7w.params import FUZZY_LOSSES, TYPES, Visual7WParams, inputs

SCORES = (
    "accuracy",
    "ties",
    "dead_zone",
    *(f"{kind}_{score}" for kind in TYPES for score in ("accuracy", "questions")),
)


def prepare(params: Visual7WParams, track: Track) -> None:
    from seedwise.trainables.visual7w.data import load

    load(params, track)


def write_shapes(folder: Path) -> None:
    from seedwise.trainables.visual7w.shapes import write

    write(folder)


def notes(params: Visual7WParams) -> list[str]:
    found = common_notes(params)
    fuzzy = params.loss in FUZZY_LOSSES
    if fuzzy and params.temperature != 1 and params.memberships != "softmax":
        found.append(
            f"`temperature` has no effect on {params.loss} without `memberships: softmax`."
        )
    return found


BUILTINS = {
    "visual7w": Builtin(
        target=f"{__package__}.trainer:Visual7W",
        params=Visual7WParams,
        metrics=("train_loss", *(f"val_{name}" for name in SCORES)),
        test_metrics=tuple(f"test_{name}" for name in SCORES),
        steps=lambda params: 20,
        inputs=inputs,
        prepare=prepare,
        # Four bytes a weight, and Adam's two moments.
        checkpoint_bytes=lambda p: 12 * p.width * (13 * p.width + (1600 if p.generated else 13000)),
        notes=notes,
    )
}

DATASETS = {
    "visual7w": Dataset(
        title="Visual7W telling (Zhu et al., 2016), on photographs from COCO",
        urls=(
            "http://ai.stanford.edu/~yukez/papers/resources/dataset_v7w_telling.zip",
            "http://vision.stanford.edu/yukezhu/visual7w_images.zip",
        ),
        write_shapes=write_shapes,
        features=lambda folder, backbone, track: prepare(
            Visual7WParams(data=folder, backbone=backbone), track
        ),
    )
}
