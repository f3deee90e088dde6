"""How a search shares its budget between starting, continuing and finishing runs."""

from collections import Counter

import numpy as np
import pytest

from tests.search.test_policy import STEPS, TIME, Sweep, height, hill, luck, started


@pytest.mark.parametrize("workers", [1, 8])
def test_about_a_quarter_of_the_runs_go_on_from_each_pause(workers):
    sweep = Sweep(started(runs=8), workers=workers)
    stops = Counter(r.start + len(r.steps) for r in sweep.segments)
    assert stops[2] >= 25
    assert 3 <= stops[2] / stops[6] <= 5
    assert 3 <= stops[STEPS] <= 4


@pytest.mark.parametrize(("runs", "full"), [(11, 2), (15, 9), (20, 12), (40, 17)])
def test_only_so_many_configs_are_trained_in_full_in_case_curves_cross(runs, full):
    sweep = Sweep(started(runs=runs))
    tried, unraced = set(), 0
    for segment in sweep.segments:
        unraced += segment.config not in tried and len(segment.steps) == STEPS
        tried.add(segment.config)
    assert unraced == full


@pytest.mark.parametrize("seed", range(4))
def test_many_workers_keep_the_last_places_for_the_best_runs(seed):
    def spiky(params, seed):
        return (1 + 0.1 * luck(params, 0)) * TIME

    sweep = Sweep(started(runs=4, search_seed=seed), spiky, workers=8)
    best = sorted((spiky(config, 0)[-1] for config in sweep.configs()), reverse=True)
    assert spiky(sweep.winner, 0)[-1] >= best[1]


def test_early_stopping_ends_once_it_would_have_stopped_the_best_run():
    def crossing(params, seed):
        return np.where(TIME < 0.5, -height(params), height(params))

    sweep = Sweep(started(runs=10), crossing)
    assert [len(segment.steps) for segment in sweep.segments[-3:]] == [STEPS] * 3
    assert height(sweep.winner) > 0.95


def test_a_late_winner_that_was_stopped_in_a_small_space_gets_another_chance():
    def crossing(params, seed):
        return np.where(TIME < 0.5, -height(params), height(params))

    params = {"x": {"uniform": [0, 1], "step": 0.04}}
    winners = [Sweep(started(params, 15, search_seed=n), crossing).winner["x"] for n in range(3)]
    assert winners == [0.8] * 3


@pytest.mark.parametrize("runs", [1, 2, 3])
@pytest.mark.parametrize("workers", [1, 8])
def test_a_trainable_that_cannot_pause_always_has_room_for_a_full_run(runs, workers):
    sweep = Sweep(started(runs=runs, min_steps=STEPS - 1), hill, workers, can_pause=False)
    assert sweep.history.steps_trained <= runs * STEPS
    assert any(run.reached == STEPS for run in sweep.history.runs_of[sweep.chosen].values())
