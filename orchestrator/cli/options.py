"""The arguments that every command on a spec shares."""

from typing import Annotated

import typer

SpecArgument = Annotated[
    str, typer.Argument(metavar="SPEC", help="A YAML file, or the name of a ready spec.")
]
StoreOption = Annotated[
    str | None, typer.Option("--store", help="A folder or s3://bucket/prefix, over the spec's.")
]
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a key, as in params.width=64."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print only JSON.")]
