"""The commands that look into a store: its sweeps, their runs, one run, and the search."""

import json
import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

import typer

from seedwise.errors import SweepError, UsageError
from seedwise.orchestrator.cli.options import JsonOption, SetOption, SpecArgument, StoreOption

RunArgument = Annotated[str, typer.Argument(metavar="RUN", help="An id from `seedwise runs`.")]


def sweeps(
    store: Annotated[str, typer.Option(help="A folder or s3://bucket/prefix.")] = "seedwise-runs",
    as_json: JsonOption = False,
) -> None:
    """List the sweeps in a store."""
    from seedwise.orchestrator import api

    rows = api.sweeps(store)
    if as_json:
        print(json.dumps(rows, indent=2))
        return
    if not rows:
        raise UsageError(f"{store} holds no sweep. Name the store with --store.")
    for row in rows:
        row["updated"] = row["updated"] and time.strftime("%F %R", time.localtime(row["updated"]))
    _print_table(list(rows[0]), (row.values() for row in rows))


def runs(
    spec: SpecArgument,
    store: StoreOption = None,
    overrides: SetOption = None,
    failed: Annotated[bool, typer.Option("--failed", help="Only those that failed.")] = False,
    as_json: JsonOption = False,
) -> None:
    """List a sweep's runs with their ids."""
    from seedwise.orchestrator import api
    from seedwise.orchestrator.listing import run_rows
    from seedwise.search_spaces.space import flatten, label

    _, history = api.open_sweep(spec, store, overrides or ())
    rows = [row for row in run_rows(history) if row["error"] or not failed]
    if as_json:
        print(json.dumps(rows, indent=2))
        return
    searched = {".".join(p.path) for arm in history.spec.arms for p in arm.space.searched}
    columns = ["id", "variant", "phase", "state", "steps", "last"]
    lines = []
    for row in rows:
        params = [f"{k}={label(v)}" for k, v in flatten(row["params"]).items() if k in searched]
        error = (row["error"] or "").splitlines()[:1]
        lines.append([*(row[column] for column in columns), " ".join(params + error)])
    _print_table([*columns[:-1], f"last {history.spec.metric}", ""], lines)


def log(
    spec: SpecArgument, run: RunArgument, store: StoreOption = None, overrides: SetOption = None
) -> None:
    """Print all that one run printed."""
    from seedwise.orchestrator import api

    sys.stdout.write(api.log(spec, run, store=store, overrides=overrides or ()))


def repeat(
    spec: SpecArgument, run: RunArgument, store: StoreOption = None, overrides: SetOption = None
) -> None:
    """Train one run again in the foreground, and compare it with the record. Stores nothing."""
    from seedwise.orchestrator import api

    again = api.repeat(spec, run, store=store, overrides=overrides or ())
    if again.error:
        raise SweepError(f"{again.id} failed: {again.error}")
    before = dict(enumerate(step.get(again.metric) for step in again.recorded))
    rows = [[i + 1, step[again.metric], before.get(i)] for i, step in enumerate(again.steps)]
    _print_table(["step", again.metric, "recorded"], rows)
    for name, value in again.test.items():
        print(f"{name}: {value:.6g}")
    if again.first_difference:
        print(f"{again.metric} differs from the record from step {again.first_difference} on.")
    elif compared := min(len(again.steps), len(again.recorded)):
        print(f"{again.metric} is as recorded, up to step {compared}.")


def study(
    spec: SpecArgument,
    out: Annotated[Path, typer.Option(help="A new SQLite file.")] = Path("optuna.db"),
    store: StoreOption = None,
    overrides: SetOption = None,
) -> None:
    """Write each variant's search as an Optuna study, for optuna-dashboard."""
    from urllib.parse import quote

    from seedwise.orchestrator import api

    _, history = api.open_sweep(spec, store, overrides or ())
    from seedwise.orchestrator.planning.study import searching_arms, study_of

    arms = searching_arms(history).values()
    try:
        out.touch(exist_ok=False)
    except OSError as error:
        raise UsageError(f"{out}: {error.strerror}. Name another file with --out.") from None
    for arm in arms:
        study_of(history, arm, address := f"sqlite:///{quote(str(out))}")
    print(f"Wrote {out}. Open it with: optuna-dashboard {address}")


def _print_table(heading: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """One line for each row and nothing cut off, so that grep and copying work."""
    cells = [list(heading), *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def _cell(value: object) -> str:
    return "-" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
