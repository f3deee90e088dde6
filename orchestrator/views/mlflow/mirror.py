"""Brings one MLflow experiment in line with a history, sending only what differs.

Each run carries its entry's key and a digest of its content, written last. So a mirror can be
cut off anywhere, and the next one finishes the work without making any run twice.
"""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from mlflow import MlflowClient
from mlflow.entities import LifecycleStage, Metric, Param, Run, RunTag, ViewType

from seedwise.orchestrator.history import History
from seedwise.orchestrator.results import results_of
from seedwise.orchestrator.spec.portable import redact
from seedwise.orchestrator.views.mlflow.entries import Entry, config_entries, variant_entries
from seedwise.orchestrator.views.mlflow.experiments import experiment_id
from seedwise.orchestrator.views.mlflow.front import NOTE, experiment_tags
from seedwise.orchestrator.views.mlflow.names import safe
from seedwise.search_spaces.space import label

KEY, DIGEST = "seedwise.key", "seedwise.digest"
PARENT, NAME = "mlflow.parentRunId", "mlflow.runName"
REPORT, MOST_REPORTS = "seedwise.report", 12
OUR_NOTE = "mlflow.note.seedwise"  # MLflow's page hides tags that start with its name
BOOKKEEPING = {KEY, DIGEST, REPORT}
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
    latest: dict[str, float] = field(default_factory=dict)  # by metric, for a summary
    report: str = ""  # the version of the report among its artifacts

    def stands_for(self, digest: str, status: str) -> bool:
        return self.is_deleted or (self.digest, self.status) == (digest, status)


