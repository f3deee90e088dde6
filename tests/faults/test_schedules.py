"""Random schedules of faults against the in-process engine."""

from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import replace

import pytest
from mlflow import MlflowClient

from seedwise.errors import StoreError, SweepError, UsageError
from seedwise.orchestrator.execution import training
from seedwise.orchestrator.execution.loading import forgetting
from seedwise.orchestrator.records import Failed, Trained
from seedwise.orchestrator.spec.load import load
from seedwise.orchestrator.store.base import CHECKPOINTS
from seedwise.orchestrator.store.journal import Reader, read_history
from seedwise.orchestrator.sweep.run import Options, run_sweep
from seedwise.orchestrator.sweep.setup import Setup
from seedwise.orchestrator.views.mlflow.follower import destination
from seedwise.orchestrator.views.mlflow.writer import Writer
from seedwise.orchestrator.views.progress import Progress
from tests.faults.harness import FaultyEngine, FaultyStore, Killed, Schedule, faulty_client
from tests.project import undisturbed
from tests.tracking.shown import assert_mirrored

SCHEDULES = 200
FAULTS = {
    *("kill before a record", "kill after a record", "kill after a checkpoint"),
    *("kill before a deletion", "SIGTERM", "loss of the head", "lost worker", "node crash"),
    *("store outage", "torn journal", "damaged checkpoint", "hung run", "second driver"),
    *("MLflow outage", "dropped MLflow reply"),
}


def start(sweep, schedule, acknowledged, monkeypatch):
    """One life of a driver."""
    store = FaultyStore(sweep.store, schedule, acknowledged)
    writer = Writer(destination(sweep))

    @contextmanager
    def following(*_):
        try:
            yield
        finally:
            with suppress(ConnectionError, TimeoutError):
                store.is_dead or writer.catch_up(is_live=False)

    def meddle():
        if schedule.random.random() < 0.05:
            with suppress(ConnectionError, TimeoutError):
                writer.catch_up(is_live=True)
        if schedule.strikes("damaged checkpoint", 0.02):
            for key in list(sweep.store.keys(CHECKPOINTS)):
                sweep.store.put(key, sweep.store.get(key)[:-1] + b"?")
        if schedule.strikes("second driver", 0.001):
            with pytest.raises(UsageError, match="already running"), sweep.store.writing():
                pass

    monkeypatch.setattr("seedwise.orchestrator.sweep.run.following", following)
    client = faulty_client(schedule)
    monkeypatch.setattr("seedwise.orchestrator.views.mlflow.mirror.MlflowClient", client)
    faulty, progress = replace(sweep, store=store), Progress(quiet=True)
    setup = Setup(faulty, progress, debug=True)
    setup.engine = FaultyEngine(schedule, store, meddle)
    with suppress(Killed, KeyboardInterrupt, StoreError, SweepError):
        run_sweep(faulty, setup, Options(retry_failed=True), progress)


def test_no_schedule_loses_doubles_or_alters_a_result(project, monkeypatch):
    monkeypatch.setattr(training, "SAVE_SECONDS", 0)  # a record and a checkpoint at every step
    monkeypatch.setattr(training, "SAVE_SHARE", 1e9)
    monkeypatch.setattr(Writer, "_report", lambda _: "a page")  # a real one takes a second
    project.spec(seeds=2, budget={"runs": 2}, test_metric="test_score", score="best", timeout=500)
    expected = project.run().variants[0].scores
    struck = Counter()
    with forgetting({project.folder / "train.py"}):
        for seed in range(SCHEDULES):
            schedule, acknowledged = Schedule(seed), []
            sweep = load(project.path, overrides={"name": f"schedule-{seed}"})
            for _ in range(12):
                before = schedule.struck.total()
                start(sweep, schedule, acknowledged, monkeypatch)
                if schedule.struck.total() == before:
                    break
            struck += schedule.struck
            check(sweep, schedule, acknowledged, expected)
    assert struck.keys() == FAULTS


def check(sweep, schedule, acknowledged, expected):
    history, story = read_history(sweep.store), (sweep.spec.name, schedule.struck)
    assert history.state == "finished", story
    assert not any(run.failure for run in history.runs.values()), story
    stored = iter(sweep.store.read_journal()[0].splitlines())
    assert all(line in stored for line in acknowledged), story

    for name, run in history.runs.items():
        assert run.curve("score") == undisturbed(history, name), story
    plain = history.runs_of[history.choice(sweep.spec.arms[0]).config]
    assert {seed: run.test["test_score"] for seed, run in plain.items()} == expected, story
    if not schedule.struck["damaged checkpoint"]:
        records = Reader(sweep.store).read()
        # A run that failed may have lost its checkpoint, and then starts again.
        failed = {(r.config, r.seed) for r in records if isinstance(r, Failed)}
        records = [
            r for r in records if isinstance(r, Trained) and (r.config, r.seed) not in failed
        ]
        steps = [(r.config, r.seed, r.start + i) for r in records for i in range(len(r.steps))]
        assert len(steps) == len(set(steps)), story
    held = {run.checkpoint.key for run in history.runs.values() if run.checkpoint}
    assert set(sweep.store.keys(CHECKPOINTS)) == held, story
    assert_mirrored(MlflowClient(destination(sweep).uri), history)
