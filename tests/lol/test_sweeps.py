"""The ready specs, run as sweeps at small size, and what their results look like."""

import json
import re
import subprocess
import sys
from contextlib import nullcontext
from copy import deepcopy
from unittest.mock import patch

import pytest

from seedwise.orchestrator import api
from seedwise.orchestrator.spec.document import ready_specs
from seedwise.orchestrator.views import lol as views
from seedwise.trainables.lol.trainable import Lol

PARSER = {"encoder": "random", "width": 8, "epochs": 1, "train_rows": 40}
# What each ready spec needs, beyond the common overrides, to be small.
SPECS = {
    "lol_augmentation": {"params.stage2_epochs": 1, "across.variant": ["qatt"]},
    "lol_closed": {},
    "lol_commutativity": {},
    "lol_compositional": {},
    "lol_formulas": {},
    "lol_frechet": {"params.stage2_epochs": 1},
    "lol_inductive": {"params.parser": PARSER},
    "lol_learning_curve": {"across.composed_rows": [10, 100], "seeds": 2},
    "lol_parser": {"params.train_rows": 40},
    "lol_scenes": {"variants.vqa+compose.composed_rows": 100},
}


@pytest.fixture(scope="module")
def sweep(scenes, tmp_path_factory):
    """Runs a ready spec, once, and gives its results and the arguments that find them again."""
    done = {}
    common = {"data": str(scenes), "encoder": "random", "width": 8, "epochs": 1, "eval_rows": 120}

    def run(name):
        if name not in done:
            values = {f"params.{key}": value for key, value in common.items()}
            values |= {"seeds": 1} | SPECS[name]
            overrides = [f"{key}={json.dumps(value)}" for key, value in values.items()]
            where = {"store": tmp_path_factory.mktemp(name), "overrides": overrides}
            # Without the MLflow writer, which would take seconds for each sweep.
            with patch("seedwise.orchestrator.sweep.run.following", lambda *_: nullcontext()):
                done[name] = api.run(name, debug=True, quiet=True, **where), where
        return done[name]

    return run


def test_every_ready_spec_is_listed():
    assert sorted(name for name in ready_specs() if name.startswith("lol")) == sorted(SPECS)


@pytest.mark.parametrize("name", SPECS)
def test_ready_spec_runs(sweep, name):
    results, _ = sweep(name)
    assert results.state == "finished"
    assert all(v.failed == 0 and 0 <= v.mean <= 1 for v in results.variants)
    assert bool(views.tables(results)) == bool(views.charts(results)) == (name != "lol_parser")


def test_every_compose_and_supplement_score_has_the_control_beside_it(sweep):
    results, _ = sweep("lol_inductive")
    cells = [
        cell
        for table in views.tables(results)
        for row in table.rows
        for title, cell in list(zip(table.header, row, strict=True))[table.labels :]
        if title not in ("VQA", "yes/no", "same answer")
    ]
    assert len(cells) == 2 * (2 + 4 + 4 + 3 * 6)
    assert all(re.fullmatch(r"[\d.]+ \([\d.]+\)", cell) for cell in cells)
    supplement = results.variants[0].metrics["test_supplement"].values()
    assert cells[1] == f"{100 * sum(supplement):.1f} (75.0)"


def test_variants_scored_on_other_rows_get_their_own_figures(sweep):
    results = deepcopy(sweep("lol_inductive")[0])
    assert len(views.charts(results)) == 3
    results.variants[1].metrics["test_compose/not_q1_blind"] = {0: 0.123}
    assert len(views.charts(results)) == 6


def test_the_figures_draw_the_measured_scores(sweep):
    results, _ = sweep("lol_learning_curve")
    figures = {chart.title: chart.figure for chart in views.charts(results)}

    def measured(name):
        return [50 * sum(v.metrics[f"test_{name}"].values()) for v in results.variants]

    lines = {line.get_label(): line for line in figures["Learning curve"].axes[2].lines}
    assert list(lines) == ["compose", "both", "image-blind control"]
    assert list(lines["both"].get_xdata()) == [10, 100]
    both = [
        s for s, v in zip(measured("compose"), results.variants, strict=True) if v.name == "both"
    ]
    assert list(lines["both"].get_ydata()) == pytest.approx(both)
    chains = figures["Accuracy by chain length"].axes[0].lines
    assert [line.get_ydata()[3] for line in chains[:-1]] == pytest.approx(measured("chain_5"))
    heat = figures["Compose by formula"].axes[0]
    assert heat.get_yticklabels()[4].get_text() == "Q1 ∧ ¬Q2  (12)"
    row = heat.images[0].get_array()[4].tolist()
    assert row[:-1] == pytest.approx(measured("compose/q1_and_not_q2"))
    assert row[-1] == pytest.approx(measured("compose/q1_and_not_q2_blind")[0])
    assert len(figures["Supplement by formula"].axes[0].get_yticks()) == 22


def test_the_report_and_the_terminal_show_them(sweep, tmp_path):
    _, where = sweep("lol_learning_curve")
    page = api.report("lol_learning_curve", out=tmp_path / "r.html", **where).read_text("utf-8")
    for text in ("Learning curve", "Accuracy by chain length", "Supplement by formula", "(75.0)"):
        assert text in page
    sets = [f"--set={override}" for override in where["overrides"]]
    command = ["-m", "seedwise", "results", "lol_learning_curve", "--store", where["store"], *sets]
    printed = subprocess.check_output([sys.executable, *command], text=True)
    assert "(75.0)" in printed and "image-blind" in printed


def test_the_catalog_loads_no_heavy_library():
    code = "import sys, seedwise.trainables.lol.catalog; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "numpy", "transformers"} & set(loaded)


@pytest.mark.parametrize(
    ("train_on", "beats_control"), [("yes_no+compose", True), ("yes_no", False)]
)
def test_only_training_on_composed_questions_beats_the_blind_control(train_on, beats_control):
    params = {"data": "shapes", "encoder": "random", "dropout": 0, "lr": 2e-3, "batch_size": 64}
    params |= {"variant": "latt", "train_on": train_on, "composed_rows": 8000, "eval_rows": 500}
    run = Lol(params | {"epochs": 6}, 0)
    for _ in range(6):
        run.train_epoch()
    scores = run.test()
    assert scores["test_yes_no"] > 0.95 and scores["test_compose_oracle"] > 0.95
    lead = scores["test_compose"] - scores["test_compose_blind"]
    assert lead > 0.12 if beats_control else lead < -0.1
