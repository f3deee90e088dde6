"""The keys of a spec file, as its author writes them."""

from collections.abc import Sequence
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, Field, ValidationError, model_validator

from seedwise.errors import suggest
from seedwise.orchestrator.spec.model import Count, Resources, Rules, Whole
from seedwise.orchestrator.spec.output import Output
from seedwise.orchestrator.spec.reader import Place
from seedwise.search_spaces.space import Frozen, Params, label

MAX_SEEDS = 10_000
SeedCount = Annotated[Count, Field(le=MAX_SEEDS)]
# NumPy takes no seed outside this range.
Seed = Annotated[Whole, Field(ge=0, lt=2**32)]


def _as_text(value: Any) -> Any:
    return label(value) if isinstance(value, int | float) else value


Text = Annotated[str, BeforeValidator(_as_text)]


class Budget(Frozen):
    runs: Annotated[Count, Field(description="Of search, per variant and setting.")] = 20


class SeedRange(Frozen):
    """Seeds beyond `min` go only to comparisons that are still open."""

    min: Annotated[SeedCount, Field(ge=2)]
    max: SeedCount

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min > self.max:
            raise ValueError("min is above max. Swap them")
        return self


class Training(Frozen):
    """The keys that a variant may set for itself. All its other keys are parameters."""

    trainable: Annotated[
        str | None, Field(description="A built-in, train.py:train, or package.module:Class.")
    ] = None
    command: Annotated[
        list[Text] | None,
        Field(min_length=1, description="A program and its arguments, in place of a trainable."),
    ] = None
    resources: Annotated[Resources, Field(description="Per run.")] = Resources()


class SpecFile(Rules, Training):
    name: Annotated[Text | None, Field(description="Default: the file's name.")] = None
    description: str | None = None
    extends: Annotated[str | None, Field(description="A spec that this one is laid over.")] = None
    output: Annotated[Output, Field(description="How a command reports its metrics.")] = Output()
    steps: Annotated[Count | None, Field(description="Default: until the trainable ends.")] = None
    seeds: Annotated[
        SeedCount | Annotated[list[Seed], Field(min_length=1, max_length=MAX_SEEDS)] | SeedRange,
        Field(description="The confirmation seeds: a count, a list, or {min: 5, max: 30}."),
    ] = 5
    params: Annotated[Params | None, Field(description="Common to all variants.")] = None
    variants: Annotated[
        dict[str, Params | None] | None, Field(description="The methods under comparison.")
    ] = None
    baseline: Annotated[Text | None, Field(description="Default: the first variant.")] = None
    across: Annotated[
        dict[str, Annotated[list[Any], Field(min_length=1)]] | None,
        Field(description="Settings, such as data sets, within which variants are compared."),
    ] = None
    budget: Budget = Budget()
    watch: Annotated[
        list[str], Field(description="Files and folders that runs read but no parameter names.")
    ] = []
    store: Annotated[str, Field(description="A folder or s3://bucket/prefix.")] = "seedwise-runs"
    mlflow: Annotated[
        str | None, Field(description="Default: MLFLOW_TRACKING_URI, else SQLite in the store.")
    ] = None


_SHAPES = {
    "seeds": "Write a count, a list of whole numbers from 0 to 4294967295, or {min: 5, max: 30}.",
    "budget": "Write it as {runs: 30}.",
    "resources": "Write it as {cpus: 1, gpus: 0.5}.",
    "command": "Write a list, with braces in quotes: [python, train.py, '--lr={lr}'].",
    "variants": "Write one line for each, as in 'small: {width: 64}'.",
    "across": "Write it as {split: [a, b]}.",
    "goal": "Write 'goal: maximize' or 'goal: minimize'.",
    "metric": "Name what the search sees, as in 'metric: val_accuracy'.",
}


def explain(error: ValidationError, model: type[BaseModel]) -> tuple[Place, str]:
    """The place and the message for the fault that most likely causes the others."""
    faults = error.errors()
    unknown = [f for f in faults if f["type"] == "extra_forbidden"]
    fault = (unknown or faults)[0]
    place = tuple(fault["loc"])
    shape = _SHAPES.get(str(place[0]), "") if place and issubclass(model, Training) else ""
    if shape and place[0] == "seeds":
        return place[:1], f"{label(faults[0]['input'])[:80]} does not work. {shape}"
    if unknown:
        return place, f"unknown key. {suggest(place[-1], _keys(model, place[:-1]))}"
    if fault["type"] == "missing":
        return place, f"missing. {shape or 'Add it.'}"
    text = fault["msg"].removeprefix("Value error, ").rstrip(".")
    text = text.replace("Input should be", "should be").split(" or instance of ")[0]
    found = f", but is {label(fault['input'])[:80]}" if text.startswith("should") else ""
    return place, f"{text}{found}. {shape}".strip()


def _keys(model: Any, place: Sequence[str | int]) -> list[str]:
    for key in place:
        kind = model.model_fields[key].annotation if key in model.model_fields else model
        options = [kind, *getattr(kind, "__args__", ())]
        model = next((option for option in options if hasattr(option, "model_fields")), model)
    return list(model.model_fields)
