"""Checks an MLflow experiment against a history."""

from collections import Counter


def shown_runs(client, history):
    (experiment,) = client.search_experiments(
        filter_string=f"tags.`seedwise.sweep` = '{history.created.id}'"
    )
    return client.search_runs([experiment.experiment_id])


def level(runs, name):
    return [run for run in runs if run.data.tags["seedwise.level"] == name]


def assert_mirrored(client, history):
    runs = shown_runs(client, history)
    by_id = {run.info.run_id: run for run in runs}
    assert set(Counter(run.data.tags["seedwise.key"] for run in runs).values()) == {1}
    assert "RUNNING" not in {run.info.status for run in runs}
    assert sorted(r.info.run_name for r in level(runs, "variant")) == sorted(
        arm.key for arm in history.spec.arms
    )
    seeds = level(runs, "seed")
    assert sorted(run.data.tags["seedwise.run"] for run in seeds) == sorted(history.runs)
    for shown in seeds:
        run = history.runs[shown.data.tags["seedwise.run"]]
        points = client.get_metric_history(shown.info.run_id, "score")
        assert sorted((p.step, p.value) for p in points) == list(enumerate(run.curve("score"), 1))
        config = by_id[shown.data.tags["mlflow.parentRunId"]]
        variant = by_id[config.data.tags["mlflow.parentRunId"]]
        assert config.data.tags["seedwise.config"] == run.config
        assert run.config in history.proposed[variant.info.run_name]
