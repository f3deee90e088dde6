"""The `seedwise` command: gathers the commands, and turns errors into exit statuses."""

import io
import signal
import sys
import warnings
from typing import Any

import typer

from seedwise.errors import SeedwiseError
from seedwise.orchestrator.cli import (
    analysis,
    ask,
    authoring,
    data,
    runs,
    specs,
    submitting,
    sweeps,
)

app = typer.Typer(
    help="Sweeps that end with an honest answer: is my method better, or was that a lucky seed?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # rich's help pages double the start-up time
)
for command in (
    sweeps.run,
    sweeps.check,
    analysis.results,
    analysis.report,
    sweeps.ui,
    submitting.submit,
    analysis.compare,
    specs.specs,
    ask.ask,
    runs.sweeps,
    runs.runs,
    runs.log,
    runs.repeat,
    runs.study,
    authoring.init,
    authoring.schema,
):
    app.command()(command)
app.command("import")(authoring.import_sweep)
app.command(hidden=True)(submitting.run_submitted)
app.add_typer(data.app, name="data")


def main() -> None:
    # A scheduler's or a terminal's request to stop gets the same tidy end as Ctrl-C.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, _stop)
    signal.signal(signal.SIGINT, _stop)  # a script's `&` would leave it ignored
    if isinstance(sys.stdout, io.TextIOWrapper):  # an ASCII terminal cannot show ± or λ
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.formatwarning = _format_warning
    try:
        app(prog_name="seedwise")
    except SeedwiseError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)


def _stop(number: int, frame: object) -> None:
    raise KeyboardInterrupt


def _format_warning(message: object, *origin: Any, **more: Any) -> str:
    return f"warning: {message}\n"
