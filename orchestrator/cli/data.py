"""`seedwise data`: downloads data sets, generates small ones, and computes image features."""

from pathlib import Path
from typing import Annotated

import typer

from seedwise.errors import UsageError
from seedwise.orchestrator.cli.compose import compose

app = typer.Typer(help="Download data sets and prepare image features.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="A data set, such as daquar or visual7w.")]
Folder = Annotated[Path | None, typer.Argument(help="Its folder; data/NAME by default.")]


@app.command()
def get(
    name: Name,
    folder: Folder = None,
    mirror: Annotated[
        str | None, typer.Option(help="An address that holds the same files.", metavar="URL")
    ] = None,
) -> None:
    """Download a data set and unpack it. Run it again to go on after a break."""
    from rich import progress
    from rich.console import Console

    from seedwise.trainables import download
    from seedwise.trainables.dataset import find_dataset

    dataset, folder = find_dataset(name), _made(folder or Path("data", name))
    urls = [f"{mirror.rstrip('/')}/{u.rpartition('/')[2]}" if mirror else u for u in dataset.urls]
    columns = (*progress.Progress.get_default_columns(), progress.DownloadColumn())
    with progress.Progress(*columns, console=Console(stderr=True)) as bars:
        tasks: dict[str, progress.TaskID] = {}

        def show(file: str, done: int, total: int | None) -> None:
            if file not in tasks:
                tasks[file] = bars.add_task(file)
            bars.update(tasks[file], completed=done, total=total)

        download.get(urls, folder, show)
    print(f"{folder} holds {dataset.title}.")


@app.command()
def features(
    name: Name,
    folder: Folder = None,
    backbone: Annotated[str, typer.Option(help="vgg16, pixels, or a timm model.")] = "vgg16",
) -> None:
    """Check a data set and compute its image features now, ahead of the first sweep."""
    from functools import partial

    from rich.console import Console
    from rich.progress import track

    from seedwise.trainables.cache import cache_folder
    from seedwise.trainables.dataset import find_dataset

    show = partial(track, console=Console(stderr=True))
    find_dataset(name).features(folder or Path("data", name), backbone, show)
    print(f"The {backbone} features are in {cache_folder('features')}.")


@app.command()
def shapes(name: Name, folder: Annotated[Path, typer.Argument(help="A new folder.")]) -> None:
    """Write a small learnable set of coloured shapes in a data set's format."""
    from seedwise.trainables.dataset import find_dataset

    dataset = find_dataset(name)
    if any(_made(folder).iterdir()):
        raise UsageError(f"{folder} is not empty, and its files could be lost. Name a new folder.")
    dataset.write_shapes(folder)
    print(f"{folder} holds generated shapes in the format of {name}.")


app.command()(compose)


def _made(folder: Path) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"{folder}: {error.strerror}. Name a folder that you can write.") from None
    return folder
