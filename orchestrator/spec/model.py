"""The sweep as every other part sees it, and as the journal stores it.

A `Spec` holds nothing of one machine and no secret: see `portable`.
"""

import hashlib
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from seedwise.errors import not_boolean
from seedwise.orchestrator.spec.searching import SearchOptions
from seedwise.search_spaces.space import Frozen, Params, Space, canonical, label

# The search trains on these seeds only, so confirmation seeds are always fresh.
SEARCH_SEEDS = range(731_000, 732_000)


Number = Annotated[float, BeforeValidator(not_boolean), Field(allow_inf_nan=False)]
Whole = Annotated[int, BeforeValidator(not_boolean)]
Count = Annotated[Whole, Field(ge=1)]


class Resources(Frozen):
    cpus: Annotated[Number, Field(gt=0)] = 1
    # None: one GPU if there is one and the trainable uses a framework that can use it.
    gpus: Annotated[Number, Field(ge=0)] | None = None


class Trainable(Frozen):
    """What trains: a built-in's name or `file.py:name` in `target`, or else a command."""

    target: str | None = None
    command: tuple[str, ...] | None = None
    output: Params = Field(default_factory=dict)  # how a command reports its metrics

    def __str__(self) -> str:
        return self.target or " ".join(self.command or ())


class Rules(SearchOptions):
    """The keys that a spec file and a `Spec` share: how runs are searched, scored and judged."""

    metric: Annotated[str, Field(min_length=1, description="What the search sees.")]
    goal: Literal["maximize", "minimize"]
    test_metric: Annotated[
        str | None, Field(description="What verdicts use. The search never sees it.")
    ] = None
    score: Annotated[Literal["last", "best"], Field(description="At which step a run is read.")] = (
        "last"
    )
    collapse: Annotated[
        Number | None, Field(description="The score past which a run counts as collapsed.")
    ] = None
    failure_score: Annotated[
        Number | None, Field(description="What a failed run is worth, such as chance level.")
    ] = None
    timeout: Annotated[Number, Field(gt=0, description="Seconds per run.")] | None = None


class Arm(Frozen):
    """One variant in one setting: the unit that is searched, confirmed and compared."""

    variant: str
    setting: Params
    trainable: Trainable
    space: Space
    steps: int | None  # None: until the trainable ends
    resources: Resources
    notes: tuple[str, ...] = ()  # what a reader of its results must know

    @cached_property
    def key(self) -> str:
        cell = ", ".join(f"{name}={label(value)}" for name, value in self.setting.items())
        return f"{self.variant} ({cell})" if cell else self.variant

    def config_id(self, params: Params) -> str:
        return _digest([self.trainable.model_dump(exclude_defaults=True), params])

    @cached_property
    def digest(self) -> str:
        parts = [p.model_dump(mode="json", exclude_defaults=True) for p in self.space.parameters]
        return self.config_id({"space": sorted(map(canonical, parts))})


class Spec(Rules):
    name: str
    arms: tuple[Arm, ...]
    baseline: str  # a variant's name
    seeds: tuple[int, ...]  # every confirmation seed that may be used, in order
    min_seeds: int  # below len(seeds) when seeds are added only to open comparisons
    budget: int  # of search per arm, in full-length runs

    @property
    def sign(self) -> int:
        """Scores times this are better when larger."""
        return 1 if self.goal == "maximize" else -1

    def same_as(self, other: "Spec") -> bool:
        return self.model_dump_json() == other.model_dump_json()  # == takes 1.0 for 1

    def reading(self, arm: Arm) -> str:
        """Names the rule that picks a run's scored step; test results hold for one such rule."""
        how = f"{self.goal} {self.metric}" if self.score == "best" else "last"
        return f"{how} of {arm.steps or 'all'}"

    def basis(self, arm: Arm) -> str:
        """A digest of everything that decides when an arm's search is over, and its winner."""
        if not arm.space.searched:
            return arm.digest
        return _digest([arm.digest, self.reading(arm), self._search_keys])

    @cached_property
    def _search_keys(self) -> Params:
        keys = {"budget", "metric", "goal", *SearchOptions.model_fields}
        return self.model_dump(mode="json", include=keys, exclude_defaults=True)


def _digest(value: Any) -> str:
    return hashlib.sha256(canonical(value).encode()).hexdigest()[:12]
