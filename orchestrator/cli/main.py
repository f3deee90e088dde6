"""The `seedwise` command: gathers the commands, and turns errors into exit statuses."""

import sys

import typer

from seedwise.errors import SeedwiseError

app = typer.Typer(
    help="Sweeps that end with an honest answer: is my method better, or was that a lucky seed?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # rich's help pages double the start-up time
)


def main() -> None:
    try:
        app()
    except SeedwiseError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
