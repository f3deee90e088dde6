"""Brings one MLflow experiment in line with a history, sending only what differs.

Each run carries its entry's key and a digest of its content, written last. So a mirror can be
cut off anywhere, and the next one finishes the work without making any run twice.
"""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, RunTag, ViewType

from seedwise.orchestrator.history import History
from seedwise.orchestrator.views.mlflow.entries import Entry, config_entries, variant_entries
from seedwise.orchestrator.views.mlflow.names import safe
from seedwise.search_spaces.space import label

SWEEP, KEY, DIGEST = "seedwise.sweep", "seedwise.key", "seedwise.digest"
PARENT, NAME = "mlflow.parentRunId", "mlflow.runName"
MAX_VALUE = 6000
ONE_REQUEST = 900  # entities; the client splits a larger batch, and sends its tags first


@dataclass
class _Shown:
    id: str
    status: str
    digest: str = ""
    is_deleted: bool = False  # by a user, which stands
    params: dict[str, str] = field(default_factory=dict)
    names: set[str] = field(default_factory=set)  # of its metrics and of our tags
    sent: set[int] = field(default_factory=set)  # hashes of points, while it may still grow


class Mirror:
    def __init__(self, uri: str, artifacts: str | None, history: History) -> None:
        self._client, self._history = MlflowClient(uri), history
        self._experiment = self._find_experiment(artifacts)
        self._shown = dict(self._read_runs())

    @property
    def experiment_id(self) -> str:
        return self._experiment

    def sync(self, configs: set[str] | None, *, is_live: bool) -> None:
        """Sends the variants, and these configs with their runs; None means all."""
        history = self._history
        variants = list(variant_entries(history, is_live=is_live))
        for arm, variant in zip(history.spec.arms, variants, strict=True):
            before = self._shown.get(variant.key)
            self._send([variant])
            is_moved = self._shown[variant.key] is not before
            for config in history.proposed.get(arm.key, ()):
                if configs is None or config in configs or is_moved:
                    self._send(config_entries(history, arm, config, is_live=is_live))
        if configs is None:
            self._close_strays({variant.key for variant in variants}, is_live)

    def _send(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            parent = self._shown[entry.parent] if entry.parent else None
            digest = hashlib.sha256(repr((entry, parent and parent.id)).encode()).hexdigest()[:16]
            shown = self._shown.get(entry.key)
            if parent and parent.is_deleted:
                self._shown.setdefault(entry.key, _Shown("", entry.status, is_deleted=True))
            elif not shown or not (
                shown.is_deleted or (shown.digest, shown.status) == (digest, entry.status)
            ):
                self._write(entry, shown, parent, digest)

    def _write(
        self, entry: Entry, shown: _Shown | None, parent: _Shown | None, digest: str
    ) -> None:
        params = {safe(name): label(value)[:MAX_VALUE] for name, value in entry.params.items()}
        own_tags = {f"seedwise.{name}": value[:MAX_VALUE] for name, value in entry.tags.items()}
        names = {safe(point[0]) for point in entry.points} | own_tags.keys()
        tags = own_tags | {NAME: entry.name} | ({PARENT: parent.id} if parent else {})
        if shown and not (shown.params.items() <= params.items() and shown.names <= names):
            # MLflow cannot change a parameter or take back a metric.
            self._client.set_tag(shown.id, KEY, "")
            self._client.delete_run(shown.id)
            shown = None
        if shown is None:
            began = _milliseconds(entry.began)
            run = self._client.create_run(self._experiment, began, tags | {KEY: entry.key})
            shown = self._shown[entry.key] = _Shown(run.info.run_id, "RUNNING")
            tags = {}
        metrics = [
            Metric(safe(name), value, _milliseconds(time), step)
            for name, value, step, time in entry.points
            if hash((name, value, step, time)) not in shown.sent
        ]
        new = [Param(name, value) for name, value in params.items() if name not in shown.params]
        last = [RunTag(name, value) for name, value in (tags | {DIGEST: digest}).items()]
        if len(metrics) + len(new) > ONE_REQUEST or len(new) > 100:
            self._client.log_batch(shown.id, metrics, new)
            metrics, new = [], []
        self._client.log_batch(shown.id, metrics, new, last)
        if entry.status != "RUNNING":
            self._client.set_terminated(shown.id, entry.status, _milliseconds(entry.updated))
        elif shown.status != "RUNNING":
            self._client.update_run(shown.id, status="RUNNING")
        shown.status, shown.digest, shown.params, shown.names = entry.status, digest, params, names
        shown.sent = set(map(hash, entry.points)) if entry.status == "RUNNING" else set()

    def _close_strays(self, variants: set[str], is_live: bool) -> None:
        """Runs of variants that the spec no longer has would stay RUNNING for ever."""
        for key, shown in self._shown.items():
            is_stray = not any(key == name or key.startswith(f"{name}/") for name in variants)
            if shown.status == "RUNNING" and not shown.is_deleted and (is_stray or not is_live):
                self._client.set_terminated(shown.id, "KILLED")
                shown.status = "KILLED"

    def _find_experiment(self, artifacts: str | None) -> str:
        created, name = self._history.created, self._history.spec.name
        assert created is not None
        for found in self._tagged(created.id):
            if found.lifecycle_stage == "active":
                return str(found.experiment_id)
            self._client.restore_experiment(found.experiment_id)
            return str(found.experiment_id)
        for old in self._tagged(created.replaces) if created.replaces else ():
            if old.name == name and old.lifecycle_stage == "active":
                self._client.rename_experiment(
                    old.experiment_id, f"{name} (old {old.tags[SWEEP][:6]})"
                )
        if self._client.get_experiment_by_name(name):  # someone else's, or a deleted one
            name = f"{name} ({created.id[:6]})"
        tags = {SWEEP: created.id, "mlflow.experimentKind": "custom_model_development"}
        return str(
            self._client.create_experiment(name, artifacts and f"{artifacts}/{created.id}", tags)
        )

    def _tagged(self, sweep: str) -> list:  # type: ignore[type-arg]
        if not sweep.isalnum():  # it goes into a query
            return []
        return list(
            self._client.search_experiments(
                ViewType.ALL, filter_string=f"tags.`{SWEEP}` = '{sweep}'"
            )
        )

    def _read_runs(self) -> Iterator[tuple[str, _Shown]]:
        token, seen = None, set()
        while True:
            page = self._client.search_runs(
                [self._experiment], run_view_type=ViewType.ALL, max_results=5000, page_token=token
            )
            for run in page:
                tags, is_deleted = run.data.tags, run.info.lifecycle_stage != "active"
                if not (key := tags.get(KEY)):
                    continue
                if key in seen:  # a request was carried out, but its reply was lost
                    self._client.set_tag(run.info.run_id, KEY, "") if not is_deleted else None
                    self._client.delete_run(run.info.run_id) if not is_deleted else None
                    continue
                seen.add(key)
                ours = {name for name in tags if name.startswith("seedwise.")} - {KEY, DIGEST}
                shown = _Shown(run.info.run_id, run.info.status, tags.get(DIGEST, ""), is_deleted)
                shown.params, shown.names = run.data.params, ours | run.data.metrics.keys()
                yield key, shown
            if not (token := page.token):
                return


def _milliseconds(seconds: float) -> int:
    return round(seconds * 1000)
