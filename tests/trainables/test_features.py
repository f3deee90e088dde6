import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import timm
from PIL import Image

from seedwise.errors import DataError, UsageError
from seedwise.trainables.cache import cache_folder
from seedwise.trainables.features import images
from seedwise.trainables.features.arrays import cached_arrays
from seedwise.trainables.features.backbones import load_backbone, pixels, read_images
from seedwise.trainables.features.images import image_features
from seedwise.trainables.features.ready import ready_features
from seedwise.trainables.files import untracked

BUILD = """
import os, sys, time, numpy as np
from seedwise.trainables.features.arrays import cached_arrays
from seedwise.trainables.files import untracked

def compute(rows):
    if str(rows.start) in sys.argv:
        os._exit(9)
    print(rows.start, flush=True)
    time.sleep(0.1)
    return {"x": np.array(rows)[:, None] * [1, 2]}

assert cached_arrays("key", 10, compute, untracked, "", 4)["x"].tolist() == [[i, 2 * i] for i in range(10)]
"""  # noqa: E501


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SEEDWISE_CACHE", str(tmp_path / "cache"))


def builder(*arguments):
    return subprocess.Popen([sys.executable, "-c", BUILD, *arguments], stdout=subprocess.PIPE)


def batches_of(process, status=0):
    output = process.communicate()[0]
    assert process.returncode == status
    return [int(start) for start in output.split()]


def test_concurrent_workers_compute_each_batch_once():
    workers = [builder() for _ in range(3)]
    assert sorted(map(batches_of, workers)) == [[], [], [0, 4, 8]]


def test_a_killed_build_goes_on_from_its_last_batch():
    assert batches_of(builder("4"), status=9) == [0]
    with (cache_folder("features/key") / "x").open("ab") as file:
        file.write(b"half a batch")
    assert batches_of(builder()) == [4, 8]


def test_a_cache_file_that_lost_its_end_is_completed():
    def build():
        return cached_arrays("k", 10, lambda rows: {"x": np.array(rows)}, untracked, "", 4)["x"]

    build()
    os.truncate(cache_folder("features/k") / "x", 50)
    assert build().tolist() == list(range(10))


def test_features_are_keyed_by_content(daquar, monkeypatch):
    loads = []
    monkeypatch.setattr(images, "load_backbone", lambda name: loads.append(name) or pixels)
    paths = sorted((daquar / "nyu_depth_images").iterdir())[:3]
    first = image_features(paths, "pixels").vectors
    assert np.linalg.norm(first, axis=1) == pytest.approx(1)
    copies = [daquar / shutil.copy(path, daquar) for path in paths]
    assert (image_features(copies, "pixels").vectors == first).all() and len(loads) == 1
    shutil.copy(paths[1], paths[0])
    assert (image_features(paths, "pixels").vectors[0] == first[1]).all() and len(loads) == 2
    image_features(paths, "another")
    assert loads[-1] == "another"


@pytest.mark.parametrize("mode", ["L", "P", "RGBA", "CMYK"])
def test_any_colour_mode_is_read(tmp_path, mode):
    Image.new("RGB", (9, 5), "white").convert(mode).save(tmp_path / "a.tiff")
    assert np.array_equal(read_images([tmp_path / "a.tiff"], (4, 4)), np.ones((1, 4, 4, 3)))


@pytest.mark.parametrize(
    ("name", "vector", "local"),
    [
        ("vgg11", 4096, (196, 512)),
        ("resnet18", 512, (49, 512)),
        ("vit_tiny_patch16_224", 192, (196, 192)),
        ("swin_tiny_patch4_window7_224", 768, (49, 768)),
    ],
)
def test_each_kind_of_timm_model_gives_a_vector_and_a_map(
    pristine, monkeypatch, name, vector, local
):
    create = timm.create_model
    monkeypatch.setattr(timm, "create_model", lambda name, pretrained: create(name))
    vectors, maps = load_backbone(name)([pristine / "visual7w/images/v7w_1.jpg"])
    assert (vectors.shape, maps.shape) == ((1, vector), (1, *local))


def test_a_backbone_that_cannot_load_is_never_replaced():
    with pytest.raises(UsageError, match="Did you mean 'vgg16'"):
        load_backbone("vg16")
    with pytest.raises(DataError, match=r"cannot load the weights of backbone 'resnet18\.nothing'"):
        load_backbone("resnet18.nothing")


def test_a_ready_file_is_normalised_and_found_by_name(tmp_path):
    np.savez(tmp_path / "f.npz", ids=["b", "a"], fc7=np.array([[3, 4], [0, 0]], np.float16))
    features, rows = ready_features(tmp_path / "f.npz", ["a", "b"], untracked)
    assert features.vectors[rows].ravel() == pytest.approx([0, 0, 0.6, 0.8])


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"ids": ["b"], "fc7": [[1.0]]}, "lacks the image 'a'"),
        ({"ids": ["a"], "x": [[1.0]]}, "fc7"),
        ({"ids": ["a"], "fc7": [[1.0], [2.0]]}, r"shape \(2, 1\), for 1 ids"),
        ({"ids": ["a"], "fc7": [[np.nan]]}, "not finite"),
        ({"ids": np.array(["a"], object), "fc7": [[1.0]]}, "Object arrays"),
        (None, "not a zip file"),
    ],
)
def test_a_bad_ready_file_is_named(tmp_path, arrays, message):
    path = tmp_path / "f.npz"
    np.savez(path, **arrays) if arrays else path.write_text("text")
    with pytest.raises(DataError, match=rf"f\.npz: cannot read features \(.*{message}"):
        ready_features(path, ["a"], untracked)
