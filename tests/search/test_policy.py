"""The search, driven through the real planner on made-up curves."""

import math
import zlib
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.replay.product import search
from benchmarks.simulated import simulate
from seedwise.orchestrator.history import History
from seedwise.orchestrator.planning.planner import Planner
from seedwise.orchestrator.planning.search.proposals import Proposer
from seedwise.orchestrator.planning.search.strategy import KEEP_ENDED, KEEP_PAUSED
from seedwise.orchestrator.records import Retried, Started, Trained
from seedwise.orchestrator.spec.load import load
from seedwise.orchestrator.spec.searching import SAMPLERS

UNIT = {"uniform": [0, 1]}
PLANE = {"x": UNIT, "y": UNIT}
NESTED = {
    "x": UNIT,
    "y": {"uniform": [0, 1], "step": 0.1},
    "optimizer": {"choice": ["sgd", "adam"]},
    "momentum": {"uniform": [0.5, 0.99], "when": {"optimizer": "sgd"}},
    "head": {"choice": [{"kind": "linear"}, {"kind": "mlp", "width": {"logint": [8, 512]}}]},
    "batch": {"choice": [64, 16, 32]},
}
STEPS = 18
TIME = np.arange(1, STEPS + 1) / STEPS


def luck(params, seed):
    return np.random.default_rng([seed, zlib.crc32(repr(sorted(params.items())).encode())]).normal()


def height(params):
    return 1 - (params["x"] - 0.8) ** 2 - (params.get("y", 0.3) - 0.3) ** 2


def hill(params, seed, noise=0.01, steps=STEPS):
    return (height(params) + noise * luck(params, seed)) * (1 - 0.7 ** np.arange(1, steps + 1))


def started(params=PLANE, runs=10, **keys):
    common = {"trainable": "train.py:Train", "metric": "value", "goal": "maximize", "steps": STEPS}
    spec = load(common | {"params": params, "budget": {"runs": runs}} | keys).spec
    return Started(spec=spec, fingerprints={}, versions={})


class Sweep:
    """Searches to the end, after `journal`, and keeps the records."""

    def __init__(self, start, curves=hill, workers=1, can_pause=True, journal=()):
        self.journal, self.results, self.most_checkpoints = [*journal, start], [], 0
        self.history = History(self.journal)
        planner = Planner(self.history)
        observe = planner.observe

        def journalled(record):
            self.journal += [*planner.take_records(), record]
            observe(record)

        planner.observe = journalled
        for result in search(planner, curves, workers, can_pause):
            self.results.append(result)
            held = sum(bool(run.checkpoint) for run in self.history.runs.values())
            self.most_checkpoints = max(self.most_checkpoints, held)
        self.journal += planner.take_records()
        self.arm = start.spec.arms[0]
        self.chosen = self.history.choice(self.arm).config
        self.winner = self.history.params.get(self.chosen)
        self.runs = list(self.history.runs.values())
        self.segments = [r for r in self.results if isinstance(r, Trained)]

    def configs(self, arm="default"):
        return [self.history.params[config] for config in self.history.proposed[arm]]

    def repeated_steps(self):
        segments = (r for r in self.journal if isinstance(r, Trained))
        steps = Counter(
            (r.config, r.seed, r.start + i) for r in segments for i in range(len(r.steps))
        )
        return sum(steps.values()) - len(steps)


@settings(max_examples=60)
@given(
    params=st.sampled_from([PLANE, NESTED, {"x": {"choice": [0.1, 0.5, 0.9, 0.7]}}]),
    runs=st.integers(1, 8),
    length=st.sampled_from([1, 2, 5, STEPS]),
    steps=st.sampled_from([None, 5, STEPS]),
    workers=st.sampled_from([1, 3, 8]),
    can_pause=st.booleans(),
    fails_above=st.sampled_from([0.6, 2]),
    objective=st.sampled_from(["mean", "lower_tail"]),
)
def test_any_search_keeps_its_budget_and_ends_with_a_trained_winner(
    params, runs, length, steps, workers, can_pause, fails_above, objective
):
    def curves(params, seed):
        return hill(params, seed, steps=length) * (math.nan if params["x"] > fails_above else 1)

    sweep = Sweep(
        started(params, runs, steps=steps, objective=objective), curves, workers, can_pause
    )
    assert sweep.history.steps_trained <= runs * (steps if steps and length > 1 else length)
    configs = sweep.history.proposed["default"]
    assert len(set(configs)) == len(configs)
    assert all(sweep.arm.space.locate(config) is not None for config in sweep.configs())
    complete = {run.config for run in sweep.runs if run.is_complete(steps)}
    assert sweep.chosen in complete if complete else all(run.failure for run in sweep.runs)
    assert not can_pause or sweep.repeated_steps() == 0


