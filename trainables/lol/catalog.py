"""The built-ins `lol` and `lol_parser`, and their data. Torch loads only when one is used."""

from pathlib import Path

from seedwise.trainables.builtin import Builtin, Track
from seedwise.trainables.dataset import Dataset
from seedwise.trainables.lol.params import LXMERT, RANDOM, EncoderParams, LolParams, ParserParams
from seedwise.trainables.vqa2.formulas import CHAIN_LENGTHS, COMPOSE, SUPPLEMENT

_VQA = "https://s3.amazonaws.com/cvmlp/vqa/mscoco/vqa"
_COCO = "http://images.cocodataset.org"
_REGIONS = "https://nlp.cs.unc.edu/data/lxmert_data/mscoco_imgfeat"
_TEXT = (
    *(
        f"{_VQA}/v2_{k}_{s}_mscoco.zip"
        for k in ("Questions", "Annotations")
        for s in ("Train", "Val")
    ),
    f"{_COCO}/annotations/annotations_trainval2014.zip",
    "https://raw.githubusercontent.com/airsplay/lxmert/master/data/vqa/trainval_label2ans.json",
)
_CREDIT = "VQA v2 (Goyal et al., 2017) and the annotations of COCO (Lin et al., 2014)"


def _with_blind(*names: str) -> tuple[str, ...]:
    return tuple(f"{name}{suffix}" for name in names for suffix in ("", "_blind"))


_SETS = ("compose", "supplement")
_CHAINS = tuple(f"chain_{length}" for length in CHAIN_LENGTHS)
_FORMULAS = (
    *(f"compose/{formula.name}" for formula in COMPOSE),
    *(f"supplement/{name}" for name in ("q", "not_q", *(one.name for one in SUPPLEMENT))),
)
_MAIN = (
    *("mean", "vqa", "yes_no", "number", "other", "type_accuracy", "connective_accuracy"),
    *_with_blind(*_SETS),
)
_DETAILS = (
    *_with_blind(*(f"{s}_{rows}" for s in _SETS for rows in ("single", "multiple"))),
    *_with_blind(*(f"{s}_{rows}" for s in _SETS for rows in ("ordered", "swapped"))),
    *_with_blind(*(f"{s}_{parser}" for s in _SETS + _CHAINS for parser in ("oracle", "parser"))),
    *_with_blind(*_CHAINS, *_FORMULAS),
    *(f"{name}_agreement" for name in _SETS),
    *(f"{name}_rows" for name in _FORMULAS),
)
_PARSER = (
    *("exact", "right_count", "failures"),
    *(
        f"{name}{suffix}"
        for suffix in ("", *(f"_{length}" for length in CHAIN_LENGTHS))
        for name in ("precision", "recall", "f1")
    ),
)


def _prepare_lol(params: LolParams, track: Track) -> None:
    from seedwise.trainables.lol.preparing import prepare_lol

    prepare_lol(params, track)


def _prepare_parser(params: ParserParams, track: Track) -> None:
    from seedwise.trainables.lol.preparing import prepare_parser

    prepare_parser(params, track)


def _prepare_features(folder: Path, backbone: str | None, track: Track) -> None:
    from seedwise.trainables.lol.corpus import load_corpus
    from seedwise.trainables.lol.images import load_regions

    params = LolParams(data=folder, backbone=backbone)
    load_regions(params, load_corpus(params), track)


def _write_scenes(folder: Path) -> None:
    from seedwise.trainables.vqa2.scenes import write_scenes

    write_scenes(folder)


def _checkpoint_bytes(params: EncoderParams, pretrained: int, squares: int) -> int:
    """A random encoder has about `squares` width × width matrices for each of its `layers`."""
    small = squares * params.layers * params.width**2 + 2000 * params.width
    return 12 * (small if params.encoder == RANDOM else pretrained)  # with Adam's two moments


def _shared_notes(params: LolParams | ParserParams) -> list[str]:
    notes = []
    if params.generated:
        notes.append("The data is generated scenes: it tries out the tool, not the methods.")
    if params.encoder == RANDOM:
        notes.append("The encoder is small and was not pretrained.")
    return notes


def _lol_notes(params: LolParams) -> list[str]:
    notes = [
        *_shared_notes(params),
        'The image-blind control answers "yes" to every "or" and "no" to all else. It scores about '
        "70% on Compose and 75% on Supplement, so 50% is not the floor.",
        "The composed questions are rebuilt, so scores are not comparable with published ones.",
    ]
    if params.encoder == LXMERT and not params.eval_images:
        notes.append(
            "LXMERT was pretrained on all but 5,000 of the validation images, so these scores are "
            "optimistic. List those 5,000 in `eval_images`."
        )
    if params.backbone:
        notes.append(f"Regions are cells of {params.backbone}'s grid, not detected objects.")
    if params.weights.get("fc"):
        origin = {
            "paper": "is reconstructed from the paper",
            "released": "follows the authors' code and uses no Fréchet bounds",
        }.get(params.fc_mode, "is seedwise's own")
        notes.append(f"The FC loss in mode `{params.fc_mode}` {origin}.")
    return notes


BUILTINS = {
    "lol": Builtin(
        target=f"{__package__}.trainable:Lol",
        params=LolParams,
        metrics=("train_loss", *(f"val_{name}" for name in _MAIN)),
        test_metrics=tuple(f"test_{name}" for name in _MAIN + _DETAILS),
        steps=lambda params: params.steps,
        inputs=LolParams.inputs,
        prepare=_prepare_lol,
        checkpoint_bytes=lambda params: _checkpoint_bytes(params, 250_000_000, squares=90),
        notes=_lol_notes,
    ),
    "lol_parser": Builtin(
        target=f"{__package__}.tagger:Tagger",
        params=ParserParams,
        metrics=("train_loss", *(f"val_{name}" for name in _PARSER)),
        test_metrics=tuple(f"test_{name}" for name in _PARSER),
        steps=lambda params: params.epochs,
        inputs=ParserParams.inputs,
        prepare=_prepare_parser,
        checkpoint_bytes=lambda params: _checkpoint_bytes(params, 125_000_000, squares=8),
        notes=_shared_notes,
    ),
}

DATASETS = {
    "vqa2": Dataset(
        title=_CREDIT, urls=_TEXT, write_shapes=_write_scenes, features=_prepare_features
    ),
    "vqa2-images": Dataset(
        title=f"{_CREDIT}, with COCO's images",
        urls=(*_TEXT, *(f"{_COCO}/zips/{split}2014.zip" for split in ("train", "val"))),
        write_shapes=_write_scenes,
        features=_prepare_features,
    ),
    "vqa2-regions": Dataset(
        title=f"{_CREDIT}, with the region features of LXMERT (Tan and Bansal, 2019)",
        urls=(*_TEXT, *(f"{_REGIONS}/{split}2014_obj36.zip" for split in ("train", "val"))),
        write_shapes=_write_scenes,
        features=lambda folder, backbone, track: _prepare_features(folder, None, track),
    ),
}
