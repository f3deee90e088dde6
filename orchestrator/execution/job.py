"""What the driver and a worker say to each other, and what an engine needs of the driver."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from seedwise.errors import SeedwiseError
from seedwise.orchestrator.records import Checkpoint, Failed, Trained, run_id
from seedwise.orchestrator.spec.model import Rules, Trainable
from seedwise.orchestrator.store.base import Store
from seedwise.orchestrator.store.staging import RemoteData
from seedwise.search_spaces.space import Params


@dataclass(frozen=True, kw_only=True)
class Job:
    """A segment, with all that a worker needs to train it."""

    config: str
    seed: int
    checkpoint: Checkpoint | None  # where to begin; None: from scratch
    stop: int | None  # None: until the trainable ends
    horizon: int | None  # the length of a full run
    reading: str | None  # set in confirmation: see Spec.reading
    rules: Rules
    trainable: Trainable = field(repr=False)  # with real paths and secrets, as is `params`
    params: Params = field(repr=False)
    function: Callable[..., Any] | None = None  # given in Python, in place of a name
    code: Mapping[str, str]  # the digests that the user's source files must still have
    folder: str  # the spec's, in which the run works
    store: Store
    secrets: frozenset[str] = field(default=frozenset(), repr=False)
    cpus: float
    gpus: float
    seconds_used: float = 0  # by the run's earlier segments, toward its timeout
    replay: str | None = None  # names a repeat, which must leave what the run stored untouched
    alone: bool = False  # it ran out of memory beside others
    reserved_cpus: float = 0  # held idle to keep neighbours off its machine
    remote_data: Mapping[str, RemoteData] = field(default_factory=dict)  # by address
    supplies: Callable[["Job"], "Job"] | None = None  # on a cluster: fits the job to its node

    @property
    def run(self) -> str:
        return run_id(self.config, self.seed)

    @property
    def stored_as(self) -> str:
        return f"{self.run}-{self.replay}" if self.replay else self.run

    @property
    def timeout_message(self) -> str:
        return f"took longer than the timeout of {self.rules.timeout:g} s"

    @property
    def seconds_left(self) -> float | None:
        timeout = self.rules.timeout
        return None if timeout is None else max(timeout - self.seconds_used, 1e-3)


class MisuseError(SeedwiseError):
    """A run showed that a key of the spec is wrong. The driver adds the file and line."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(key, message)
        self.key, self.message = key, message


@dataclass(frozen=True, kw_only=True)
class Update:
    step: int  # how far the run has come
    record: Trained | Failed | None = None
    error: SeedwiseError | None = None  # no fault of the config

    @property
    def is_last(self) -> bool:
        if isinstance(self.record, Trained):
            return not self.record.partial
        return bool(self.record or self.error)


@dataclass(frozen=True)
class Node:
    cpus: float
    gpus: float

    def holds(self, cpus: float, gpus: float) -> bool:
        return cpus <= self.cpus + 1e-6 and gpus <= max(self.gpus, 0) + 1e-6


ANY_ROOM, NO_ROOM = Node(math.inf, math.inf), Node(0, 0)


class Feed(Protocol):
    """An engine asks for jobs, and says what became of each."""

    def next_job(self, room: Node = ANY_ROOM) -> Job | None:
        """A job that fits in the room, or None. With no job out and any room, None is the end.

        An engine asks after each job that ends, room or not: that makes its result durable.
        """

    def report(self, job: Job, update: Update) -> None: ...

    def lost(self, job: Job, reason: str, seconds: float, *, out_of_memory: bool = False) -> None:
        """The job's process or node died, `seconds` after the job began."""


class Engine(Protocol):
    def nodes(self) -> list[Node] | None:
        """The kinds of machine that there are or can be. None if resources are not enforced."""

    def run(self, feed: Feed) -> None:
        """Returns at the feed's end. An exception of the feed's passes through."""
