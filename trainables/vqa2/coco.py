"""What COCO says about an image: the kinds of object in it, and its captions."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct

from seedwise.errors import DataError
from seedwise.trainables.vqa2.files import read_json


class Category(Struct, frozen=True, order=True):
    id: int
    name: str
    supercategory: str


@dataclass(frozen=True)
class Objects:
    categories: list[Category]
    present: dict[int, list[Category]]  # by image id


class _Instance(Struct, gc=False):
    image_id: int
    category_id: int


class _InstanceFile(Struct):
    annotations: list[_Instance]
    categories: list[Category]


class _Caption(Struct, gc=False):
    image_id: int
    caption: str


class _CaptionFile(Struct):
    annotations: list[_Caption]


def load_objects(path: Path) -> Objects:
    content = read_json(path, _InstanceFile)
    categories = {category.id: category for category in content.categories}
    present = defaultdict(set)
    for instance in content.annotations:
        if instance.category_id not in categories:
            raise DataError(
                f"{path}: an object of image {instance.image_id} has category "
                f"{instance.category_id}, which is not in the file's `categories`. Add it there."
            )
        present[instance.image_id].add(categories[instance.category_id])
    return Objects(
        sorted(categories.values()), {image: sorted(found) for image, found in present.items()}
    )


def load_captions(path: Path) -> dict[int, list[str]]:
    captions = defaultdict(list)
    for row in read_json(path, _CaptionFile).annotations:
        captions[row.image_id].append(row.caption)
    return {image: sorted(texts) for image, texts in captions.items()}
