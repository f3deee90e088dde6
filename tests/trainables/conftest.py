import shutil

import pytest
import torch

from seedwise.trainables.dataset import find_dataset


@pytest.fixture(scope="session")
def pristine(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shapes")
    for name in ("daquar", "visual7w"):
        (folder / name).mkdir()
        find_dataset(name).write_shapes(folder / name)
    return folder


@pytest.fixture
def daquar(pristine, tmp_path):
    """A copy of the generated set that a test may damage."""
    return shutil.copytree(pristine / "daquar", tmp_path / "daquar")


@pytest.fixture
def visual7w(pristine, tmp_path):
    return shutil.copytree(pristine / "visual7w", tmp_path / "visual7w")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request, monkeypatch):
    if request.param == "cpu":
        monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    elif not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    return request.param
