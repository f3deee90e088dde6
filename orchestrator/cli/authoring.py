"""The commands that help to write a spec."""

import json
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from seedwise.errors import UsageError

if TYPE_CHECKING:
    from seedwise.search_spaces.importers.draft import Draft


def init(
    target: Annotated[str, typer.Argument(metavar="FILE", help="train.py, or train.py:function.")],
    out: Annotated[Path, typer.Option(help="The new spec; - prints it.")] = Path("sweep.yaml"),
) -> None:
    """Write a starter spec from a script's or a function's parameters."""
    from seedwise.orchestrator.authoring.starter import starter

    draft = starter(target, out.parent)
    if out == Path("-"):
        _show(draft)
        return
    try:
        with out.open("x", encoding="utf-8") as file:
            file.write(draft.text())
    except OSError as error:
        raise UsageError(f"{out}: {error.strerror}. Name another file with --out.") from None
    _show(draft)
    print(f"Wrote {out}. Edit it, then: seedwise run {shlex.quote(str(out))}", file=sys.stderr)


def import_sweep(
    file: Annotated[Path, typer.Argument(help="A sweep file of W&B, or of Hydra's sweeper.")],
    program: Annotated[str | None, typer.Option(help="The script, if the file names none.")] = None,
    metric: Annotated[str | None, typer.Option(help="The score, if the file names none.")] = None,
) -> None:
    """Print the spec for a W&B or Hydra sweep file, and list what did not carry over."""
    from seedwise.orchestrator.authoring.importing import import_file

    _show(import_file(file.expanduser(), program=program, metric=metric))


def schema() -> None:
    """Print the JSON Schema of a spec, for completion in an editor."""
    from seedwise.orchestrator.authoring.json_schema import json_schema

    print(json.dumps(json_schema(), indent=2))


def _show(draft: "Draft") -> None:
    sys.stdout.buffer.write(draft.text().encode())  # a spec is UTF-8 whatever the terminal is
    sys.stdout.flush()
    for remark in draft.remarks():
        print(remark, file=sys.stderr)
