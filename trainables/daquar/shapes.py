"""A small learnable data set in DAQUAR's format."""

from pathlib import Path
from random import Random

from seedwise.trainables.daquar.params import IMAGE_FOLDER, SPLITS
from seedwise.trainables.scenes import draw_scene


def write(folder: Path) -> None:
    random = Random(0)
    for file, numbers in zip(SPLITS["official"], (range(1, 241), range(241, 341)), strict=True):
        lines = []
        for number in numbers:
            scene = draw_scene(folder / IMAGE_FOLDER / f"image{number}.png", random)
            colors = sorted({thing.color for thing in scene.values()})
            pairs = [("what colors are there", ", ".join(colors))]
            for side, thing in scene.items():
                pairs.append((f"what color is on the {side}", thing.color))
                pairs.append((f"what shape is on the {side}", thing.shape))
            lines += [
                f"{question} in the image{number} ?\n{answer}\n" for question, answer in pairs
            ]
        (folder / file).write_text("".join(lines), encoding="utf-8")
