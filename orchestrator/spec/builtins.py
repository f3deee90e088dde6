"""Checks an arm against the built-in that it names, and fills in what the built-in knows."""

import contextlib
from typing import Any

from pydantic import BaseModel, ValidationError

from seedwise.errors import suggest
from seedwise.orchestrator.spec.arms import Origin
from seedwise.orchestrator.spec.model import Arm, Rules
from seedwise.orchestrator.spec.portable import StandIns
from seedwise.orchestrator.spec.schema import explain
from seedwise.search_spaces.space import Params, Space, canonical, extremes
from seedwise.trainables.builtin import Builtin


def builtin_of(arm: Arm) -> Builtin | None:
    target = arm.trainable.target
    if target is None or ":" in target or target.startswith("<"):
        return None
    from seedwise.trainables.catalog import builtins

    return builtins().get(target)


def corners(space: Space) -> list[Params]:
    """A few configs that between them use every option and both ends of every range."""

    def config(varied: dict[str, float], others: int) -> Params:
        return space.draw(lambda p: varied.get(p.name, extremes(p)[others]))[1]

    changes = [{p.name: value} for p in space.searched for value in extremes(p)]
    configs = (config(varied, others) for varied in changes or [{}] for others in (0, -1))
    return list({canonical(params): params for params in configs}.values())


def validated(arm: Arm, origin: Origin, builtin: Builtin, stand_ins: StandIns) -> list[BaseModel]:
    models = []
    for params in corners(arm.space):
        try:
            with contextlib.chdir(origin.document.folder):
                models.append(builtin.params.model_validate(stand_ins.local(params)))
        except ValidationError as error:
            place, message = explain(error, builtin.params)
            raise origin.document.error(origin.place(tuple(map(str, place))), message) from None
    return models


def completed(arm: Arm, origin: Origin, builtin: Builtin, rules: Rules, models: list[Any]) -> Arm:
    known = {"metric": builtin.metrics, "test_metric": builtin.test_metrics + builtin.metrics}
    for key, names in known.items():
        name = getattr(rules, key)
        if name and name not in names:
            when = " at each step" if name in builtin.test_metrics else ""
            cure = "Use it as test_metric." if when else suggest(name, names)
            message = f"{arm.trainable} does not report {name!r}{when}. {cure}"
            raise origin.document.error((key,), message)
    with contextlib.chdir(origin.document.folder):
        notes = dict.fromkeys(note for model in models for note in builtin.notes(model))
        steps = arm.steps or max(map(builtin.steps, models))
    return arm.model_copy(update={"steps": steps, "notes": tuple(notes)})