@pytest.mark.parametrize("workers", [1, 8])
@pytest.mark.parametrize("can_pause", [True, False])
def test_early_stopping_tries_more_configs_and_finds_the_top(workers, can_pause):
    sweep = Sweep(started(runs=14), workers=workers, can_pause=can_pause)
    assert len(sweep.configs()) > 14
    assert height(sweep.winner) > 0.98
    assert sweep.history.steps_trained > 13 * STEPS


def test_a_loss_is_minimised():
    sweep = Sweep(started(goal="minimize"), lambda params, seed: 5 - hill(params, seed))
    assert height(sweep.winner) > 0.97


@pytest.mark.parametrize(("score", "side"), [("best", 1), ("last", 0)])
def test_runs_are_read_at_the_scored_step(score, side):
    def overfits(params, seed):
        return np.where(TIME < 0.5, params["x"], -params["x"])

    assert Sweep(started({"x": UNIT}, 20, score=score), overfits).winner["x"] == pytest.approx(
        side, abs=0.1
    )


@pytest.mark.parametrize(
    ("keys", "least"), [({"early_stop": False}, STEPS), ({"min_steps": 10}, 10)]
)
def test_no_run_is_stopped_sooner_than_the_spec_allows(keys, least):
    assert min(run.reached for run in Sweep(started(**keys)).runs) == least


def test_the_length_of_a_run_is_learnt_when_the_spec_omits_it():
    sweep = Sweep(started(steps=None))
    assert len(sweep.configs()) > 10
    assert 9 * STEPS < sweep.history.steps_trained <= 10 * STEPS


def test_a_trainable_that_returns_one_value_gets_as_many_runs_as_the_budget():
    assert len(Sweep(started(), lambda p, seed: hill(p, seed, steps=1), workers=4).runs) == 10


@pytest.mark.parametrize("noise", [0, 0.05])
def test_an_exhausted_space_ends_the_search(noise):
    params = {"x": {"choice": [0.1, 0.5, 0.8]}, "y": {"choice": [0.3, 0.9]}}
    sweep = Sweep(started(params, 500), lambda p, seed: hill(p, seed, noise))
    assert len(sweep.configs()) == 6
    assert all(run.reached == STEPS for run in sweep.runs)
    assert len(sweep.runs) <= (40 if noise else 10)
    assert sweep.winner == {"x": 0.8, "y": 0.3}


def test_a_lucky_run_does_not_win():
    def lucky_once(params, seed):
        is_lucky = params["name"] == "b" and seed % 1000 == 0
        return np.array(
            [
                {"a": 1.0, "b": 0.5, "c": 0}[params["name"]]
                + 0.1 * luck(params, seed)
                + 0.6 * is_lucky
            ]
        )

    sweep = Sweep(started({"name": {"choice": ["a", "b", "c"]}}, 12), lucky_once)
    assert sweep.winner == {"name": "a"}


@pytest.mark.parametrize(
    ("objective", "side"), [("mean", 1), ({"mean_minus_sd": 2}, 0), ({"lower_tail": 0.25}, 0)]
)
def test_an_objective_can_prefer_stability(objective, side):
    def risky(params, seed):
        return np.array([params["x"] * (1 + 2.5 * (-1) ** seed)])

    winner = Sweep(started({"x": UNIT}, 30, objective=objective), risky).winner
    assert winner["x"] == pytest.approx(side, abs=0.35)


def test_failures_steer_the_search_away():
    def half_fails(params, seed):
        return hill(params, seed) * (math.nan if params["y"] > 0.5 else 1)

    sweeps = [
        Sweep(started(runs=30, early_stop=False, search_seed=n), half_fails) for n in range(5)
    ]
    assert np.mean([c["y"] > 0.5 for sweep in sweeps for c in sweep.configs()[7:]]) < 0.28
    assert min(height(sweep.winner) for sweep in sweeps) > 0.98


