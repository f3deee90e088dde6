"""Finds or makes a sweep's MLflow experiment. It is known by a tag, as names can clash."""

from mlflow import MlflowClient
from mlflow.entities import Experiment, LifecycleStage, ViewType

from seedwise.orchestrator.records import Created

SWEEP = "seedwise.sweep"


def experiment_id(client: MlflowClient, name: str, created: Created, artifacts: str | None) -> str:
    if found := _of_sweep(client, created.id):
        if found.lifecycle_stage != LifecycleStage.ACTIVE:
            client.restore_experiment(found.experiment_id)
        return str(found.experiment_id)
    old = _of_sweep(client, created.replaces or "")
    if old and old.name == name and old.lifecycle_stage == LifecycleStage.ACTIVE:
        client.rename_experiment(old.experiment_id, f"{name} (old {old.tags[SWEEP][:6]})")
    if client.get_experiment_by_name(name):  # someone else's, or a deleted one
        name = f"{name} ({created.id[:6]})"
    # Without a kind, the UI opens on its page for language-model traces.
    tags = {SWEEP: created.id, "mlflow.experimentKind": "custom_model_development"}
    return str(client.create_experiment(name, artifacts and f"{artifacts}/{created.id}", tags))


def _of_sweep(client: MlflowClient, sweep: str) -> Experiment | None:
    if not sweep.isalnum():  # it goes into a query
        return None
    found = client.search_experiments(ViewType.ALL, filter_string=f"tags.`{SWEEP}` = '{sweep}'")
    return next(iter(found), None)