class Mirror:
    def __init__(self, uri: str, artifacts: str | None, history: History) -> None:
        self._client, self._history = MlflowClient(uri), history
        assert history.created is not None
        name = history.spec.name
        self.experiment_id = experiment_id(self._client, name, history.created, artifacts)
        self._shown = self._read_runs()
        self._offered: dict[str, str] = {}  # the experiment's tags, as last sent

    def sync(self, configs: set[str] | None, *, is_live: bool) -> None:
        """Sends the variants, and these configs with their runs; None means all."""
        history = self._history
        results = results_of(history)
        variants = list(variant_entries(history, results, is_live=is_live))
        for arm, variant in zip(history.spec.arms, variants, strict=True):
            before = self._shown.get(variant.key)
            self._send([variant])
            is_moved = self._shown[variant.key] is not before
            for config in history.proposed.get(arm.key, ()):
                if configs is None or config in configs or is_moved:
                    self._send(config_entries(history, arm, config, is_live=is_live))
        if configs is None:
            self._close_strays({variant.key for variant in variants}, is_live)
        self._tag_experiment(experiment_tags(history, results, self.experiment_id))

    def attach_report(self, render: Callable[[], str]) -> None:
        """Gives the first variants the report as an artifact, unless theirs is up to date."""
        variants = [self._shown[arm.key] for arm in self._history.spec.arms]
        version = hashlib.sha256(repr([v.digest for v in variants]).encode()).hexdigest()[:16]
        page = ""
        for shown in variants[:MOST_REPORTS]:
            if shown.report != version and not shown.is_deleted:
                page = page or render()
                try:
                    self._client.log_text(shown.id, page, "report.html")
                except Exception as error:
                    # A server's artifacts may lie where we cannot write. The runs are still whole.
                    self._client.set_tag(shown.id, REPORT, redact(f"not uploaded: {error}")[:500])
                    return
                self._client.set_tag(shown.id, REPORT, version)
                shown.report = version

    def _tag_experiment(self, tags: dict[str, str]) -> None:
        """A description that a user has edited stands. A copy of ours shows whether they have."""
        if tags == self._offered:
            return
        held = self._client.get_experiment(self.experiment_id).tags
        is_edited = held.get(NOTE) not in (None, held.get(OUR_NOTE), tags[NOTE])
        for name, value in (tags | {OUR_NOTE: tags[NOTE]}).items():
            if held.get(name) != value and not (is_edited and name in (NOTE, OUR_NOTE)):
                self._client.set_experiment_tag(self.experiment_id, name, value)
        self._offered = tags

    def _send(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            parent = self._shown[entry.parent] if entry.parent else None
            digest = hashlib.sha256(repr((entry, parent and parent.id)).encode()).hexdigest()[:16]
            shown = self._shown.get(entry.key)
            if parent and parent.is_deleted:
                self._shown.setdefault(entry.key, _Shown("", entry.status, is_deleted=True))
            elif not (shown and shown.stands_for(digest, entry.status)):
                self._write(entry, shown, parent, digest)

    def _write(
        self, entry: Entry, shown: _Shown | None, parent: _Shown | None, digest: str
    ) -> None:
        params = {safe(name): label(value)[:MAX_VALUE] for name, value in entry.params.items()}
        own_tags = {f"seedwise.{name}": value[:MAX_VALUE] for name, value in entry.tags.items()}
        names = {safe(point[0]) for point in entry.points} | own_tags.keys()
        tags = own_tags | {NAME: entry.name} | ({PARENT: parent.id} if parent else {})
        tags |= {"mlflow.runColor": entry.colour} if entry.colour else {}
        latest = {safe(name): value for name, value, *_ in entry.points if entry.is_summary}
        if shown and not (
            shown.params.items() <= params.items()
            and shown.names <= names
            and (not entry.is_summary or shown.latest.items() <= latest.items())
        ):
            # MLflow cannot change a parameter or take back a metric.
            self._discard(shown.id)
            shown = None
        if shown is None:
            began = _milliseconds(entry.began)
            run = self._client.create_run(self.experiment_id, began, tags | {KEY: entry.key})
            shown = self._shown[entry.key] = _Shown(run.info.run_id, "RUNNING")
            tags = {}
        metrics = [
            Metric(safe(name), value, _milliseconds(time), step)
            for name, value, step, time in entry.points
            if hash((name, value, step, time)) not in shown.sent
            and not (entry.is_summary and safe(name) in shown.latest)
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
        shown.latest = latest
        shown.sent = set(map(hash, entry.points)) if entry.status == "RUNNING" else set()

    def _close_strays(self, variants: set[str], is_live: bool) -> None:
        """Runs of variants that the spec no longer has would stay RUNNING for ever."""
        for key, shown in self._shown.items():
            if shown.status != "RUNNING" or shown.is_deleted:
                continue
            if not is_live or not any(f"{key}/".startswith(f"{name}/") for name in variants):
                self._client.set_terminated(shown.id, "KILLED")
                shown.status = "KILLED"

    def _read_runs(self) -> dict[str, _Shown]:
        found: dict[str, _Shown] = {}
        for run in self._all_runs():
            tags, is_deleted = run.data.tags, run.info.lifecycle_stage != LifecycleStage.ACTIVE
            if (key := tags.get(KEY)) is None:
                continue  # the user's own
            if key and key not in found:
                ours = {name for name in tags if name.startswith("seedwise.")} - BOOKKEEPING
                shown = _Shown(run.info.run_id, run.info.status, tags.get(DIGEST, ""), is_deleted)
                shown.params, shown.names = run.data.params, ours | run.data.metrics.keys()
                shown.latest, shown.report = run.data.metrics, tags.get(REPORT, "")
                found[key] = shown
            elif not is_deleted:  # half discarded, or made by a request that we had given up on
                self._discard(run.info.run_id)
        return found

    def _all_runs(self) -> list[Run]:
        runs: list[Run] = []
        token = None
        while token or not runs:
            page = self._client.search_runs(
                [self.experiment_id], run_view_type=ViewType.ALL, max_results=5000, page_token=token
            )
            if not page:
                break
            runs += page
            token = page.token
        return runs

    def _discard(self, run: str) -> None:
        self._client.set_tag(run, KEY, "")  # or it would pass for one that the user deleted
        self._client.delete_run(run)


def _milliseconds(seconds: float) -> int:
    return round(seconds * 1000)
