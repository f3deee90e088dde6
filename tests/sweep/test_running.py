"""Whole sweeps on the in-process engine."""

import pytest

import seedwise
from seedwise.errors import SpecError, SweepError
from seedwise.orchestrator.history import History
from seedwise.orchestrator.planning.planner import Planner
from seedwise.orchestrator.records import Started
from seedwise.orchestrator.spec.load import load
from seedwise.orchestrator.store.base import CHECKPOINTS, log_key
from tests.project import TRAIN, Project, curves, undisturbed


def scores(results):
    return {variant.name: variant.scores for variant in results.variants}


@pytest.mark.parametrize("form", ["Train", "curve", "once"])
def test_each_form_is_searched_then_confirmed_on_fresh_seeds(project, form):
    results = project.spec(trainable=f"train.py:{form}", seeds=[7, 8, 9]).run()
    history = project.history
    assert results.state == "finished"
    assert [c.verdict for c in results.comparisons] == ["better"]
    searched = {run.seed for run in history.runs.values() if run.is_search}
    assert searched and not searched & {7, 8, 9}
    for name, run in history.runs.items():
        assert run.curve("score") == undisturbed(history, name)
    for variant in results.variants:
        runs = history.runs_of[variant.config]
        assert variant.scores == {seed: runs[seed].curve("score")[-1] for seed in (7, 8, 9)}
    assert results.steps_trained == project.steps().total() <= (3 + 3 + 3) * 3


def test_without_steps_a_generator_runs_to_its_end(project):
    project.spec(trainable="train.py:curve", steps=None, params={"length": 4}).run()
    assert {len(r.steps) for r in project.history.runs.values() if not r.is_search} == {4}


def test_a_finished_sweep_trains_and_writes_nothing(project):
    first = project.run()
    steps, journal = project.steps(), project.journal.read_bytes()
    assert project.run().to_dict() == first.to_dict()
    assert (project.steps(), project.journal.read_bytes()) == (steps, journal)
    assert seedwise.check(project.path).runs_left == 0


@pytest.mark.parametrize(
    "more",
    [
        {"seeds": 5},
        {"steps": 5},
        {"budget": {"runs": 6}},
        {"variants": {"plain": {}, "tuned": {"shift": 1, "x": {"uniform": [0, 1]}}, "c": {"c": 1}}},
    ],
    ids=lambda more: next(iter(more)),
)
def test_an_extension_trains_no_step_twice(project, more):
    project.run()
    before = project.steps().total()
    planned = seedwise.check(project.spec(**more).path).steps_left
    assert project.run().state == "finished"
    assert set(project.steps().values()) == {1}
    assert 0 < project.steps().total() - before <= planned
    history = project.history
    assert all(run.curve("score") == undisturbed(history, run.id) for run in history.runs.values())


@pytest.mark.parametrize("score", ["last", "best"])
def test_a_run_extended_in_parts_equals_one_trained_whole(project, tmp_path, score):
    keys = {"variants": None, "test_metric": "test_score", "score": score}
    project.spec(**keys, steps=20).run()
    project.spec(**keys, steps=40).run()
    whole = Project(tmp_path / "whole").spec(**keys, steps=40)
    assert scores(whole.run()) == scores(project.run())
    assert curves(whole.history) == curves(project.history)
    for run in project.history.runs.values():
        curve = run.curve("score")
        scored = curve.index(max(curve)) + 1 if score == "best" else 40
        assert int(run.test["test_score"]) == scored


def test_fewer_steps_or_another_reading_reuse_a_curve_but_repeat_a_test(project):
    project.spec(trainable="train.py:curve", variants=None).run()
    project.spec(trainable="train.py:curve", variants=None, steps=2, score="best").run()
    assert set(project.steps().values()) == {1}
    project.spec(variants=None, test_metric="test_score").run()
    results = project.spec(variants=None, test_metric="test_score", steps=2).run()
    assert {int(score) for score in results.variants[0].scores.values()} == {2}


def test_equal_variants_share_their_runs(project):
    results = project.spec(
        variants={"a": {"x": {"uniform": [0, 1]}}, "b": {"x": {"uniform": [0, 1]}}}
    ).run()
    assert set(project.steps().values()) == {1}
    assert results.comparisons[0].verdict == "unresolved"


