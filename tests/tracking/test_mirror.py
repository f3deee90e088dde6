"""The journal as MLflow shows it, in a real SQLite store."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mlflow import MlflowClient
from mlflow.utils.validation import _validate_metric_name

from seedwise.orchestrator.spec.load import load
from seedwise.orchestrator.views.mlflow.follower import destination
from seedwise.orchestrator.views.mlflow.names import safe
from seedwise.orchestrator.views.mlflow.writer import Writer
from tests.tracking.shown import assert_mirrored, level, shown_runs


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    return f"sqlite:///{tmp_path_factory.mktemp('mlflow')}/mlflow.db"


@pytest.fixture
def client(database, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", database)
    return MlflowClient(database)


def sync(project):
    Writer(destination(load(project.path))).catch_up(is_live=False)


def test_a_variants_run_holds_its_statistics_and_verdict(project, client):
    results = project.run()
    sync(project)
    assert_mirrored(client, project.history)
    shown = {r.info.run_name: r.data for r in level(shown_runs(client, project.history), "variant")}
    variant, (comparison,) = results.variants[1], results.comparisons
    figures = shown["tuned"].metrics
    assert (figures["mean"], figures["sd"]) == (variant.mean, variant.sd)
    assert {*variant.interval, variant.worst, comparison.p} <= set(figures.values())
    assert "better" in shown["tuned"].tags.values()
    assert float(shown["tuned"].params["x"]) == variant.params["x"]


def test_extensions_and_a_new_winner_leave_one_run_for_each_thing(project, client):
    for keys in ({"budget": {"runs": 1}}, {"budget": {"runs": 8}}, {"steps": 5, "seeds": 4}):
        results = project.spec(**keys).run()
        sync(project)
        assert_mirrored(client, project.history)
    assert len({choice.config for choice in project.history.choices["tuned"]}) > 1
    variants = level(shown_runs(client, project.history), "variant")
    assert {run.data.metrics["mean"] for run in variants} == {v.mean for v in results.variants}


def test_a_second_sync_writes_nothing_and_what_a_user_deleted_stays_so(
    project, client, monkeypatch
):
    project.run()
    sync(project)
    client.delete_run(level(shown_runs(client, project.history), "config")[0].info.run_id)
    for method in ("create_run", "log_batch", "set_terminated"):
        monkeypatch.setattr(MlflowClient, method, lambda *_, **__: pytest.fail("wrote"))
    sync(project)


def test_fresh_moves_the_old_experiment_aside_and_a_namesake_leaves_it_alone(project, client):
    def name():
        sync(project)
        (run, *_) = shown_runs(client, project.history)
        return run.info.experiment_id, client.get_experiment(run.info.experiment_id).name

    project.spec(name="moving").run()
    old, _ = name()
    project.run(on_change="fresh")
    new, new_name = name()
    assert new != old and new_name == "moving"
    project.spec(name="moving", store="elsewhere").run()
    assert name()[1].startswith("moving (")
    assert client.get_experiment(new).name == "moving"


def test_artifacts_that_cannot_be_written_cost_only_the_report(project, client):
    def report_tags():
        sync(project)
        variants = level(shown_runs(client, project.history), "variant")
        return {run.info.run_name: run.data.tags.get("seedwise.report") for run in variants}

    project.run()
    (obstacle := project.store.local_folder() / "mlflow-files").touch()
    assert report_tags()["plain"].startswith("not uploaded")
    assert_mirrored(client, project.history)
    obstacle.unlink()
    assert "not uploaded" not in str(report_tags())
    assert len(list(obstacle.rglob("report.html"))) == 2


def test_a_long_run_with_many_parameters_arrives_whole(project, client):
    params = {f"p{i}": "v" * 7000 if i == 0 else i for i in range(150)}
    project.spec(trainable="train.py:curve", steps=700, seeds=1, variants=None, params=params).run()
    sync(project)
    assert_mirrored(client, project.history)


@given(st.lists(st.text() | st.text("a@_t/. +λ", max_size=6), min_size=2, max_size=2, unique=True))
def test_any_name_becomes_a_valid_one_of_its_own(names):
    for name in names:
        _validate_metric_name(safe(name))
    assert safe(names[0]) != safe(names[1])
