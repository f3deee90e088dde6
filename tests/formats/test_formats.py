"""Each numbered folder is a sweep as that format stored it. Nothing in them may be edited."""

import json
import shutil
from pathlib import Path

import pytest

import seedwise
from seedwise.errors import StoreError
from seedwise.orchestrator.records import FORMAT


@pytest.fixture(params=range(1, FORMAT + 1))
def stored(request, project):
    shutil.copytree(Path(__file__).parent / str(request.param), project.folder, dirs_exist_ok=True)
    return project


def test_a_stored_sweep_opens_whole_and_goes_on_from_its_checkpoints(stored):
    expected = json.loads((stored.folder / "expected.json").read_text())
    results = json.loads(json.dumps(seedwise.results(stored.path).to_dict()))
    assert {v["name"]: v["scores"] for v in results["variants"]} == expected["scores"]
    assert [c["verdict"] for c in results["comparisons"]] == expected["verdicts"]
    assert stored.run().steps_trained == expected["steps_trained"]
    assert stored.run(overrides=["steps=4"]).variants[0].steps_trained == 3 * 4


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format":', '"format":9', "Upgrade seedwise"),
        ('"kind":"chosen"', "\0\0", r"line \d+ .*damaged"),
    ],
)
def test_a_newer_or_damaged_journal_is_refused_and_left_alone(stored, old, new, message):
    journal = stored.folder / "store/sweep/journal.jsonl"
    journal.write_text(text := journal.read_text().replace(old, new, 1))
    with pytest.raises(StoreError, match=message):
        stored.run()
    assert journal.read_text() == text
