"""Each formula against SciPy, and against figures worked out from a published table."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from seedwise.orchestrator.stats import curves, estimates, exact, importance
from seedwise.orchestrator.stats.summaries import spread_p

DAQUAR = np.array([[28.87, 28.59, 29.91, 29.63, 29.79], [28.11, 28.59, 29.55, 28.71, 28.99]])
VISUAL7W = np.array([[57.08, 55.00, 32.81, 55.94, 54.39], [56.93, 55.42, 28.46, 30.10, 34.73]])
draws = st.integers(0, 10_000).map(np.random.default_rng)


@pytest.mark.parametrize(
    ("scores", "difference", "interval", "p", "sign_flip", "welch"),
    [
        (DAQUAR, 0.568, (0.095, 1.041), 0.0290, 0.125, 0.1486),
        (VISUAL7W, 9.916, (-5.058, 24.890), 0.1398, 0.1875, 0.2389),
    ],
)
def test_the_overlap_papers_table(scores, difference, interval, p, sign_flip, welch):
    found = estimates.paired(scores[:1], scores[1:])
    assert found.value == pytest.approx(difference)
    assert found.interval() == pytest.approx(interval, abs=5e-4)
    assert found.p == pytest.approx(p, abs=5e-5)
    assert exact.sign_flip_p(scores[0] - scores[1]) == sign_flip
    assert estimates.unpaired(scores[:1], scores[1:]).p == pytest.approx(welch, abs=5e-5)


def test_collapse_counts_of_that_table():
    assert exact.fisher_p(1, 5, 3, 5) == pytest.approx(0.524, abs=5e-4)
    assert exact.rate_bound(0, 5) == pytest.approx(0.45, abs=1e-3)


@given(draws, st.integers(2, 40), st.integers(2, 40), st.floats(0.001, 0.2))
def test_t_tests_agree_with_scipy(rng, n, other, alpha):
    a, b, c = rng.normal(size=n), rng.normal(0.5, 3, size=n), rng.normal(size=other)
    for ours, theirs in [
        (estimates.paired(a[None], b[None]), stats.ttest_rel(a, b)),
        (estimates.unpaired(b[None], c[None]), stats.ttest_ind(b, c, equal_var=False)),
        (estimates.mean_of(a[None]), stats.ttest_1samp(a, 0)),
    ]:
        assert ours.p == pytest.approx(theirs.pvalue)
        assert ours.interval(alpha) == pytest.approx(tuple(theirs.confidence_interval(1 - alpha)))


def test_equal_differences():
    def paired(ours, theirs):
        return estimates.paired(np.array([ours]), np.array([theirs]))

    assert paired([1.0, 2, 3], [1.0, 2, 3]).p == 1
    assert paired([0.1 + 0.2] * 5, [0.3] * 5).p == 1  # rounding is no gain
    assert paired([2.0, 3, 4], [1.0, 2, 3]).p == 0
    assert paired([0.3, 0.8], [0.2, 0.7]).p == 1  # two prove nothing


@given(draws, st.integers(2, 9), st.integers(2, 6))
def test_exact_tests_agree_with_scipy_despite_ties(rng, n, other):
    a, b, c = (rng.integers(0, 8, size) / 10 for size in (n, n, other))
    options = {"n_resamples": np.inf, "alternative": "greater"}

    def gap(x, y, axis):
        return np.round(np.abs(x.mean(axis) - y.mean(axis)), 9)

    flipped = stats.permutation_test((a, b), gap, permutation_type="samples", **options)
    assert exact.sign_flip_p(estimates.differences(a, b)) == pytest.approx(flipped.pvalue)
    regrouped = stats.permutation_test((a, c), gap, **options)
    assert exact.permutation_p(a, c) == pytest.approx(regrouped.pvalue)
    assert exact.chance_above(a, c) == pytest.approx(stats.mannwhitneyu(a, c).statistic / n / other)


def test_sampled_tests_come_near_the_exact_value():
    gaps = np.array([1.0] * 26 + [-1.0] * 14)
    assert exact.sign_flip_p(gaps) == pytest.approx(stats.binomtest(26, 40).pvalue, abs=0.008)
    ours, theirs = np.array([1.0] * 14 + [0.0] * 6), np.array([1.0] * 8 + [0.0] * 12)
    expected = stats.fisher_exact([[14, 6], [8, 12]]).pvalue
    assert exact.permutation_p(ours, theirs) == pytest.approx(expected, abs=0.008)


@given(st.integers(0, 12), st.integers(1, 12), st.integers(1, 12), st.integers(0, 12))
def test_rates_agree_with_scipy(a, b, c, d):
    expected = stats.fisher_exact([[a, b], [c, d]]).pvalue
    assert exact.fisher_p(a, a + b, c, c + d) == pytest.approx(expected)
    bound = stats.binomtest(c, c + d, alternative="less").proportion_ci().high
    assert exact.rate_bound(c, c + d) == pytest.approx(bound)


def test_spread():
    rng = np.random.default_rng(0)
    expected = 2 * np.sqrt(4 / stats.chi2.ppf([0.975, 0.025], 4))
    assert estimates.sd_interval(2, 5) == pytest.approx(tuple(expected))
    for seeds in (5, 6, 20):
        for is_paired in (True, False):
            a, b = rng.lognormal(size=(2, 4000, seeds))
            assert (spread_p(a, b, is_paired) < 0.05).mean() < 0.06
    assert (spread_p(*rng.normal(size=(2, 500, 30)) * [[[1]], [[3]]], True) < 0.05).mean() > 0.95


@pytest.mark.parametrize("alpha", [0.05, 0.0025])
@pytest.mark.parametrize("effect", [0.2, 0.8, 1.5])
def test_seeds_needed_is_within_one_of_the_noncentral_t(effect, alpha):
    n = np.arange(3, 1000)
    power = stats.nct.sf(stats.t.isf(alpha / 2, n - 1), n - 1, effect * np.sqrt(n))
    assert abs(estimates.seeds_for(-effect, alpha) - n[np.argmax(power >= 0.8)]) <= 1


@given(draws, st.integers(2, 20))
def test_a_seed_is_read_where_the_others_peak(rng, seeds):
    table = rng.normal(size=(seeds, 7))
    expected = [np.delete(table, seed, axis=0).mean(axis=0).argmax() for seed in range(seeds)]
    before = curves.peak_steps(table)
    assert before[0].tolist() == expected
    table[0, 3] += 100
    assert curves.peak_steps(table)[:, 0].tolist() == before[:, 0].tolist()


def test_curves_with_gaps_and_early_ends():
    nan = np.nan
    steps, table = curves.aligned([np.array([nan, 1, nan, 2]), np.array([0, 3, nan, nan, 5])])
    assert steps.tolist() == [2, 4, 5]
    assert table.tolist() == [[1, 2, 2], [3, 3, 5]]


def test_lead_and_fluctuation():
    late, flat = np.array([0.0, 2, 0, 2, 3]), np.ones(5)
    assert curves.lead([late], [flat]) == (1, 4)
    assert curves.lead([flat], [late]) == (-1, 4)
    assert curves.lead([flat], [flat]) is None
    assert curves.fluctuation(np.arange(40.0)) == pytest.approx(0)
    noisy = np.arange(4000.0) + np.random.default_rng(0).normal(0, 2, 4000)
    assert curves.fluctuation(noisy) == pytest.approx(2, rel=0.05)


@given(draws)
def test_kruskal_wallis_agrees_with_scipy(rng):
    labels, scores = np.arange(30.0) % 3, rng.integers(0, 9, 30).astype(float)
    expected = stats.kruskal(*(scores[labels == label] for label in range(3))).pvalue
    assert importance.kruskal_wallis(labels, scores)[1] == pytest.approx(expected)


def test_importance_finds_an_optimum_in_the_middle_and_nothing_in_noise():
    rng = np.random.default_rng(0)
    values = rng.random((4, 60))
    groups = dict(zip("abcd", map(importance.bins_of, values), strict=True))
    assert list(
        importance.importances(groups, rng.normal(0, 0.05, 60) - (values[2] - 0.5) ** 2)
    ) == ["c"]
    alarms = [bool(importance.importances(groups, rng.normal(size=60))) for _ in range(400)]
    assert np.mean(alarms) < 0.06
