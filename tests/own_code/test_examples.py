"""The examples under docs/examples, with less budget where the time is better saved."""

import shutil
from pathlib import Path

import pytest

import seedwise
from seedwise.orchestrator.authoring.starter import starter

EXAMPLES = Path(__file__).parents[2] / "docs/examples"


@pytest.fixture
def example(project):
    def copy(name):
        ignored = shutil.ignore_patterns("seedwise-runs")
        shutil.copytree(EXAMPLES / name, project.folder, dirs_exist_ok=True, ignore=ignored)
        return project

    return copy


@pytest.mark.parametrize("name", ["scikit-learn", "pytorch"])
def test_the_python_examples_learn_digits(example, name):
    results = example(name).run(overrides={"budget.runs": 3, "seeds": 2})
    assert len(results.comparisons) == 1
    assert all(variant.mean > 0.8 for variant in results.variants)


def test_the_awk_example_beats_a_random_point(example):
    results = example("awk").run(overrides={"budget.runs": 5, "seeds": 3})
    assert all(0 < variant.mean < 40 and variant.sd > 0 for variant in results.variants)


def test_the_argparse_example_runs_on_the_spec_that_init_writes(example):
    project = example("argparse")
    assert (
        starter(str(project.folder / "train.py"), project.folder).text() == project.path.read_text()
    )
    assert len(project.path.read_text().splitlines()) <= 15
    results = project.run(overrides={"variants.tuned.lr": 0.01, "seeds": 1})
    default, tuned = results.variants
    assert 0.5 < default.mean < tuned.mean


def test_the_lightning_example_resumes_to_the_curve_of_an_unbroken_run(example):
    project = example("lightning")
    one = {"variants": {"only": None}, "params.lr": 0.01, "seeds": 1}
    for steps in (2, 5):
        project.run(overrides=one | {"steps": steps})
    (run,) = project.history.runs.values()
    log = seedwise.log(project.path, run.id, overrides=one)
    assert log.count("Restoring states") == 1 and log.count('{"epoch": 0') == 1
    unbroken = seedwise.repeat(project.path, run.id, overrides=one | {"steps": 5})
    assert unbroken.steps == run.steps and run.curve("epoch") == [0, 1, 2, 3, 4]
