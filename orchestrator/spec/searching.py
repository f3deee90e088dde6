"""The keys of a spec that steer the search."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from seedwise.search_spaces.space import Frozen, Params

# Our names for Optuna's samplers. The default, `auto`, is our own.
SAMPLERS = {
    "tpe": "TPESampler",
    "gp": "GPSampler",
    "random": "RandomSampler",
    "qmc": "QMCSampler",
    "cmaes": "CmaEsSampler",
    "nsgaii": "NSGAIISampler",
    "nsgaiii": "NSGAIIISampler",
}
_OBJECTIVES = "write mean, {mean_minus_sd: 1} or {lower_tail: 0.25}"


class Objective(Frozen):
    """How a config's scores over seeds become one. With neither key it is their mean."""

    mean_minus_sd: Annotated[
        float | None,
        Field(gt=0, le=100, strict=True, description="The mean, made worse by this many sd."),
    ] = None
    lower_tail: Annotated[
        float | None,
        Field(gt=0, lt=1, strict=True, description="The mean of this share of worst seeds."),
    ] = None

    @model_validator(mode="after")
    def _one(self) -> Self:
        if self.mean_minus_sd and self.lower_tail:
            raise ValueError(f"there are two objectives. Instead, {_OBJECTIVES}")
        return self

    @property
    def is_mean(self) -> bool:
        return not (self.mean_minus_sd or self.lower_tail)


def _objective(value: Any) -> Any:
    named = {"mean": {}, "mean_minus_sd": {"mean_minus_sd": 1}, "lower_tail": {"lower_tail": 0.25}}
    if isinstance(value, dict | Objective):
        return value
    if not isinstance(value, str) or value not in named:
        raise ValueError(f"{value!r} is not an objective. Instead, {_OBJECTIVES}")
    return named[value]


def _sampler(value: Any) -> Any:
    """Optuna's class names work too."""
    return value.lower().removesuffix("sampler") if isinstance(value, str) else value


class SearchOptions(Frozen):
    """Part of both a spec file and a `Spec`. A change to any of these resumes the search."""

    early_stop: Annotated[
        bool, Field(strict=True, description="Whether the search may stop a run that lags.")
    ] = True
    min_steps: Annotated[
        int, Field(ge=1, strict=True, description="No run is stopped before this step.")
    ] = 1
    objective: Annotated[
        Objective,
        BeforeValidator(_objective),
        Field(description="mean, {mean_minus_sd: 1} or {lower_tail: 0.25}, over seeds."),
    ] = Objective()
    sampler: Annotated[
        Literal["auto", "tpe", "gp", "random", "qmc", "cmaes", "nsgaii", "nsgaiii"],
        BeforeValidator(_sampler),
        Field(description="What proposes configs: our own model, or one of Optuna's samplers."),
    ] = "auto"
    start: Annotated[
        list[Params], Field(max_length=1000, description="Configs to try first, in order.")
    ] = []
    search_seed: Annotated[
        int, Field(ge=0, strict=True, description="Another value gives other proposals.")
    ] = 0
