"""Holm's procedure, looks, and a small edition of benchmarks/calibration.py."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmarks import calibration
from benchmarks.simulated import simulate, started
from seedwise.orchestrator.results import results_of
from seedwise.orchestrator.stats import looks
from seedwise.orchestrator.stats.curves import peak_steps, read_at
from seedwise.orchestrator.stats.estimates import paired
from seedwise.orchestrator.stats.judging import DIRECTIONS
from seedwise.orchestrator.stats.verdicts import holm


def test_holm_by_hand():
    adjusted, divisors = holm(np.array([0.04, 0.001, 0.03, 0.5]))
    assert adjusted == pytest.approx([0.09, 0.004, 0.09, 0.5])
    assert divisors.tolist() == [3, 4, 3, 3]


@given(st.lists(st.floats(0, 0.1), min_size=1, max_size=8))
def test_each_level_gives_holms_decision(values):
    p = np.array(values)
    adjusted, divisors = holm(p)
    assert ((p * divisors < 0.05) == (adjusted < 0.05)).all()


@given(st.integers(1, 60), st.integers(0, 200))
def test_looks_run_from_min_to_max(first, more):
    sizes = looks.look_sizes(first, first + more)
    assert sizes[0] == min(max(first, 2), first + more)
    assert sizes[-1] == first + more
    assert list(sizes) == sorted(set(sizes))


@pytest.mark.parametrize(("first", "last", "alpha"), [(5, 30, 0.05), (3, 12, 0.05), (5, 20, 0.01)])
def test_the_looks_spend_the_error_rate_and_no_more(first, last, alpha):
    sizes, count = looks.look_sizes(first, last), 100_000
    x = np.random.default_rng(0).normal(size=(count, last))
    rejected = np.zeros(count, bool)
    for n, weight in zip(sizes, looks.look_weights(sizes, alpha), strict=True):
        t = x[:, :n].mean(axis=1) / stats.sem(x[:, :n], axis=1)
        rejected |= np.abs(t) > stats.t.isf(weight * alpha / 2, n - 1)
    assert rejected.mean() == pytest.approx(alpha, abs=3 * np.sqrt(alpha / count))


def test_undeclared_looks_never_exceed_the_reserve():
    shares = [looks.allowance(np.zeros(earlier), np.array(1.0)) for earlier in range(200)]
    assert shares[0] == 1
    assert 0.99 * looks.RESERVE < sum(shares[1:]) <= looks.RESERVE


def test_only_the_same_verdict_keeps_its_share():
    assert looks.allowance(np.array([1.0]), np.array([1.0, -1.0])).tolist() == [1, 0.05]


@pytest.mark.parametrize("comparisons", [1, 8])
@pytest.mark.parametrize("world", calibration.WORLDS)
def test_false_verdicts_are_rare(world, comparisons):
    rng = np.random.default_rng(0)
    rates = calibration.false_verdicts(calibration.WORLDS[world], comparisons, 1000, rng)
    assert max(rates.values()) < 0.07


def test_the_reported_peak_reading_alone_would_not_do():
    table = np.random.default_rng(0).normal(size=(2, 2000, 10, 20))
    ours, theirs = (read_at(side, peak_steps(side)) for side in table)
    assert (paired(ours[:1], theirs[:1]).p < 0.05).mean() > 0.2
    assert (paired(ours, theirs).p < 0.05).mean() < 0.05


def test_sequential_seeds_save_a_third_on_clear_effects():
    assert list(calibration.power_table(2000, np.random.default_rng(0))) == []


@pytest.mark.parametrize("score", ["last", "best"])
@pytest.mark.parametrize("design", calibration.DESIGNS)
def test_simulated_verdicts_are_those_of_a_whole_sweep(design, score):
    variants = {f"v{index}": {"index": index} for index in range(4)}
    gains = np.array([0, 0.9, -1.5, 2.8])[:, None, None]
    tables = np.random.default_rng(1).normal(size=(8, 4, 30, 3)) + gains
    declared = calibration.DESIGNS[design]
    given, seeds = calibration.verdicts(tables if score == "best" else tables[..., -1], declared)
    assert set(given.flat) == {-1, 0, 1}
    starts = [
        started(variants=variants, score=score, seeds={"min": first, "max": last})
        for first, last in declared
    ]
    for sweep, table in enumerate(tables):
        history = None
        for turn, start in enumerate(starts):
            history = simulate(start, lambda p, s, t=table: t[p["index"], s].tolist(), history)
            comparisons = results_of(history).comparisons
            assert [DIRECTIONS[c.verdict] for c in comparisons] == given[sweep, :, turn].tolist()
        assert [c.seeds[0] for c in comparisons] == seeds[sweep].tolist()
