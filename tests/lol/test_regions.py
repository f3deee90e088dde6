import base64
import gzip

import numpy as np
import pytest
import torch
from PIL import Image

from seedwise.errors import DataError
from seedwise.trainables.files import untracked
from seedwise.trainables.vqa2 import regions, tsv

BOXES = [[0, 0, 200, 100], [50, 25, 100, 75]]
FEATURES = [[1, 2, 3], [4, 5, 6]]


def encoded(values):
    return base64.b64encode(np.array(values, "<f4").tobytes()).decode()


def original(image=42, size=(200, 100), boxes=BOXES, features=FEATURES):
    return "\t".join(map(str, (image, *size, len(boxes), encoded(boxes), encoded(features))))


def lxmert():
    head = ["COCO_train2014_000000000042", "100", "200", *["AAAA"] * 4, "2"]
    return "\t".join([*head, encoded(BOXES), encoded(FEATURES)])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.tsv", original().encode()),
        ("a.tsv", f"{lxmert()}\r\n\r\n".encode("utf-8-sig")),
        ("a.tsv.gz", gzip.compress(lxmert().encode())),
    ],
    ids=["original", "lxmert", "gzip"],
)
def test_both_layouts_give_the_same_regions(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    features, boxes, mask = regions.detected_regions([tmp_path / name], untracked).gather([42])
    assert features.tolist() == [FEATURES] and mask.tolist() == [[1, 1]]
    assert boxes.tolist() == [[[0, 0, 1, 1], [0.25, 0.25, 0.5, 0.75]]]


def test_images_with_fewer_regions_are_masked(tmp_path):
    paths = [tmp_path / "a.tsv", tmp_path / "b.tsv"]
    paths[0].write_text(original())
    paths[1].write_text(original(7, boxes=BOXES[:1], features=[[7, 8, 9]]))
    features, _, mask = regions.detected_regions(paths, untracked).gather([7, 42])
    assert features.tolist() == [[[7, 8, 9], [0, 0, 0]], FEATURES]
    assert mask.tolist() == [[1, 0], [1, 1]]


def test_a_file_is_streamed_once_and_again_when_it_changes(tmp_path, monkeypatch):
    path, opened, open_text = tmp_path / "a.tsv", [], tsv.open_text
    monkeypatch.setattr(tsv, "open_text", lambda path: opened.append(path) or open_text(path))
    path.write_text(original())
    assert tsv.load_table(path).rows == tsv.load_table(path).rows == {42: slice(0, 2)}
    assert len(opened) == 1
    path.write_text(original(431))
    assert list(tsv.load_table(path).rows) == [431]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (original(size=(100, 200)), "outside the image"),
        (original(size=(0, 100)), "above 0"),
        (original(features=[[1, 2, 3], [4, 5, float("nan")]]), "not a finite number"),
        (original(features=[[1, 2], [3, 4]]), "2 features a box, but 3 before"),
        (original(features=[1, 2, 3]), "3 features for 2 boxes"),
        (original()[:-3], "padding|base64"),
        (original(image="image_id"), "does not end in a number"),
        (original().replace("\t", ","), "1 tab-separated columns"),
    ],
    ids=lambda value: value[-12:],
)
def test_a_bad_line_is_named(tmp_path, line, message):
    (tmp_path / "a.tsv").write_text(f"{original(1)}\n{line}\n")
    with pytest.raises(DataError, match=rf"a\.tsv, line 2: .*({message})"):
        tsv.load_table(tmp_path / "a.tsv")


@pytest.mark.parametrize("side", [4, 7, 14])
def test_cells_are_an_adaptive_average(side):
    grid = torch.rand(3, side, side, generator=torch.Generator().manual_seed(0))
    expected = torch.nn.functional.adaptive_avg_pool2d(grid, min(side, 6)).flatten(1).T
    assert regions._cells(side)[0] @ grid.flatten(1).T.numpy() == pytest.approx(expected, abs=1e-6)


def test_a_cell_of_the_grid_shows_what_is_in_its_box(tmp_path):
    image = Image.new("RGB", (64, 64))
    image.paste("white", (48, 0, 64, 16))
    (tmp_path / "val2014").mkdir()
    image.save(tmp_path / "val2014/COCO_val2014_000000000009.jpg")
    features, boxes = regions.grid_regions(tmp_path, {"val": [9]}, "pixels", untracked).of(9)
    assert boxes[features.sum(1).argmax()].tolist() == [0.75, 0, 1, 0.25]