def test_only_winners_and_a_few_leaders_keep_checkpoints(project):
    project.spec(budget={"runs": 40}).run()
    history = project.history
    held = {run.id: run.checkpoint.key for run in history.runs.values() if run.checkpoint}
    assert set(project.store.keys(CHECKPOINTS)) == set(held.values())
    confirmed = {run.id for run in history.runs.values() if not run.is_search}
    assert confirmed <= held.keys()
    assert len(held) - len(confirmed) <= 10


def test_output_goes_to_the_log_of_its_run(project, capfd):
    source = """
        import logging, os, subprocess
        logging.getLogger("own").addHandler(logging.StreamHandler())
        def train(params, seed):
            print("print", seed)
            logging.getLogger("own").warning("log %s", seed)
            subprocess.run(["echo", "child", str(seed)])
            return 1
    """
    project.train(source).run()
    for run in project.history.runs.values():
        log = project.store.get(log_key(run.id)).decode()
        assert all(f"{kind} {run.seed}\n" in log for kind in ("print", "log", "child"))
    assert "child" not in "".join(capfd.readouterr())


def test_metrics_may_be_tensors_nested_or_no_numbers(project):
    source = """
        import numpy as np
        def train(params, seed):
            import torch
            loss = torch.ones(1, requires_grad=True) * 2
            return {"val": {"acc": np.float32(0.5)}, "loss": loss, "note": "hi", 3: True,
                    "matrix": np.eye(2), "nan": float("nan"), "list": [1], "none": None}
    """
    project.train(source, metric="val/acc", seeds=1).run()
    (run,) = project.history.runs.values()
    assert str(run.steps) == "[{'val/acc': 0.5, 'loss': 2.0, '3': 1.0, 'nan': nan}]"


@pytest.mark.parametrize("module", ["trainables", "cluster", "orchestrator", "code"])
def test_a_users_module_may_have_one_of_our_names(project, module):
    project.write("search_spaces.py", "VALUE = 7")
    project.write(
        f"{module}.py", "import search_spaces\ndef train(p, s): return search_spaces.VALUE"
    )
    assert project.spec(trainable=f"{module}.py:train", variants=None).run().variants[0].mean == 7


def test_a_module_in_a_package_can_import_its_neighbours(project):
    project.write("pkg/__init__.py", "")
    project.write("pkg/value.py", "VALUE = 7")
    project.write("pkg/main.py", "from .value import VALUE\ndef train(p, s): return VALUE")
    for target in ("pkg.main:train", "pkg/main.py:train"):
        assert project.spec(trainable=target, variants=None).run().variants[0].mean == 7


@pytest.mark.parametrize(
    ("body", "key", "cure"),
    [
        ("return {'scor': 1}", "metric", "Did you mean 'scor'?"),
        ("return None", "metric", "gave None"),
        ("return {'score': '0.5'}", "metric", "is a str"),
        ("yield from ()", "metric", "ended without reporting"),
        ("return {'score': 1, 'test_scor': 1}", "test_metric", "Did you mean 'test_scor'?"),
    ],
)
def test_a_missing_metric_stops_the_sweep_at_its_first_run(project, body, key, cure):
    project.train(f"def train(params, seed): {body}", test_metric="test_score")
    with pytest.raises(SpecError, match=rf"sweep\.yaml:\d+: {key}: ") as refusal:
        project.run()
    assert cure in str(refusal.value)
    assert not project.history.runs


def test_a_wrong_signature_is_a_fault_of_the_spec(project):
    with pytest.raises(SpecError, match=r"train\(params, seed\)"):
        project.train("def train(config): return 1").run()


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("raise ValueError('bad')", "error"),
        ("sys.exit(3)", "error"),
        ("return float('inf')", "non-finite"),
        ("time.sleep(100)", "timeout"),
        ("return {}", "error"),
    ],
)
def test_a_failed_run_is_kept_leaves_the_verdict_open_and_can_be_retried(project, fault, cause):
    source = f"""
        import os, sys, time
        def train(params, seed):
            if params["shift"] and seed == 1 and not os.path.exists("mended"):
                {fault}
            return params["shift"] + seed / 100 * params["shift"]
    """
    variants = {"a": {"shift": 0}, "b": {"shift": 1}}
    results = project.train(source, variants=variants, timeout=1).run()
    assert [v.failed for v in results.variants] == [0, 1]
    assert results.comparisons[0].verdict == "unresolved"
    assert [r.failure.cause for r in project.history.runs.values() if r.failure] == [cause]
    project.write("mended", "")
    assert project.run().variants[1].failed == 1
    assert project.run(retry_failed=True).comparisons[0].verdict == "better"


