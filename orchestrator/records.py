"""The lines of the journal. They are a stored format: docs/architecture.md has its rules."""

from typing import Annotated, Literal

from pydantic import Field

from seedwise.orchestrator.spec.model import Spec
from seedwise.search_spaces.space import Frozen, Params

FORMAT = 1
Metrics = dict[str, float]
Cause = Literal["error", "timeout", "non-finite", "memory", "lost"]


def run_id(config: str, seed: int) -> str:
    return f"{config}-{seed}"


class Stamped(Frozen):
    time: float = 0.0  # seconds since 1970, set when the record is written


class Created(Stamped):
    """The first line."""

    kind: Literal["created"] = "created"
    format: int = FORMAT
    id: str  # tells this sweep from any other of the same name
    replaces: str | None = None  # the sweep that --fresh set aside


class Started(Stamped):
    """What holds from here on. Written whenever `run` has work to do or finds a change."""

    kind: Literal["started"] = "started"
    spec: Spec
    fingerprints: dict[str, str]  # of code and data, by portable file name
    versions: dict[str, str]  # of Python and packages
    kept: tuple[str, ...] = ()  # changed files that the user declared, or proved, harmless


class Outputs(Stamped):
    """Files and folders that parameters name and that runs write to: these are not data."""

    kind: Literal["outputs"] = "outputs"
    names: tuple[str, ...]


class Proposed(Stamped):
    kind: Literal["proposed"] = "proposed"
    arm: str
    config: str
    params: Params


class Checkpoint(Frozen):
    key: str  # in the store
    step: int
    size: int
    crc: int


class Trained(Stamped):
    """Steps `start + 1` and onward of a run. They replace any earlier record of those steps."""

    kind: Literal["trained"] = "trained"
    config: str
    seed: int
    start: int
    steps: tuple[Metrics, ...]
    seconds: float
    checkpoint: Checkpoint | None = None
    partial: bool = False  # the segment goes on
    ended: bool = False  # the trainable has no more steps
    reading: str | None = None  # in confirmation: the rule under which `test` was taken
    test: Metrics = Field(default_factory=dict)  # from a class's test(), at the scored step


class Failed(Stamped):
    kind: Literal["failed"] = "failed"
    config: str
    seed: int
    cause: Cause
    message: str
    trace: str = ""  # the traceback, or the end of the log
    step: int = 0  # the steps that it had finished
    seconds: float = 0.0


class Retried(Stamped):
    """These runs' failures no longer count."""

    kind: Literal["retried"] = "retried"
    runs: tuple[str, ...]


class Dropped(Stamped):
    """These runs will not continue, and their checkpoints go."""

    kind: Literal["dropped"] = "dropped"
    runs: tuple[str, ...]


class Chosen(Stamped):
    """The end of an arm's search. `config` is None if every config failed."""

    kind: Literal["chosen"] = "chosen"
    arm: str
    config: str | None
    basis: str  # a digest of what the search was asked; when that changes, it goes on


class Look(Frozen):
    """One comparison's verdict, and the seeds that were declared for it."""

    variant: str
    baseline: str
    setting: Params
    question: str  # both configs, and how their runs are scored
    seeds: tuple[int, ...]
    min_seeds: int
    verdict: Literal["better", "worse", "unresolved"]
    difference: float
    p: float


class Looked(Stamped):
    """Verdicts were given. Asking the same question on other seeds spends more error."""

    kind: Literal["looked"] = "looked"
    comparisons: tuple[Look, ...]


class Finished(Stamped):
    kind: Literal["finished"] = "finished"


class Stopped(Stamped):
    kind: Literal["stopped"] = "stopped"
    state: Literal["interrupted", "failed"]


Record = Annotated[
    Created
    | Started
    | Outputs
    | Proposed
    | Trained
    | Failed
    | Retried
    | Dropped
    | Chosen
    | Looked
    | Finished
    | Stopped,
    Field(discriminator="kind"),
]
