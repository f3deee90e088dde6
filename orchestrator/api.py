"""The operations of the `seedwise` command, for Python.

Each takes a spec: the path of a YAML file, the name of a ready spec, or a dict, in which
`trainable` may be the function or class itself. `store` and `overrides` are the command line's
`--store` and `--set`. Problems raise `seedwise.errors.SeedwiseError`.
"""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seedwise.errors import UsageError, suggest
from seedwise.orchestrator.history import History
from seedwise.orchestrator.spec.document import Overrides, Source
from seedwise.orchestrator.spec.load import StorePlace, Sweep, load, store_root
from seedwise.orchestrator.store.base import Store
from seedwise.orchestrator.store.journal import read_history

if TYPE_CHECKING:
    import optuna
    import pandas as pd

    from seedwise.orchestrator.results import Results
    from seedwise.orchestrator.sweep.changes import OnChange
    from seedwise.orchestrator.sweep.check import Plan
    from seedwise.orchestrator.sweep.repeat import Repeat


def run(
    spec: Source,
    *,
    store: StorePlace = None,
    overrides: Overrides = (),
    address: str | None = None,
    debug: bool = False,
    on_change: "OnChange" = "stop",
    retry_failed: bool = False,
    quiet: bool = False,
) -> "Results":
    """Runs, resumes or extends the sweep.

    `on_change` says what to do if code or data changed since its results were made: "stop",
    "fresh", "keep" or "verify". With `debug`, runs train in this process, without Ray.
    `address` names a Ray cluster to join: "auto" or "host:port". If Ray is already started in this
    process, runs train there.
    """
    if on_change not in (choices := ("stop", "fresh", "keep", "verify")):
        raise UsageError(f"on_change cannot be {on_change!r}. {suggest(on_change, choices)}")
    sweep = load(spec, store=store, overrides=overrides)
    from seedwise.orchestrator.results import results_of
    from seedwise.orchestrator.sweep.run import Options, run_sweep
    from seedwise.orchestrator.sweep.setup import Setup
    from seedwise.orchestrator.views.progress import Progress

    progress = Progress(quiet=quiet, debug=debug)
    options = Options(on_change=on_change, retry_failed=retry_failed)
    setup = Setup(sweep, progress, debug=debug, address=address)
    return results_of(run_sweep(sweep, setup, options, progress))


def check(spec: Source, *, store: StorePlace = None, overrides: Overrides = ()) -> "Plan":
    """Validates the spec, and says what is left to do. Trains nothing."""
    sweep = load(spec, store=store, overrides=overrides)
    from seedwise.orchestrator.sweep.check import check_sweep
    from seedwise.orchestrator.views.progress import Progress

    return check_sweep(sweep, Progress().track)


def results(spec: Source, *, store: StorePlace = None, overrides: Overrides = ()) -> "Results":
    """The statistics and verdicts so far, also while the sweep runs."""
    from seedwise.orchestrator.results import results_of

    return results_of(open_sweep(spec, store, overrides)[1])


def report(
    spec: Source,
    *,
    out: StorePlace = None,
    figures: StorePlace = None,
    store: StorePlace = None,
    overrides: Overrides = (),
) -> Path:
    """Writes one HTML page. The folder `figures` gets its figures and tables as files."""
    opened, history = open_sweep(spec, store, overrides)
    from seedwise.orchestrator.views.report import write_report

    return write_report(history, opened, out or f"{history.spec.name}-report.html", figures)


def ui(
    spec: Source,
    *,
    store: StorePlace = None,
    overrides: Overrides = (),
    port: int | None = None,
    browser: bool = True,
) -> None:
    """Brings MLflow up to date, and serves its UI on loopback until interrupted."""
    from seedwise.orchestrator.views.mlflow.ui import serve

    sweep = load(spec, store=store, overrides=overrides)
    started_history(sweep)
    serve(sweep, lambda text: print(text, flush=True), port=port, browser=browser)


def load_winner(
    spec: Source,
    *,
    variant: str | None = None,
    seed: int | None = None,
    store: StorePlace = None,
    overrides: Overrides = (),
) -> Any:
    """A built-in's confirmed run at its scored step, with `model`, `test()` and `ask(...)`.

    It defaults to the variant with the best mean, and to its first seed. Checkpoints are pickles,
    so use only a store that you trust.
    """
    from seedwise.orchestrator.asking import revive

    sweep = load(spec, store=store, overrides=overrides)
    return revive(sweep, started_history(sweep), variant, seed)


def ask(
    spec: Source, image: str | Path, question: str, *, choices: Sequence[str] = (), **which: Any
) -> str:
    """A confirmed winner's answer. `which` takes the keywords of `load_winner`."""
    winner = load_winner(spec, **which)
    if not hasattr(winner, "ask"):
        raise UsageError("this built-in takes no new images. Those of DAQUAR and Visual7W do.")
    return winner.ask(Path(image), question, choices)


def sweeps(store: StorePlace = None) -> list[dict[str, Any]]:
    """The name, state and size of each sweep in a store, the latest first."""
    from seedwise.orchestrator.listing import sweep_rows

    return sweep_rows(store_root(os.fspath(store or "seedwise-runs"), Path.cwd()))


def runs(spec: Source, *, store: StorePlace = None, overrides: Overrides = ()) -> "pd.DataFrame":
    """One row for each run of search and confirmation, with a column for each parameter."""
    import pandas as pd

    from seedwise.orchestrator.listing import run_rows

    return pd.json_normalize(run_rows(open_sweep(spec, store, overrides)[1]))


def log(spec: Source, run: str, *, store: StorePlace = None, overrides: Overrides = ()) -> str:
    """All that a run has printed. Its id may be cut short."""
    from seedwise.orchestrator.listing import read_log

    return read_log(load(spec, store=store, overrides=overrides), run)


def repeat(
    spec: Source, run: str, *, store: StorePlace = None, overrides: Overrides = ()
) -> "Repeat":
    """Trains one run again in this process, where a breakpoint works. Stores nothing."""
    from seedwise.orchestrator.listing import matching_id
    from seedwise.orchestrator.sweep.repeat import repeat_run

    history = started_history(sweep := load(spec, store=store, overrides=overrides))
    return repeat_run(sweep, history, history.runs[matching_id(list(history.runs), run)])


def study(
    spec: Source,
    variant: str | None = None,
    *,
    store: StorePlace = None,
    overrides: Overrides = (),
) -> "optuna.Study":
    """A variant's search as an Optuna study. The name is needed if several variants search."""
    from seedwise.orchestrator.planning.study import searching_arm, study_of

    _, history = open_sweep(spec, store, overrides)
    return study_of(history, searching_arm(history, variant))


def open_sweep(
    spec: Source, store: StorePlace = None, overrides: Overrides = ()
) -> tuple[Store, History]:
    sweep = load(spec, store=store, overrides=overrides)
    return sweep.store, started_history(sweep)


def started_history(sweep: Sweep) -> History:
    history = read_history(sweep.store)
    if not history.starts:
        message = f"{sweep.store.address()} holds no results. Start the sweep with `seedwise run`,"
        raise UsageError(f"{message} or name its store with --store.")
    if history.state == "unfinished":
        history.state = "running" if sweep.store.has_writer() else "interrupted"
    return history
