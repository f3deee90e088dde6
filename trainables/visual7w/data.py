"""Visual7W as memory-mapped arrays, so that a worker's own memory does not grow with the data."""

import json
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from seedwise.errors import DataError
from seedwise.trainables.builtin import Track
from seedwise.trainables.dataset import generated
from seedwise.trainables.features.images import Features, image_features
from seedwise.trainables.features.ready import ready_features
from seedwise.trainables.files import content_digest, untracked
from seedwise.trainables.visual7w import questions, shapes
from seedwise.trainables.visual7w.params import IMAGE_FOLDER, QUESTION_FILE, TYPES, Visual7WParams
from seedwise.trainables.vocabulary import SPECIAL, Vocabulary

PARTS = ("train", "val", "test")


@dataclass(frozen=True)
class Examples:
    """One row per question."""

    prompts: np.ndarray
    candidates: np.ndarray  # (questions, 4, words)
    right: np.ndarray  # the place of the right candidate
    types: np.ndarray  # indices into TYPES
    images: np.ndarray  # indices into `Data.rows`

    def __len__(self) -> int:
        return len(self.right)


@dataclass(frozen=True)
class Data:
    parts: dict[str, Examples]
    vocabulary: Vocabulary
    features: Features
    rows: np.ndarray  # each image's row in the features


def load(params: Visual7WParams, track: Track = untracked) -> Data:
    folder = generated("visual7w-1", shapes.write) if params.generated else params.data
    file = folder / QUESTION_FILE
    if not file.is_file():
        raise DataError(f"{file} is missing. {questions.CURE}")
    tokens = generated(
        f"visual7w-tokens-1-{params.min_count}-{content_digest([file])[:32]}",
        lambda target: _write_tokens(file, params.min_count, target),
    )
    words, images = json.loads((tokens / "names.json").read_text("utf-8"))
    parts = {
        part: Examples(*(np.load(tokens / f"{part}.{f.name}.npy", "r") for f in fields(Examples)))
        for part in PARTS
    }
    if params.features:
        names = (Path(image).stem for image in images)
        features, rows = ready_features(params.features, names, track, maps=True)
    else:
        paths = _image_paths(folder, images)
        features = image_features(paths, params.backbone, track, maps=True)
        rows = np.arange(len(paths))
    return Data(parts, Vocabulary(words), features, rows)


def _image_paths(folder: Path, images: list[str]) -> list[Path]:
    paths = [folder / IMAGE_FOLDER / image for image in images]
    if missing := [path for path in paths if not path.is_file()]:
        others = f", as are {len(missing) - 1} other images" if missing[1:] else ""
        raise DataError(
            f"{missing[0]} is missing{others}, though {QUESTION_FILE} asks about it. "
            "Get the images with `seedwise data get visual7w`."
        )
    return paths


def _write_tokens(file: Path, min_count: int, target: Path) -> None:
    pictures = questions.read_pictures(file)
    asked: dict[str, list[tuple[int, questions.Question]]] = {part: [] for part in PARTS}
    for number, picture in enumerate(pictures):
        asked[picture.split] += [(number, question) for question in picture.qa_pairs]
    texts = (t for _, q in asked["train"] for t in (q.question, q.answer, *q.multiple_choices))
    vocabulary = Vocabulary((word for text in texts for word in questions.words(text)), min_count)
    for part, pairs in asked.items():
        if not pairs:
            raise DataError(f"{file}: the split {part!r} has no questions. All three need some.")
        candidates, right = zip(*(q.candidates() for _, q in pairs), strict=True)
        examples = Examples(
            prompts=questions.encode_prompts([q.question for _, q in pairs], vocabulary),
            candidates=questions.encode_candidates(candidates, vocabulary),
            right=np.array(right),
            types=np.array([TYPES.index(q.type) for _, q in pairs]),
            images=np.array([number for number, _ in pairs]),
        )
        for name, array in vars(examples).items():
            np.save(target / f"{part}.{name}.npy", array)
    names = [vocabulary.words[len(SPECIAL) :], [picture.filename for picture in pictures]]
    (target / "names.json").write_text(json.dumps(names), "utf-8")
