"""Turns what a user wrote into a checked `Spec`, with what only this machine may know beside it."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from seedwise.errors import suggest
from seedwise.orchestrator.spec.arms import Origin, expand
from seedwise.orchestrator.spec.builtins import builtin_of, completed, validated
from seedwise.orchestrator.spec.command import check_commands
from seedwise.orchestrator.spec.document import Document, Overrides, Source, read_document
from seedwise.orchestrator.spec.model import SEARCH_SEEDS, Arm, Rules, Spec
from seedwise.orchestrator.spec.portable import StandIns, texts
from seedwise.orchestrator.spec.schema import SeedRange, SpecFile, explain
from seedwise.orchestrator.spec.search_checks import check_search
from seedwise.orchestrator.store import open_store
from seedwise.orchestrator.store.base import Store

StorePlace = str | os.PathLike[str] | None


@dataclass(frozen=True)
class Sweep:
    """A spec as loaded on this machine."""

    spec: Spec
    document: Document
    origins: dict[str, Origin]  # by arm
    builtin_params: dict[str, list[Any]]  # by arm: validated configs that span its space
    stand_ins: StandIns = field(repr=False)
    watch: list[str]
    store: Store
    mlflow: str | None = field(repr=False)  # may hold credentials

    @property
    def folder(self) -> Path:
        return self.document.folder


def load(source: Source, *, store: StorePlace = None, overrides: Overrides = ()) -> Sweep:
    document = read_document(source, overrides)
    try:
        file = SpecFile.model_validate(document.root.plain())
    except ValidationError as error:
        raise document.error(*explain(error, SpecFile)) from None
    stand_ins = StandIns(
        texts([file.trainable, file.command, file.params, file.variants, file.across, file.watch])
    )
    arms, origins, builtin_params = [], {}, {}
    for arm, origin in expand(file, document, stand_ins):
        if builtin := builtin_of(arm):
            builtin_params[arm.key] = validated(arm, origin, builtin, stand_ins)
            arm = completed(arm, origin, builtin, file, builtin_params[arm.key])
        arms.append(arm)
        origins[arm.key] = origin
    if file.test_metric == file.metric:
        message = "this is the metric that the search sees. Name another, or remove the line."
        raise document.error(("test_metric",), message)
    check_commands(arms, origins, file)
    seeds, min_seeds = _seeds(file, document)
    spec = Spec(
        **{key: getattr(file, key) for key in Rules.model_fields if key != "start"},
        start=stand_ins.portable(file.start),
        name=_name(file, document),
        arms=tuple(arms),
        baseline=_baseline(file, document, arms),
        seeds=seeds,
        min_seeds=min_seeds,
        budget=file.budget.runs,
    )
    check_search(spec, arms, document)
    root = (
        store_root(os.fspath(store), Path.cwd())
        if store
        else store_root(file.store, document.folder)
    )
    return Sweep(
        spec=spec,
        document=document,
        origins=origins,
        builtin_params=builtin_params,
        stand_ins=stand_ins,
        watch=file.watch,
        store=open_store(root, spec.name),
        mlflow=_tracking_uri(file, document),
    )


def store_root(place: str, folder: Path) -> str:
    if "://" in place:
        return place.rstrip("/")
    return os.path.normpath(folder / Path(place).expanduser())


def _name(file: SpecFile, document: Document) -> str:
    name = document.stem if file.name is None else file.name
    if re.search(r"[/\\\x00-\x1f]", name) or not name.strip(". ") or len(name.encode()) > 200:
        message = f"{name!r} cannot name a folder. Use up to 200 letters, digits and dashes."
        raise document.error(("name",), message)
    return name


def _seeds(file: SpecFile, document: Document) -> tuple[tuple[int, ...], int]:
    if isinstance(file.seeds, SeedRange):
        return tuple(range(file.seeds.max)), file.seeds.min
    seeds = tuple(range(file.seeds) if isinstance(file.seeds, int) else file.seeds)
    if len(set(seeds)) < len(seeds):
        raise document.error(("seeds",), "a seed is listed twice. Remove the repeat.")
    if any(seed in SEARCH_SEEDS for seed in seeds):
        kept = f"{SEARCH_SEEDS[0]} to {SEARCH_SEEDS[-1]}"
        raise document.error(("seeds",), f"the seeds {kept} are kept for the search. Use others.")
    return seeds, len(seeds)


def _baseline(file: SpecFile, document: Document, arms: Iterable[Arm]) -> str:
    names = list(dict.fromkeys(arm.variant for arm in arms))
    if file.baseline is None or file.baseline in names:
        return file.baseline or names[0]
    cells = [name for name in names if name.startswith(f"{file.baseline}[")]
    cure = f"Name one of its grid cells, such as {cells[0]!r}." if cells else None
    message = f"there is no variant {file.baseline!r}. {cure or suggest(file.baseline, names)}"
    raise document.error(("baseline",), message)


def _tracking_uri(file: SpecFile, document: Document) -> str | None:
    if file.mlflow is None:
        return os.environ.get("MLFLOW_TRACKING_URI") or None
    if file.mlflow.startswith("sqlite:///"):
        return "sqlite:///" + store_root(file.mlflow.removeprefix("sqlite:///"), document.folder)
    if not re.match(r"databricks|arn:|(?!file:)[\w+]+://", file.mlflow):
        message = "not a tracking address. Write http://host:5000 or sqlite:///mlflow.db."
        raise document.error(("mlflow",), message)
    return file.mlflow