def test_runs_that_were_cut_off_and_never_taken_up_again_lose_their_checkpoints():
    whole = Sweep(started())
    cut_off = [
        result.model_copy(update={"start": len(result.steps), "partial": True})
        for result in whole.segments
        if whole.history.run(result.config, result.seed).reached == STEPS // 9
    ]
    assert len(cut_off) > KEEP_ENDED + 1
    journal = whole.journal[: whole.journal.index(whole.results[-1]) + 1]
    resumed = Sweep(started(), journal=[*journal, *cut_off])
    assert sum(bool(run.checkpoint) for run in resumed.runs) <= KEEP_ENDED + 1


@pytest.mark.parametrize("keys", [{}, {"failure_score": 0}])
def test_when_every_run_fails_there_is_no_winner(keys):
    sweep = Sweep(started(**keys), lambda params, seed: TIME * math.nan)
    assert sweep.chosen is None
    assert len(sweep.runs) == 10


def test_retried_failures_run_again_first():
    failed = Sweep(started(runs=3), lambda params, seed: TIME * math.nan)
    retried = Retried(runs=tuple(failed.history.runs))
    again = Sweep(started(runs=4), journal=[*failed.journal, retried])
    assert [r.config for r in again.results[:3]] == failed.history.proposed["default"]


def slow_winners(params, seed):
    return height(params) * TIME ** (0.2 + 3 * max(height(params), 0) ** 4) + 0.005 * luck(
        params, seed
    )


def test_a_best_config_that_defies_every_prior_is_still_found():
    def curves(params, seed):
        gaps = params["lr"] - 1, params["weight1"] - 0.1, params["weight2"] - 0.9
        return np.full(STEPS, 1 - np.square(gaps).sum() + 0.005 * luck(params, seed))

    space = dict.fromkeys(["lr", "weight1", "weight2"], UNIT)
    winners = [Sweep(started(space, 20, search_seed=n), curves).winner for n in range(5)]
    assert min(curves(winner, 0)[-1] for winner in winners) > 0.95  # the centre has 0.43


def late_bloomers(params, seed):
    """One corner looks poor until two thirds of the way, and then overtakes everything."""
    blooms = params["x"] < 0.35 and params["y"] > 0.5
    return hill(params, seed) + blooms / (1 + np.exp(20 * (0.65 - TIME)))


@pytest.mark.parametrize(("curves", "top"), [(slow_winners, 0.98), (late_bloomers, 1.2)])
def test_late_winners_are_found_about_as_often_as_without_early_stopping(curves, top):
    def found(**keys):
        sweeps = (Sweep(started(runs=20, search_seed=n, **keys), curves) for n in range(10))
        return sum(curves(sweep.winner, 0)[-1] > top for sweep in sweeps)

    patient = found(early_stop=False)
    assert patient >= 7
    assert found() >= patient - 2


@pytest.mark.parametrize("can_pause", [True, False])
def test_a_resumed_search_takes_the_same_path(can_pause):
    start = started(NESTED, 8)
    whole = Sweep(start, can_pause=can_pause)
    for cut in range(1, len(whole.journal), 5):
        resumed = Sweep(start, can_pause=can_pause, journal=whole.journal[:cut])
        assert resumed.results == whole.results[len(whole.results) - len(resumed.results) :]
        assert resumed.history.steps_trained == whole.history.steps_trained
        assert resumed.winner == whole.winner


@pytest.mark.parametrize("params", [PLANE, {"x": {"choice": [0.1, 0.5, 0.8]}}])
@pytest.mark.parametrize("early_stop", [True, False])
@pytest.mark.parametrize("more", [{"runs": 14}, {"steps": 2 * STEPS}, {"steps": 9, "runs": 14}])
def test_a_grown_search_trains_no_step_twice(more, early_stop, params):
    def curves(params, seed):
        return hill(params, seed, steps=2 * STEPS)

    first = Sweep(started(params, early_stop=early_stop), curves)
    grown = Sweep(started(params, early_stop=early_stop, **more), curves, journal=first.journal)
    steps = more.get("steps", STEPS)
    assert grown.repeated_steps() == 0
    before, after = (sum(min(run.reached, steps) for run in s.runs) for s in (first, grown))
    assert after <= max(more.get("runs", 10) * steps, before)
    assert max(run.reached for run in grown.history.runs_of[grown.chosen].values()) >= steps
    assert height(grown.winner) > 0.95


