"""The numerical parts: the cube, the readings and the Gaussian process."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime

from seedwise.orchestrator.planning.search.cube import Cube, keys
from seedwise.orchestrator.planning.search.evidence import Readings, level, thinned
from seedwise.orchestrator.planning.search.model import Likelihood, Posterior
from seedwise.orchestrator.planning.search.race import Prospects
from seedwise.orchestrator.planning.search.scaling import standardised, statistic
from seedwise.orchestrator.spec.searching import Objective
from seedwise.search_spaces.grammar import parse
from seedwise.search_spaces.space import Space

DIMENSIONS = [
    {"uniform": [-3, 1e6]},
    {"uniform": [1, 1.000001]},
    {"uniform": [0, 1], "step": 0.3},
    {"loguniform": [1e-30, 1]},
    {"loguniform": [0.001, 0.6], "step": 0.5},
    {"int": [-1, 0]},
    {"int": [0, 10**12]},
    {"logint": [1, 2]},
    {"logint": [1, 4096]},
    {"choice": [64, 8, 0.5]},
    {"choice": [True, 1, None, [1, 2]]},
    {"choice": ["only"]},
    {"choice": ["off", {"size": {"int": [1, 3]}}]},
]


def cube_of(params):
    return Cube(Space(parameters=tuple(parse(params))))


@given(st.lists(st.sampled_from(DIMENSIONS), min_size=1, max_size=4), st.integers(0, 99))
def test_what_is_drawn_lies_in_the_space_and_is_recognised_again(dimensions, seed):
    cube = cube_of({f"p{index}": node for index, node in enumerate(dimensions)})
    parents = np.array([cube.opening(number, seed) for number in range(3)])
    for row in cube.draw(np.random.default_rng(seed), 3, parents):
        point, params = cube.config(row)
        assert cube.space.locate(params) == point
        np.testing.assert_allclose(cube.row(point), row, atol=1e-4)
        if cube.space.is_finite():
            assert keys(cube.row(point)[None]) == keys(row[None])


def test_the_opening_covers_each_sixth_of_a_dimension():
    cube = cube_of({"x": {"uniform": [0, 6]}, "name": {"choice": list("abcdef")}})
    centre, *spread = (cube.config(cube.opening(number, 0))[1] for number in range(7))
    assert centre["x"] == 3
    assert sorted(int(params["x"]) for params in spread) == list(range(6))
    assert sorted(params["name"] for params in spread) == list("abcdef")


def test_a_smooth_curve_is_read_at_its_end_and_a_jittery_one_near_its_middle():
    assert level(np.sqrt(np.arange(17.0)), "last") == pytest.approx(4, abs=0.002)
    assert abs(level(np.tile([-1.0, 1.0], 20), "last")) < 0.3
    assert level(np.array([1, 5, 2, np.nan]), "best") == 5


def test_objectives():
    scores = np.array([4.0, 0, 2, 6, 8, 10])
    assert statistic(scores, Objective(mean_minus_sd=2)) == pytest.approx(5 - 2 * 14**0.5)
    assert statistic(scores, Objective(lower_tail=0.25)) == pytest.approx((0 + 0.5 * 2) / 1.5)


def test_thinning_keeps_the_best_the_named_and_a_spread_of_the_rest():
    config = np.arange(5000)
    kept = thinned(Readings(config, config, config * 0, config * 0, config / 1), 100, np.array([7]))
    assert len(kept.config) == 100
    assert {7, *range(4950, 5000)} <= set(kept.config)
    assert set(kept.config // 1000) == set(range(5))


def two_rungs(early_sign):
    cube = cube_of({"x": {"uniform": [0, 1]}, "name": {"choice": list("abc")}})
    random = np.random.default_rng(0)
    rows = cube.draw(random, 20, np.empty((0, 2)))
    config, seed, rung = np.array([(c, s, r) for c in range(20) for s in (0, 1) for r in (0, 1)]).T
    truth = np.sin(5 * rows[:, 0])
    score = truth[config] * np.where(rung, 1, early_sign) + 0.3 * random.normal(size=len(rung))
    return cube, rows, Readings(config, config, seed, rung, score), truth


def test_the_gradient_is_that_of_the_likelihood():
    cube, rows, readings, _ = two_rungs(1)
    likelihood = Likelihood(cube, rows, readings, end=1)
    at = likelihood.centre + np.random.default_rng(1).normal(0, 0.3, len(likelihood.centre))
    numeric = approx_fprime(at, lambda vector: likelihood(vector)[0], 1e-6)
    np.testing.assert_allclose(likelihood(at)[1], numeric, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("sign", [1, -1])
def test_the_model_learns_the_noise_and_whether_early_scores_mislead(sign):
    cube, rows, readings, truth = two_rungs(sign)
    settings = Likelihood(cube, rows, readings, end=1).best()
    assert settings.luck[-1, -1] ** 0.5 == pytest.approx(0.3, abs=0.08)
    link = settings.signal[0, 1] / settings.signal[0, 0] ** 0.5
    assert link > 0.8 if sign > 0 else link < 0.2
    error = Posterior(cube, rows, readings, settings).known.mean - truth
    assert error.std() < 0.15  # the mean of two runs is off by 0.21


def test_what_some_layers_show_carries_over_to_a_layer_that_never_varied():
    def belief(names, options):
        cube = cube_of({n: {"choice": o} for n, o in zip(names, options, strict=True)})
        rows = (np.random.default_rng(0).integers(3, size=(20, 5)) + 0.5) / 3
        rows[:, 4] = 0.5
        score, config = (rows[:, :4] > 0.7).sum(1) - (rows[:, :4] < 0.3).sum(1), np.arange(20)
        readings = Readings(config, config, config * 0, config * 0, score / score.std())
        posterior = Posterior(cube, rows, readings, Likelihood(cube, rows, readings, 0).best())
        worse, better = posterior.at(np.array([[0.5] * 4 + [x] for x in (1 / 6, 5 / 6)])).mean
        return better - worse

    assert belief("abcde", [list("xyz")] * 5) > 0.5
    assert belief("abcde", [list("xyz")] * 4 + [list("uvw")]) == pytest.approx(0)


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_the_few_runs_that_went_on_stay_at_the_top_of_the_field(unit):
    config = np.array([*range(20), 17, 18, 19])
    rung = (np.arange(23) >= 20).astype(int)
    score = np.array([*range(20), *(unit * np.array([3, 1, 2]))])
    scaled = standardised(Readings(config, config, config * 0, rung, score), Objective(), end=1)
    assert scaled[:20].mean() == pytest.approx(0)
    assert scaled[20] > scaled[22] > max(scaled[21], 0)
    assert scaled[20] == pytest.approx(scaled[19], abs=0.5)


@pytest.mark.parametrize("price", [1e-5, 0.01, 3])
def test_at_its_index_a_run_is_just_worth_its_price(price):
    prospects = Prospects(np.array([-1, 0, 0.5, 0]), np.array([2, 0.3, 0.01, 0]))
    against_index = prospects._replace(gap=prospects.gap - prospects.gittins(price))
    np.testing.assert_allclose(against_index.gain(), price, rtol=1e-3)


@pytest.mark.parametrize("seed", range(10))
def test_dimensions_of_one_kind_move_together_for_half_of_the_opening(seed):
    kinds = {"choice": ["skip", "conv", "pool"]}
    cube = cube_of(
        {"first": kinds, "second": kinds} | {f"drop{n}": {"uniform": [0, 3]} for n in "12"}
    )
    opening = [cube.config(cube.opening(number, seed))[1] for number in range(1, 7)]
    assert all(p["first"] == p["second"] and p["drop1"] == p["drop2"] for p in opening[:3])
    assert sorted(p["first"] for p in opening[:3]) == ["conv", "pool", "skip"]
    assert all(p["drop1"] != p["drop2"] for p in opening[3:])


@pytest.mark.parametrize("name", ["lr", "init_lr", "learningRate", "learning-rate", "LR0"])
@pytest.mark.parametrize("other", ["lr_decay", "clr", "rate"])
def test_a_learning_rate_is_expected_to_fail_at_its_ends(name, other):
    cube = cube_of({key: {"uniform": [0, 1]} for key in (name, other)})
    rows = np.array([cube.row({name: a, other: b}) for a, b in [(0, 0.5), (0.5, 0), (0.5, 0.5)]])
    assert np.diff(cube.features(rows).expected).min() > 0.5
