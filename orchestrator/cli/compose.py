"""The `seedwise data` commands that build questions for the LOL built-ins."""

from pathlib import Path
from typing import Annotated

import typer

from seedwise.errors import UsageError


def compose(
    vqa_dir: Annotated[Path, typer.Argument(help="Folder of VQA v2, with COCO's annotations/.")],
    out: Annotated[Path, typer.Option(file_okay=False, help="Folder to write the sets to.")],
    seed: Annotated[int, typer.Option(help="Decides the pairs, partners and chains.")] = 0,
    glove: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="glove.6B.300d.txt, to choose antonyms."),
    ] = None,
) -> None:
    """Build VQA-Compose, VQA-Supplement and the inductive chains."""
    from seedwise.trainables.vqa2.composed import build_sets

    summary = build_sets(vqa_dir, out, seed, glove)
    for built in summary.sets:
        blind = "" if built.image_blind is None else f" (image-blind: {built.image_blind:.1%})"
        print(f"{built.name}-{built.split}: {built.rows:,}{blind}")
        for reason, count in sorted(built.skipped.items(), key=lambda item: -item[1]):
            print(f"  skipped {count:,} {reason}")
    for note in summary.notes:
        print(f"note: {note}")
    print(f"Written to {out}")


def scenes(
    out: Annotated[Path, typer.Option(file_okay=False, help="A new or empty folder.")],
    train: Annotated[int, typer.Option(min=1, max=1_000_000, help="Training scenes.")] = 1000,
    val: Annotated[int, typer.Option(min=1, max=1_000_000, help="Validation scenes.")] = 200,
    seed: Annotated[int, typer.Option(help="Decides the scenes and questions.")] = 0,
) -> None:
    """Generate small scenes in VQA v2's formats, to try LOL without a download."""
    from seedwise.trainables.vqa2.scenes import write_scenes

    # The files have the official names, so they would replace a real copy of VQA v2.
    if out.is_dir() and any(out.iterdir()):
        raise UsageError(f"{out} is not empty. Give --out a new folder.")
    write_scenes(out, train, val, seed)
    print(f"Written to {out}: {train:,} training and {val:,} validation scenes")
