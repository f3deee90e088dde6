"""Random pictures of two coloured shapes, from which each format builds its generated data."""

from dataclasses import dataclass
from pathlib import Path
from random import Random

from PIL import Image, ImageDraw

COLORS = ("red", "green", "blue", "yellow", "white", "black")
SHAPES = ("square", "circle", "triangle")
SIDES = ("left", "right")


@dataclass(frozen=True)
class Thing:
    color: str
    shape: str


def draw_scene(path: Path, random: Random) -> dict[str, Thing]:
    """Saves a picture, and returns what is on each side of it."""
    image = Image.new("RGB", (64, 64), "gray")
    pen = ImageDraw.Draw(image)
    scene = {side: Thing(random.choice(COLORS), random.choice(SHAPES)) for side in SIDES}
    for middle, thing in zip((16, 48), scene.values(), strict=True):
        x, y, r = middle + random.randint(-2, 2), 32 + random.randint(-3, 3), random.randint(11, 13)
        if thing.shape == "triangle":
            pen.polygon([(x, y - r), (x - r, y + r), (x + r, y + r)], thing.color)
        else:
            draw = pen.rectangle if thing.shape == "square" else pen.ellipse
            draw((x - r, y - r, x + r, y + r), thing.color)
    path.parent.mkdir(exist_ok=True)
    image.save(path)
    return scene