def test_when_the_first_runs_all_fail_the_sweep_stops_until_it_is_mended(project):
    keys = {"params": {"x": {"uniform": [0, 1]}}, "budget": {"runs": 30}}
    project.train("def train(params, seed):\n    return 1 / 0", **keys)
    with pytest.raises(SweepError, match=r"(?s)own\.py\", line 2.*ZeroDivision.*\.log") as error:
        project.run()
    assert "orchestrator" not in str(error.value)
    assert (len(project.history.runs), project.history.state) == (5, "failed")
    project.train("def train(params, seed):\n    return params['x']", **keys).run()
    assert not any(run.failure for run in project.history.runs.values())


def test_secrets_reach_the_run_but_no_record_or_log(project):
    source = """
        def train(params, seed):
            print(params)
            assert (params["db"], params["api_key"]) == ("pg://me:hunter22@host/db", "sk-12345678")
            if seed:
                raise ValueError(str(params))
            return 1
    """
    params = {"db": "pg://me:hunter22@host/db", "api_key": "sk-12345678", "pad_token": "<padding>"}
    results = project.train(source, params=params).run()
    assert results.variants[0].scores == {0: 1}
    stored = [p.read_text() for p in (project.folder / "seedwise-runs").rglob("*") if p.is_file()]
    assert "<padding>" in "".join(stored)
    assert not any(secret in text for text in stored for secret in ("hunter22", "sk-12345678"))


def test_a_short_search_that_failed_whole_is_made_again_once_mended(project):
    keys = {"params": {"x": {"uniform": [0, 1]}}, "budget": {"runs": 2}}
    with pytest.raises(SweepError):
        project.train("def train(params, seed): return 1 / 0", **keys).run()
    assert (
        len(project.train("def train(params, seed): return 1", **keys).run().variants[0].scores)
        == 3
    )


def test_retrying_reaches_the_failed_runs_of_a_finished_search(project):
    source = """
        import os
        def train(params, seed):
            assert params["x"] < 3 or os.path.exists("mended")
            return params["x"]
    """
    project.train(source, params={"x": {"choice": [1, 2, 3]}})
    assert project.run().variants[0].params == {"x": 2}
    project.write("mended", "")
    assert project.run(retry_failed=True).variants[0].params == {"x": 3}


def test_a_confirmation_that_always_fails_stops_the_sweep_early(project):
    broken = TRAIN.replace("self.done + random", "open('mended').close() or random")
    project.write("train.py", broken)
    with pytest.raises(SweepError, match=r"every confirmation run so far has failed \(5\)"):
        project.spec(seeds=30).run()
    project.write("mended", "")
    assert [variant.failed for variant in project.run().variants] == [0, 0]


@pytest.mark.parametrize("key", ["metric", "test_metric"])
def test_a_metric_that_stored_runs_lack_is_refused_before_anything_changes(project, key):
    project.run()
    journal = project.journal.read_bytes()
    for operation in (seedwise.check, seedwise.run):
        with pytest.raises(SpecError, match=r"did not report 'scor'\. Did you mean 'score'"):
            operation(project.spec(**{key: "scor"}).path)
    assert project.journal.read_bytes() == journal


def test_the_planner_offers_what_fits_and_keeps_the_rest(project):
    spec = load(project.spec(variants={"big": {"x": {"uniform": [0, 1]}}, "small": {}}).path).spec
    planner = Planner(History([Started(spec=spec, fingerprints={}, versions={})]))
    small = list(iter(lambda: planner.next(lambda arm: arm.variant == "small"), None))
    assert [(segment.arm.variant, segment.seed) for segment in small] == [
        ("small", s) for s in range(3)
    ]
    assert planner.next().arm.variant == "big"
