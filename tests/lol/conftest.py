import pytest

from seedwise.trainables.vqa2.scenes import write_scenes


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes")
    write_scenes(folder, train=24, val=8)
    return folder


@pytest.fixture(scope="session")
def small(scenes):
    """Parameters for a run of a fraction of a second."""
    return {"data": scenes, "encoder": "random", "width": 8, "epochs": 2, "lr": 1e-2}
