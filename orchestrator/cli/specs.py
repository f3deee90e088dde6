"""`seedwise specs`: lists the ready specs, and copies one out for editing."""

from pathlib import Path
from typing import Annotated

import typer

from seedwise.errors import UsageError, suggest


def specs(
    name: Annotated[str | None, typer.Argument(help="A ready spec to copy.")] = None,
    out: Annotated[
        Path, typer.Option(help="The new file, or a folder for it; - prints the spec.")
    ] = Path(),
) -> None:
    """List the ready specs, or copy one out. Other commands take their names in place of a file."""
    from seedwise.orchestrator.spec.document import ready_specs
    from seedwise.orchestrator.spec.reader import read_file

    ready = ready_specs()
    if name is None:
        for stem, path in ready.items():
            print(
                f"{stem:{max(map(len, ready))}}  {read_file(path).plain().get('description', '')}"
            )
    elif name not in ready:
        raise UsageError(f"there is no ready spec {name!r}. {suggest(name, ready)}")
    elif out == Path("-"):
        print(ready[name].read_text("utf-8"), end="")
    else:
        target = out / ready[name].name if out.is_dir() else out
        try:
            with target.open("xb") as file:
                file.write(ready[name].read_bytes())
        except OSError as error:
            raise UsageError(f"{target}: {error.strerror}. Name another file with --out.") from None
        print(f"Wrote {target}. Edit it, then: seedwise run {target}")
