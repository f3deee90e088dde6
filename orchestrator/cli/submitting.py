"""`seedwise submit`, and its other half, which runs on the cluster's head."""

import io
import sys
from contextlib import redirect_stdout
from typing import Annotated, Any

import typer

from seedwise.errors import UsageError
from seedwise.orchestrator.cli import sweeps
from seedwise.orchestrator.cli.options import JsonOption, SetOption, SpecArgument, StoreOption


def submit(
    cluster: Annotated[
        str, typer.Argument(metavar="CLUSTER", help="A launcher file, or http://HOST:8265.")
    ],
    spec: SpecArgument,
    store: StoreOption = None,
    overrides: SetOption = None,
    variables: Annotated[
        list[str] | None, typer.Option("--env", metavar="NAME", help="Pass this variable on.")
    ] = None,
    detach: Annotated[bool, typer.Option("--detach", help="Start it, and return.")] = False,
    attach: Annotated[bool, typer.Option("--attach", help="Follow it, if submitted.")] = False,
    stop: Annotated[bool, typer.Option("--stop", help="Stop it. It can be resumed.")] = False,
    fresh: Annotated[bool, typer.Option("--fresh", help="As for run.")] = False,
    keep: Annotated[bool, typer.Option("--keep", help="As for run.")] = False,
    verify: Annotated[bool, typer.Option("--verify", help="As for run.")] = False,
    retry_failed: Annotated[bool, typer.Option("--retry-failed", help="As for run.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Send a sweep and its code to a Ray cluster, and follow it there."""
    from seedwise.orchestrator.remote.submission import Submission, say
    from seedwise.orchestrator.spec.load import load

    flags = {"fresh": fresh, "keep": keep, "verify": verify, "retry_failed": retry_failed}
    if detach + attach + stop > 1:
        raise UsageError("--detach, --attach and --stop exclude each other. Give one.")
    if (attach or stop) and (variables or any(flags.values())):
        raise UsageError("--attach and --stop start nothing, so they take no options of run.")
    sweep = load(spec, store=store, overrides=overrides or ())
    name, again = sweep.spec.name, "Repeat the command with --attach to follow it, or with --stop."
    with Submission(cluster, sweep) as submission:
        if attach or stop:
            job = submission.latest()
        else:
            job = submission.start(store, flags | {"as_json": as_json}, variables or ())
            say(f"{name} is submitted as the Ray job {job}." + (f" {again}" if detach else ""))
        if stop:
            submission.stop(job)
            say(f"{name} is not running now. Submit it again, and it resumes.")
        elif not detach:
            try:
                sys.exit(submission.follow(job))
            except KeyboardInterrupt:
                say(f"{name} goes on without you. {again}")
                raise


def run_submitted() -> None:
    from seedwise.orchestrator.remote.request import OUTPUT_BEGINS, OUTPUT_ENDS, receive_request

    request = receive_request()
    arguments: dict[str, Any] = {"spec": request.spec, **request.flags}
    with redirect_stdout(io.StringIO()) as output:
        sweeps.run(store=request.store, address="auto", **arguments)
    print(OUTPUT_BEGINS + output.getvalue() + OUTPUT_ENDS, end="", flush=True)
