"""What the journal says, folded into runs and configs. Only `add` changes it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from seedwise.orchestrator.records import (
    Checkpoint,
    Chosen,
    Created,
    Dropped,
    Failed,
    Finished,
    Looked,
    Metrics,
    Outputs,
    Proposed,
    Record,
    Retried,
    Started,
    Stopped,
    Trained,
    run_id,
)
from seedwise.orchestrator.spec.model import SEARCH_SEEDS, Arm, Spec
from seedwise.search_spaces.space import Params


class Stop(NamedTuple):
    """The end of one of a run's segments."""

    order: int  # among all stops of the sweep
    step: int
    paused: bool  # it left a checkpoint
    failed: bool


@dataclass(slots=True)
class Run:
    config: str
    seed: int
    steps: list[Metrics] = field(default_factory=list)
    reached: int = 0  # where its last whole segment stopped; `steps` may be further
    ended: bool = False
    stops: list[Stop] = field(default_factory=list)
    checkpoint: Checkpoint | None = None
    reading: str | None = None
    test: Metrics = field(default_factory=dict)
    failure: Failed | None = None
    steps_trained: int = 0  # repeats included
    seconds: float = 0.0
    began: float = 0.0
    updated: float = 0.0

    @property
    def id(self) -> str:
        return run_id(self.config, self.seed)

    @property
    def is_search(self) -> bool:
        return self.seed in SEARCH_SEEDS

    @property
    def is_under_way(self) -> bool:
        """Whether it has steps of a segment that has not ended."""
        return len(self.steps) > self.reached and not self.failure

    def curve(self, metric: str, steps: int | None = None) -> list[float]:
        """The metric at each step up to `steps`; NaN where a step lacks it."""
        return [step.get(metric, float("nan")) for step in self.steps[:steps]]

    def is_complete(self, steps: int | None) -> bool:
        return self.ended or (steps is not None and self.reached >= steps)

    def failed_within(self, steps: int | None) -> bool:
        """A failure after the last step that counts does not spoil the steps before it."""
        return self.failure is not None and not self.is_complete(steps)


class History:
    def __init__(self, records: Iterable[Record] = ()) -> None:
        self.created: Created | None = None
        self.starts: list[Started] = []
        self.outputs: set[str] = set()
        self.params: dict[str, Params] = {}  # by config
        self.proposed: dict[str, list[str]] = {}  # configs by arm, in order
        self.runs: dict[str, Run] = {}  # by run id, in the order of their first result
        self.runs_of: dict[str, dict[int, Run]] = {}  # by config and seed
        self.choices: dict[str, list[Chosen]] = {}  # by arm; all but the last are superseded
        self._reopened: set[str] = set()  # arms with a search run that is to be tried again
        self.looks: list[tuple[Spec, Looked]] = []  # each with the spec that held at the time
        self.state = "new"  # then unfinished, finished, interrupted or failed
        self._stops = 0
        for record in records:
            self.add(record)

    @property
    def spec(self) -> Spec:
        return self.starts[-1].spec

    @property
    def steps_trained(self) -> int:
        return sum(run.steps_trained for run in self.runs.values())

    @property
    def has_results(self) -> bool:
        return any(run.steps for run in self.runs.values())

    def changed(self, fingerprints: dict[str, str]) -> list[str]:
        """The files that differ from when the results were made."""
        recorded: dict[str, str] = {}
        for start in self.starts if self.has_results else ():  # a variant may come back
            recorded |= start.fingerprints
        return sorted(name for name, new in fingerprints.items() if recorded.get(name, new) != new)

    def run(self, config: str, seed: int) -> Run | None:
        return self.runs.get(run_id(config, seed))

    def choice(self, arm: Arm) -> Chosen | None:
        """The outcome of the arm's search, or None while the spec asks for more search."""
        choices = None if arm.key in self._reopened else self.choices.get(arm.key)
        return choices[-1] if choices and choices[-1].basis == self.spec.basis(arm) else None

    def confirmed(self, arm: Arm, seed: int) -> Run | None:
        """The arm's confirmation run on this seed, once it has a result or has failed."""
        choice = self.choice(arm)
        run = self.run(choice.config, seed) if choice and choice.config else None
        if run is None or run.failure:
            return run
        # A curve can be read again under another rule, but what test() gave cannot.
        is_read = not run.test or run.reading == self.spec.reading(arm)
        return run if is_read and run.is_complete(arm.steps) else None

    def add(self, record: Record) -> None:
        match record:
            case Created():
                self.created = record
            case Started():
                self.starts.append(record)
                self.state = "unfinished"
            case Outputs():
                self.outputs.update(record.names)
            case Proposed():
                self.params[record.config] = record.params
                self.proposed.setdefault(record.arm, []).append(record.config)
            case Trained():
                self._add_steps(record)
            case Failed():
                run = self._run_of(record)
                run.failure = record
                self._stop(run, record.step, paused=False, failed=True)
            case Retried():
                for name in record.runs:
                    run = self.runs[name]
                    run.failure, run.stops = None, [s for s in run.stops if not s.failed]
                configs = {self.runs[n].config for n in record.runs if self.runs[n].is_search}
                self._reopened.update(a for a, own in self.proposed.items() if configs & set(own))
            case Dropped():
                for name in record.runs:
                    self.runs[name].checkpoint = None
            case Chosen():
                self._reopened.discard(record.arm)
                self.choices.setdefault(record.arm, []).append(record)
            case Looked():
                self.looks.append((self.spec, record))
            case Finished():
                self.state = "finished"
            case Stopped():
                self.state = record.state

    def _run_of(self, record: Trained | Failed) -> Run:
        run = self.run(record.config, record.seed)
        if run is None:
            run = Run(record.config, record.seed, began=record.time - record.seconds)
            self.runs[run.id] = self.runs_of.setdefault(run.config, {})[run.seed] = run
        run.seconds += record.seconds
        run.updated = record.time
        return run

    def _stop(self, run: Run, step: int, *, paused: bool, failed: bool) -> None:
        run.stops.append(Stop(self._stops, step, paused, failed))
        self._stops += 1

    def _add_steps(self, record: Trained) -> None:
        run = self._run_of(record)
        stop = record.start + len(record.steps)
        run.steps[record.start : stop] = record.steps
        run.steps_trained += len(record.steps)
        run.checkpoint = record.checkpoint or run.checkpoint
        if not record.partial:
            del run.steps[stop:]
            self._stop(run, stop, paused=bool(record.checkpoint), failed=False)
            run.reached, run.ended = stop, record.ended
            run.reading, run.test = record.reading, record.test
