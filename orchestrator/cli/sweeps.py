"""The commands that run a sweep, check it and open it in MLflow."""

import json
from typing import Annotated, Literal

import typer

from seedwise.errors import UsageError
from seedwise.orchestrator.cli.options import JsonOption, SetOption, SpecArgument, StoreOption


def run(
    spec: SpecArgument,
    store: StoreOption = None,
    overrides: SetOption = None,
    address: Annotated[
        str | None, typer.Option(help="Join this Ray cluster: auto or HOST:PORT.")
    ] = None,
    debug: Annotated[
        bool, typer.Option("--debug", help="Train in this process, without Ray.")
    ] = False,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Start anew, keeping old results aside.")
    ] = False,
    keep: Annotated[
        bool, typer.Option("--keep", help="Old results count though files changed.")
    ] = False,
    verify: Annotated[
        bool, typer.Option("--verify", help="The same, if a replay gives equal steps.")
    ] = False,
    retry_failed: Annotated[
        bool, typer.Option("--retry-failed", help="Try failed runs again.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Run, resume or extend a sweep, and give its verdict."""
    from rich.console import Console

    from seedwise.orchestrator import api

    if fresh + keep + verify > 1:
        raise UsageError("--fresh, --keep and --verify exclude each other. Give one.")
    on_change: Literal["stop", "fresh", "keep", "verify"]
    on_change = "fresh" if fresh else "keep" if keep else "verify" if verify else "stop"
    results = api.run(
        spec,
        store=store,
        overrides=overrides or (),
        address=address,
        debug=debug,
        on_change=on_change,
        retry_failed=retry_failed,
    )
    if as_json:
        print(json.dumps(results.to_dict(), indent=2))
    else:
        from seedwise.orchestrator.views.terminal import show

        show(results, Console())


def check(
    spec: SpecArgument,
    store: StoreOption = None,
    overrides: SetOption = None,
    as_json: JsonOption = False,
) -> None:
    """Validate a spec, and show its variants and the work still to do."""
    from rich.console import Console

    from seedwise.orchestrator import api

    plan = api.check(spec, store=store, overrides=overrides or ())
    if as_json:
        print(json.dumps(plan.to_dict(), indent=2))
    else:
        from seedwise.orchestrator.views.plan import show_plan

        show_plan(plan, Console())


def ui(
    spec: SpecArgument,
    store: StoreOption = None,
    overrides: SetOption = None,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="Default: 5000, or else a free one.")
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the page.")] = True,
) -> None:
    """Bring MLflow up to date and open its UI on loopback."""
    from seedwise.orchestrator import api

    api.ui(spec, store=store, overrides=overrides or (), port=port, browser=browser)
