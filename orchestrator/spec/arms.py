"""Expands a spec file's variants, grids and settings into arms."""

import itertools
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from seedwise.orchestrator.spec.document import Document
from seedwise.orchestrator.spec.model import Arm, Resources, Trainable
from seedwise.orchestrator.spec.portable import StandIns, map_text
from seedwise.orchestrator.spec.reader import Place
from seedwise.orchestrator.spec.schema import SpecFile, Training, explain
from seedwise.search_spaces.grammar import SpaceError, is_group, merge, parse
from seedwise.search_spaces.grids import cells, fewest_cells, refuse_dead_conditions
from seedwise.search_spaces.space import (
    MISSING,
    KeyPath,
    Parameter,
    Params,
    canonical,
    look_up,
    placed,
)

MAX_ARMS = 2_000
MAX_PARAMETERS = 200_000  # over all arms
SINGLE = "default"  # the variant's name in a spec that has none


@dataclass(frozen=True)
class Origin:
    """The variant in the file that an arm came from, to point errors at the right line."""

    document: Document
    variant: str

    def place(self, path: KeyPath) -> Place:
        """Where a parameter was set: a setting wins over the variant, and that over `params`."""
        for start in (("across",), ("variants", self.variant), ("params",)):
            if path and self.document.has((*start, *path)):
                return (*start, *path)
        return ("params", *path)

    def own(self, key: str) -> Place:
        place = ("variants", self.variant, key)
        return place if self.document.has(place) else (key,)

    @contextmanager
    def explaining(self) -> Iterator[None]:
        try:
            yield
        except SpaceError as error:
            raise self.document.error(self.place(error.path), str(error)) from None


def expand(file: SpecFile, document: Document, stand_ins: StandIns) -> list[tuple[Arm, Origin]]:
    variants = file.variants or {SINGLE: {}}
    settings = _settings(file, document, stand_ins, len(variants))
    parsed: list[tuple[Origin, Params, Trainable, Resources, list[Parameter]]] = []
    for name, written in variants.items():
        origin = Origin(document, name)
        trainable, resources = _training(file, written or {}, origin, stand_ins)
        own = {k: v for k, v in (written or {}).items() if k not in Training.model_fields}
        params = _with_steps(stand_ins.portable(merge(file.params or {}, own)), file, origin)
        for setting in settings:
            with origin.explaining():
                parameters = parse(_in_setting(params, own, setting))
            parsed.append((origin, setting, trainable, resources, parameters))
            _limit(document, len(parsed), len(parameters))

    arms: dict[str, tuple[Arm, Origin]] = {}
    everywhere = list({id(p): p for *_, parameters in parsed for p in parameters}.values())
    for origin, setting, trainable, resources, parameters in parsed:
        with origin.explaining():
            refuse_dead_conditions(parameters, everywhere)
            _limit(document, len(arms) + fewest_cells(parameters), 0)  # before any is built
            for suffix, space in cells(parameters):
                arm = Arm(
                    variant=origin.variant + suffix,
                    setting=setting,
                    trainable=trainable,
                    space=space,
                    steps=file.steps,
                    resources=resources,
                )
                if arm.key in arms:
                    message = f"two variants would be named {arm.key!r}. Rename one."
                    raise document.error(("variants", origin.variant), message)
                arms[arm.key] = arm, origin
                _limit(document, len(arms), len(parameters))
    return list(arms.values())


def _limit(document: Document, arms: int, parameters: int) -> None:
    if arms > MAX_ARMS or arms * parameters > MAX_PARAMETERS:
        limits = f"{MAX_ARMS:,} variants, or {MAX_PARAMETERS:,} parameters in all"
        message = f"more than {limits}, counting each grid cell and setting."
        raise document.error(("variants",), f"{message} Search with `choice` in place of `grid`.")


def _settings(
    file: SpecFile, document: Document, stand_ins: StandIns, variants: int
) -> list[Params]:
    across = stand_ins.portable(file.across or {})
    for key, values in across.items():
        if len(set(map(canonical, values))) < len(values):
            raise document.error(("across", key), "a value is listed twice. Remove one.")
    _limit(document, variants * math.prod(map(len, across.values())), 0)
    return [dict(zip(across, cell, strict=True)) for cell in itertools.product(*across.values())]


def _in_setting(params: Params, own: Params, setting: Params) -> Params:
    for key, value in setting.items():
        nested = tuple(key.split("."))
        path = nested if key not in params and is_group(params.get(nested[0])) else (key,)
        if look_up(own, path) is not MISSING:
            raise SpaceError((key,), "a variant sets this too. Remove it from one of them.")
        params = placed(params, path, {"value": value})
    return params


def _with_steps(value: Any, file: SpecFile, origin: Origin) -> Any:
    """Fills in "{steps}", which makes the horizon part of a run's identity."""

    def fill(text: str) -> Any:
        if "{steps}" in text and file.steps is None:
            message = 'missing, but "{steps}" is used. Add it, as in "steps: 20".'
            raise origin.document.error(("steps",), message)
        return file.steps if text == "{steps}" else text.replace("{steps}", str(file.steps))

    return map_text(value, fill)


def _training(
    file: SpecFile, variant: Params, origin: Origin, stand_ins: StandIns
) -> tuple[Trainable, Resources]:
    try:
        own = Training.model_validate(
            {k: variant[k] for k in variant.keys() & Training.model_fields}
        )
    except ValidationError as error:
        place, message = explain(error, Training)
        raise origin.document.error(("variants", origin.variant, *place), message) from None
    source = own if own.trainable or own.command else file
    if source.trainable and source.command:
        raise origin.document.error(origin.own("command"), "there is a trainable too. Keep one.")
    if not source.trainable and not source.command:
        message = "missing. Name a built-in, or a function as in train.py:train, or add a command."
        raise origin.document.error(("trainable",), message)
    command = _with_steps(stand_ins.portable(source.command), file, origin)
    trainable = Trainable(
        target=stand_ins.portable(source.trainable),
        command=tuple(map(str, command)) if command else None,
        output=file.output.stored(file.metric) if command else {},
    )
    changes = own.resources.model_dump(exclude_unset=True)
    resources = file.resources.model_copy(update=changes)
    if resources.gpus and resources.gpus > 1 and resources.gpus % 1:
        message = f"{resources.gpus} GPUs cannot be given. Ask for part of one, or whole ones."
        raise origin.document.error((*origin.own("resources"), "gpus"), message)
    return trainable, resources
