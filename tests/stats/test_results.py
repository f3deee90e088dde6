"""The rules of judging, on sweeps that the real planner ran."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from benchmarks.simulated import simulate, started
from seedwise.orchestrator.planning.confirmation import look_due, seeds_wanted
from seedwise.orchestrator.results import results_of
from seedwise.orchestrator.spec.model import SEARCH_SEEDS

PLAIN, OVERLAP = [56.93, 55.42, 28.46, 30.10, 34.73], [57.08, 55.00, 32.81, 55.94, 54.39]
NOISE = np.random.default_rng(0).normal(size=(4, 40))


def sweep(table, history=None, segments=-1, **keys):
    """`table` has a list of outcomes per variant, by seed; an exception fails its run."""

    def train(params, seed):
        if isinstance(outcome := table[params["name"]][seed], Exception):
            raise outcome
        return outcome

    variants = {name: {"name": name} for name in table}
    return simulate(started(variants=variants, **keys), train, history, segments)


def judged(table, **keys):
    return results_of(sweep(table, **keys))


def test_a_first_look_is_the_plain_paired_t_test():
    results = judged({"plain": PLAIN, "overlap": OVERLAP}, collapse=40)
    (plain, overlap), (c,) = results.variants, results.comparisons
    assert (plain.mean, plain.sd) == pytest.approx((41.13, 13.94), abs=0.005)
    assert (plain.median, plain.worst, plain.worst_seed) == (34.73, 28.46, 2)
    assert plain.iqm == pytest.approx(stats.trim_mean(PLAIN, 0.25))
    assert (plain.collapsed, overlap.collapsed) == (3, 1)
    assert (c.difference, *c.interval) == pytest.approx((9.916, -5.058, 24.890), abs=5e-4)
    assert (c.p, c.p_exact, c.p_collapse) == pytest.approx((0.1398, 0.1875, 0.5238), abs=5e-5)
    assert (c.verdict, c.wins, c.improvement) == ("unresolved", 4, pytest.approx(0.68))
    assert (plain.steps_trained, plain.seconds, results.steps_trained) == (5, 5, 10)


def test_minimising_turns_the_verdict_but_not_the_difference():
    table = {"a": NOISE[0], "b": NOISE[1] + 9}
    up, down = judged(table), judged(table, goal="minimize", collapse=5)
    assert (up.comparisons[0].verdict, down.comparisons[0].verdict) == ("better", "worse")
    assert up.comparisons[0].interval == down.comparisons[0].interval
    assert down.comparisons[0].improvement == 0
    assert (down.variants[1].worst, down.variants[1].collapsed) == (max(table["b"][:5]), 5)


@settings(max_examples=30)
@given(st.integers(0, 999), st.sampled_from([3, 6, {"min": 4, "max": 12}]), st.booleans())
def test_intervals_and_p_values_agree_with_verdicts(seed, seeds, best):
    rng = np.random.default_rng(seed)
    table = {f"v{i}": (rng.normal(size=(14, 3)) + rng.normal(0, 2)).tolist() for i in range(4)}
    keys = {"score": "best" if best else "last"}
    history = sweep(table, seeds=seeds, **keys)
    for results in (results_of(history), judged(table, history=history, seeds=14, **keys)):
        for c in results.comparisons:
            low, high = c.interval
            assert c.verdict == ("better" if low > 0 else "worse" if high < 0 else "unresolved")
            assert (c.p < 0.05) == (c.verdict != "unresolved")


@pytest.mark.parametrize("segments", range(10))
def test_no_verdict_until_the_declared_seeds_are_in(segments):
    history = sweep({"a": NOISE[0], "b": NOISE[1] + 99}, segments=segments)
    data = json.loads(json.dumps(results_of(history).to_dict(), allow_nan=False))
    assert sum(len(variant["scores"]) for variant in data["variants"]) == segments
    (c,) = data["comparisons"]
    assert (data["state"], c["verdict"], c["p"], c["interval"]) == (
        "unfinished",
        "unresolved",
        None,
        None,
    )
    assert look_due(history) is None


def test_a_failed_run_withholds_the_verdict_unless_it_has_a_score():
    table = {
        "a": [1, 2, 3, 4, 5],
        "b": [11, 12, OverflowError("boom"), 14, 15],
        "c": [9, 11, 10, 12, 13],
    }
    results = judged(table)
    spoilt, other = results.comparisons
    assert (spoilt.verdict, spoilt.p) == ("unresolved", None)
    assert "1 run of b failed" in spoilt.reason
    assert (results.variants[1].failed, results.variants[1].failures) == (1, {2: "boom"})
    assert list(results.variants[1].scores) == [0, 1, 3, 4]
    assert other.p == pytest.approx(2 * stats.ttest_rel(table["c"], table["a"]).pvalue)

    valued = judged(table, failure_score=9)
    assert (valued.variants[1].scores[2], valued.variants[1].failed) == (9, 1)
    assert (valued.comparisons[0].verdict, valued.comparisons[0].difference) == ("better", 9.2)
    assert [c.verdict for c in judged(table, baseline="b").comparisons] == ["unresolved"] * 2


def test_a_variant_whose_every_config_fails():
    def train(params, seed):
        return 1 / 0 if "x" in params else NOISE[0, seed] + 9 * params["gain"]

    variants = {"a": {"gain": 0}, "b": {"x": {"uniform": [0, 1]}}, "c": {"gain": 1}}
    results = results_of(simulate(started(variants=variants, budget={"runs": 3}), train))
    assert [c.reason for c in results.comparisons] == ["every config of b failed", None]
    assert results.comparisons[1].verdict == "better"


def test_one_seed_gives_no_verdict():
    results = judged({"a": [1.0], "b": [2.0]}, seeds=1)
    assert "only one seed" in results.comparisons[0].reason
    assert (results.comparisons[0].difference, results.variants[0].sd) == (1, None)


def test_best_reads_each_seed_where_the_others_peak():
    curves = [[0, 5, 1], [0, 6, 1], [9, 4, 1], [0, 7, 2], [0, 5, 8]]
    assert list(judged({"a": curves}, score="best").variants[0].scores.values()) == [5, 6, 4, 7, 5]
    negated = {"a": (-np.array(curves)).tolist()}
    assert judged(negated, score="best", goal="minimize").variants[0].mean == -5.4
    assert judged({"a": curves}).variants[0].mean == 2.6


def test_a_test_metric_is_read_at_the_step_that_the_metric_chose():
    steps = [{"score": s, "test": t, "test_blind": 7} for s, t in [(1, 99), (3, 20), (2, 30)]]
    results = judged({"a": [steps] * 5}, score="best", test_metric="test")
    assert (results.metric, results.variants[0].mean) == ("test", 20)
    assert results.to_frame()["blind"].tolist() == [7]
    assert judged({"a": [steps] * 5}, test_metric="test").variants[0].mean == 30
    assert (
        judged({"a": [[{"score": 1}, {"test": 4}]] * 5}, test_metric="test").variants[0].mean == 4
    )
    assert judged({"a": [steps] * 5}, test_metric="absent").variants[0].failed == 5


def test_seeds_added_after_a_look_need_stronger_evidence():
    table = {"a": NOISE[0], "b": NOISE[1] + 0.9}
    (fresh,) = judged(table, seeds=20).comparisons
    history = sweep(table, seeds=3)
    (later,) = judged(table, history=history, seeds=20).comparisons
    assert later.p == pytest.approx(min(1, 20 * fresh.p))
    assert (later.looks, later.level) == (2, pytest.approx(0.9975))
    assert [(old["verdict"], len(old["seeds"])) for old in later.earlier] == [("unresolved", 3)]
    # Running it again, or listing the same seeds backwards, is no new look.
    assert judged(table, history=history, seeds=list(range(20))[::-1]).comparisons[0].looks == 2
    assert len(history.looks) == 2
    assert judged(table, history=history, seeds=[30, 31, 32]).comparisons[0].looks == 3


def test_a_verdict_that_more_seeds_repeat_is_not_penalised():
    table = {"a": NOISE[0], "b": NOISE[1] + 3}
    (later,) = judged(table, history=sweep(table), seeds=8).comparisons
    assert later.earlier[0]["verdict"] == later.verdict == "better"
    assert later.p == judged(table, seeds=8).comparisons[0].p


def test_a_new_variant_has_its_own_first_look():
    table = {"a": NOISE[0], "b": NOISE[1]}
    results = judged(table | {"c": NOISE[2]}, history=sweep(table), seeds=7)
    assert [c.looks for c in results.comparisons] == [2, 1]


def test_a_superseded_confirmation_stays_visible():
    def start(low):
        variants = {"a": {"x": 0}, "b": {"x": {"uniform": [low, low + 1]}}}
        return started(variants=variants, budget={"runs": 3})

    def train(params, seed):
        return params["x"] * (1 if seed in SEARCH_SEEDS else 1 + NOISE[0, seed] / 10)

    history = simulate(start(1), train)
    before = results_of(history)
    after = results_of(simulate(start(5), train, history))
    (old,) = after.variants[1].superseded
    assert (old["params"], old["scores"]) == (before.variants[1].params, before.variants[1].scores)
    assert after.comparisons[0].earlier[0]["difference"] == before.comparisons[0].difference
    assert after.variants[1].tuned["x"] >= 5


def test_seeds_go_only_to_open_comparisons():
    table = {
        "a": NOISE[0],
        "clear": NOISE[1] + 20,
        "equal": NOISE[2],
        "broken": [OverflowError()] * 5,
    }
    history = sweep(table, seeds={"min": 5, "max": 30})
    counts = {arm: len(seeds) for arm, seeds in seeds_wanted(history).items()}
    assert counts == {"a": 30, "clear": 5, "equal": 30, "broken": 5}
    assert len(history.runs) == 70
    assert [c.verdict for c in results_of(history).comparisons] == ["better", *["unresolved"] * 2]
    pair = {name: table[name] for name in ("a", "clear")}
    assert len(sweep(pair, seeds={"min": 5, "max": 30}).runs) == 10


def test_an_interrupted_sequential_sweep_ends_as_an_unbroken_one():
    table, keys = (
        {"a": NOISE[0], "b": NOISE[1] + 1.5, "c": NOISE[2] + 3},
        {"seeds": {"min": 5, "max": 30}},
    )
    history = sweep(table, segments=17, **keys)
    assert results_of(history).comparisons[0].more_seeds
    assert judged(table, history=history, **keys).to_dict() == judged(table, **keys).to_dict()


def test_settings_are_one_family_and_have_an_aggregate():
    def score(params, seed):
        return NOISE[2 * params["data"] + params["new"], seed] + 9 * params["new"] * params["data"]

    start = started(variants={"old": {"new": 0}, "new": {"new": 1}}, across={"data": [0, 1]})
    results = results_of(simulate(start, score))
    assert [(c.setting, c.verdict) for c in results.comparisons] == [
        ({"data": 0}, "unresolved"),
        ({"data": 1}, "better"),
    ]
    assert results.comparisons[1].p == pytest.approx(2 * results.comparisons[1].p_unadjusted)
    (overall,) = results.aggregates
    gaps = (NOISE[1] - NOISE[0] + NOISE[3] + 9 - NOISE[2])[:5] / 2
    assert overall.interval == pytest.approx(
        tuple(stats.ttest_1samp(gaps, 0).confidence_interval())
    )
    assert overall.verdicts == {"better": 1, "worse": 0, "unresolved": 1}
    assert results.to_frame()["setting.data"].tolist() == [0, 1, 0, 1]
