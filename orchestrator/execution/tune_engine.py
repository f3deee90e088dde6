"""The default engine: Ray Tune, with one trial per job, fed by a custom Searcher.

Tune's restore, schedulers and loggers are not used; docs/architecture.md says why.
"""

import pickle
import time
from dataclasses import dataclass, field
from typing import Any

import ray
from ray import tune
from ray.tune.experiment import Trial
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from seedwise.orchestrator.execution.job import ANY_ROOM, NO_ROOM, Feed, Job, Node
from seedwise.orchestrator.execution.ray_session import Session, environment, live_nodes
from seedwise.orchestrator.execution.tune_actor import SegmentActor, trial_config

# Tune keeps every finished trial in memory, so a long sweep is several Tune experiments.
TRIALS_PER_EXPERIMENT = 2000
TRIALS_PER_WORKER = 100  # but each restarts the workers, so a large cluster gets longer ones


@dataclass
class _Flight:
    job: Job
    began: float | None = None


@dataclass
class _Bridge:
    """What the Searcher and the Callback share. Both only pass calls on to it."""

    feed: Feed
    session: Session
    flights: dict[str, _Flight] = field(default_factory=dict)  # by trial
    suggested: int = 0
    most_flights: int = 1
    is_over: bool = False
    error: BaseException | None = None
    _capacity: tuple[float, Node] = (0.0, Node(0, 0))
    _can_grow: bool = False

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, ()  # Tune pickles its Searcher and callbacks, for a restore that we never do

    def suggest(self, trial: str) -> dict[str, Any] | str | None:
        if self._is_full():
            return Searcher.FINISHED
        if trial in self.flights:  # Tune's ids are short and random
            return None
        job = self.feed.next_job(self._room())
        if job is None:
            self.is_over = not self.flights
            return Searcher.FINISHED if self.is_over else None
        self.flights[trial] = _Flight(job)
        self.suggested += 1
        self.most_flights = max(self.most_flights, len(self.flights))
        return trial_config(job, self.session.worker_environment)

    def _is_full(self) -> bool:
        return self.suggested >= max(TRIALS_PER_EXPERIMENT, TRIALS_PER_WORKER * self.most_flights)

    def _room(self) -> Node:
        """What is free. A job that has to wait would be a decision made too early."""
        if not self.flights:
            return ANY_ROOM
        if time.monotonic() - self._capacity[0] > 2:
            total = ray.cluster_resources()
            self._capacity = time.monotonic(), Node(total.get("CPU", 0), total.get("GPU", 0))
            self._can_grow = self.session.can_grow()
        if self._can_grow:
            # An autoscaler adds nodes only for trials that are pending.
            pending = sum(flight.began is None for flight in self.flights.values())
            return ANY_ROOM if pending < max(4, len(self.flights) - pending) else NO_ROOM
        # One that waits to be alone takes its room as others end.
        jobs = [f.job for f in self.flights.values() if f.began or not f.job.alone]
        cpus = sum(max(job.cpus, job.reserved_cpus) for job in jobs)
        return Node(
            self._capacity[1].cpus - cpus, self._capacity[1].gpus - sum(j.gpus for j in jobs)
        )

    def started(self, trial: str) -> None:
        self.flights[trial].began = time.monotonic()

    def result(self, trial: str, result: dict[str, Any]) -> None:
        update = pickle.loads(result["update"])
        flight = self.flights.pop(trial) if update.is_last else self.flights[trial]
        self.feed.report(flight.job, update)
        if self._is_full():  # Tune has stopped asking for jobs
            self.feed.next_job(NO_ROOM)

    def died(self, trial: Trial) -> None:
        if flight := self.flights.pop(trial.trial_id, None):  # or else it retired, as it should
            error = trial.get_pickled_error()
            seconds = time.monotonic() - flight.began if flight.began else 0
            is_memory = isinstance(error, ray.exceptions.OutOfMemoryError)
            reason = str(error or trial.get_error())
            self.feed.lost(flight.job, reason, seconds, out_of_memory=is_memory)

    def guarded(self, method: Any, *args: Any) -> Any:
        """Tune wraps some exceptions and swallows others. This keeps the first one whole."""
        if self.error:
            raise self.error
        try:
            return method(*args)
        except Exception as error:
            self.error = error
            raise


class _FeedSearcher(Searcher):
    def __init__(self, bridge: _Bridge) -> None:
        super().__init__()
        self._bridge = bridge

    def suggest(self, trial_id: str) -> Any:
        return self._bridge.guarded(self._bridge.suggest, trial_id)

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        """Results come through the callback, which also learns why a trial died."""

    def save(self, checkpoint_path: str) -> None:
        """The journal is the only state."""


class _FeedCallback(tune.Callback):
    def __init__(self, bridge: _Bridge) -> None:
        self._bridge = bridge

    def on_trial_start(self, iteration: int, trials: Any, trial: Trial, **info: Any) -> None:
        self._bridge.guarded(self._bridge.started, trial.trial_id)

    def on_trial_result(
        self, iteration: int, trials: Any, trial: Trial, result: dict[str, Any], **info: Any
    ) -> None:
        self._bridge.guarded(self._bridge.result, trial.trial_id, result)

    def on_trial_error(self, iteration: int, trials: Any, trial: Trial, **info: Any) -> None:
        self._bridge.guarded(self._bridge.died, trial)


class _NewestFirst(FIFOScheduler):
    """Gives an idle actor to the newest trial.

    The default gives it to the oldest, and cancels the actor that was starting for that one: with
    short runs, no second actor ever comes up. It also scans every finished trial at each step.
    """

    _newest: Trial | None = None

    def on_trial_add(self, tune_controller: Any, trial: Trial) -> None:
        self._newest = trial

    def choose_trial_to_run(self, tune_controller: Any) -> Trial | None:
        return self._newest if self._newest and self._newest.status == Trial.PENDING else None


class TuneEngine:
    def __init__(self, session: Session) -> None:
        self._session = session

    def nodes(self) -> list[Node]:
        resources = (node["Resources"] for node in live_nodes())
        alive = [Node(found.get("CPU", 0), found.get("GPU", 0)) for found in resources]
        return [*alive, *self._session.node_types]

    def run(self, feed: Feed) -> None:
        while not self._experiment(feed):
            pass

    def _experiment(self, feed: Feed) -> bool:
        bridge = _Bridge(feed, self._session)
        tuner = tune.Tuner(
            SegmentActor,
            tune_config=tune.TuneConfig(
                search_alg=_FeedSearcher(bridge),
                scheduler=_NewestFirst(),
                num_samples=-1,
                reuse_actors=True,
                trial_dirname_creator=lambda trial: trial.trial_id,
            ),
            run_config=tune.RunConfig(
                storage_path=str(self._session.scratch / "tune"),
                verbose=0,
                callbacks=[_FeedCallback(bridge)],
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            ),
        )
        try:
            with environment({"TUNE_MAX_PENDING_TRIALS_PG": "10000"}):  # the bridge sets the limit
                tuner.fit()
        except Exception:
            if bridge.error:
                raise bridge.error from None
            raise
        return bridge.is_over
