"""Turns other tools' sweep files into specs. What cannot be carried over becomes a note."""

from typing import Any

from seedwise.search_spaces.importers import hydra, wandb
from seedwise.search_spaces.importers.draft import Draft, ForeignError


def translate(file: Any, *, program: str | None = None, metric: str | None = None) -> Draft:
    """`program` and `metric` supply what the file does not say, or replace it."""
    if isinstance(file, dict) and isinstance(file.get("hydra"), dict):
        return hydra.translate(file, program, metric)
    if isinstance(file, dict) and ("parameters" in file or "method" in file):
        return wandb.translate(file, program, metric)
    message = (
        "this is neither a W&B sweep file (`parameters`) nor one of Hydra's (`hydra.sweeper`)."
    )
    raise ForeignError((), f"{message} Give the file that lists what is swept.")
