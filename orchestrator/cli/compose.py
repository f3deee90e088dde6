"""`seedwise data compose`: builds the composed questions of the LOL built-ins."""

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

    try:
        summary = build_sets(vqa_dir, out, seed, glove)
    except OSError as error:
        raise UsageError(f"cannot write to {out}: {error.strerror}. Give another --out.") from None
    for built in summary.sets:
        blind = "" if built.image_blind is None else f" (image-blind: {built.image_blind:.1%})"
        print(f"{built.name}-{built.split}: {built.rows:,}{blind}")
        for reason, count in sorted(built.skipped.items(), key=lambda item: -item[1]):
            print(f"  skipped {count:,} {reason}")
    for note in summary.notes:
        print(f"note: {note}")
    print(f"Written to {out}")
