"""A full disk and a damaged checkpoint, on real Ray. Mounting the disk needs root."""

import subprocess

import pytest

from tests.project import TRAIN, undisturbed

pytestmark = pytest.mark.cluster

FILLING = """
class Filling(Train):
    def step(self):
        if self.seed == 1 and not os.path.exists("filled"):
            open("filled", "w").close()
            os.system("cat /dev/zero > seedwise-runs/ballast")
        return super().step()
"""


@pytest.fixture
def small_disk(project):
    (disk := project.folder / "seedwise-runs").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "disk", disk], check=True)
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_full_disk_stops_the_sweep_and_a_damaged_checkpoint_is_trained_again(project, small_disk):
    project.write("train.py", TRAIN + FILLING)
    keys = {"trainable": "train.py:Filling", "variants": None, "seeds": 6}
    error = project.spec(**keys).command("run", "sweep.yaml", status=1).stderr
    assert "No space left on device" in error and "Traceback" not in error
    assert not any(run.failure for run in project.history.runs.values())

    (small_disk / "ballast").unlink()
    project.run()
    damaged = next(iter(project.history.runs.values()))
    project.store.put(damaged.checkpoint.key, b"damaged")
    results = project.spec(**keys, steps=5).json("run", "sweep.yaml")
    assert len(results["variants"][0]["scores"]) == 6
    history = project.history
    assert all(run.curve("score") == undisturbed(history, run.id) for run in history.runs.values())
    assert {run.id for run in history.runs.values() if run.steps_trained > 5} == {damaged.id}
    assert "missing or damaged" in project.command("log", "sweep.yaml", damaged.id).stdout