def test_configs_outside_a_changed_space_cannot_win():
    narrowed = started({"x": {"uniform": [0, 0.55]}, "y": UNIT})
    assert 0.45 < Sweep(narrowed, journal=Sweep(started()).journal).winner["x"] <= 0.55


def test_variants_open_alike_where_their_spaces_agree():
    sweep = Sweep(started(runs=4, variants={"a": {}, "b": {"w": UNIT}}))
    a, b = ([(c["x"], c["y"]) for c in sweep.configs(name)[:5]] for name in "ab")
    assert a == b


@pytest.mark.parametrize("workers", [1, 4])
def test_variants_share_the_runs_of_equal_configs(workers):
    sweep = Sweep(started(runs=6, variants={"a": {}, "b": {}}), workers=workers)
    assert sweep.configs("a")[:5] == sweep.configs("b")[:5]
    assert sweep.repeated_steps() == 0
    assert sweep.history.steps_trained <= 11 * STEPS


def test_start_configs_come_first_and_in_full():
    start = [
        {"x": 0.123, "momentum": 0.9, "head": {"width": 100}},
        {"y": 0.7, "head.kind": "linear"},
    ]
    sweep = Sweep(started(NESTED, start=start))
    first, second = sweep.configs()[:2]
    assert (first["x"], first["optimizer"], first["momentum"]) == (0.123, "sgd", 0.9)
    assert first["head"] == {"kind": "mlp", "width": 100}
    assert (second["x"], second["y"], second["head"]) == (0.5, 0.7, {"kind": "linear"})
    assert [len(segment.steps) for segment in sweep.segments[:2]] == [STEPS, STEPS]


@pytest.mark.parametrize("sampler", sorted(SAMPLERS))
def test_optunas_samplers_can_propose(sampler):
    params = NESTED if sampler != "gp" else PLANE
    ours, theirs = (
        Sweep(started(params, 13, early_stop=False, sampler=s)) for s in ("auto", sampler)
    )
    assert theirs.configs()[:7] == ours.configs()[:7]
    assert len(theirs.configs()) > 9
    assert theirs.configs()[7] != ours.configs()[7]


def test_few_checkpoints_are_kept():
    sweep = Sweep(started(NESTED, 35), lambda p, seed: hill(p, seed, noise=0.1))
    assert len(sweep.runs) > 40
    assert sweep.most_checkpoints <= 2 * (KEEP_PAUSED + KEEP_ENDED)
    kept = [run for run in sweep.runs if run.checkpoint]
    assert len(kept) <= KEEP_ENDED + 1


@pytest.mark.parametrize("scale", [0, 1e-200, 1e200])
def test_the_scale_of_a_metric_does_not_matter(scale):
    sweep = Sweep(started(), lambda params, seed: scale * hill(params, seed))
    assert height(sweep.winner) > (0.95 if scale else 0)


def test_a_diverged_loss_does_not_hide_small_differences():
    def diverges(params, seed):
        return 1e-12 * hill(params, seed) - (params["y"] > 0.7) * 1e300 * TIME

    assert height(Sweep(started(runs=14), diverges).winner) > 0.97


@pytest.mark.parametrize(
    "more",
    [{f"p{n}": UNIT for n in range(198)}, {"name": {"choice": [f"n{n}" for n in range(500)]}}],
)
def test_wide_spaces_are_searched(more):
    assert height(Sweep(started(PLANE | more, 4)).winner) > 0.85


def test_a_range_is_never_exhausted_though_the_model_has_no_new_idea(monkeypatch):
    monkeypatch.setattr(Proposer, "propose", lambda *_: None)
    start = started(params={"x": UNIT}, runs=30)
    history = simulate(start, lambda params, seed: params["x"])
    assert sum(run.is_search for run in history.runs.values()) == 30


def test_a_search_that_has_settled_keeps_looking_elsewhere():
    sweep = Sweep(started(runs=40), lambda params, seed: hill(params, seed, noise=0, steps=1))
    assert height(sweep.winner) > 0.995
    assert sum(height(config) < 0.9 for config in sweep.configs()[20:]) >= 4
