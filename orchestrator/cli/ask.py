"""`seedwise ask`: puts a question about an image to a sweep's confirmed winner."""

from pathlib import Path
from typing import Annotated

import typer

from seedwise.orchestrator.cli.options import SetOption, SpecArgument, StoreOption


def ask(
    spec: SpecArgument,
    image: Annotated[Path, typer.Argument(exists=True, dir_okay=False)],
    question: str,
    choice: Annotated[
        list[str] | None, typer.Option(help="For visual7w: an answer to pick from. Repeat it.")
    ] = None,
    variant: Annotated[str | None, typer.Option(help="Default: the best on average.")] = None,
    seed: Annotated[int | None, typer.Option(help="Default: the first.")] = None,
    store: StoreOption = None,
    overrides: SetOption = None,
) -> None:
    """Ask a built-in's confirmed winner a question about an image."""
    from seedwise.orchestrator import api

    answer = api.ask(
        spec,
        image,
        question,
        choices=choice or (),
        variant=variant,
        seed=seed,
        store=store,
        overrides=overrides or (),
    )
    print(answer or "(no answer)")
