"""Brings MLflow up to date, and serves its UI on loopback."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from seedwise.errors import SeedwiseError, UsageError
from seedwise.orchestrator.spec.load import Sweep
from seedwise.orchestrator.spec.portable import redact
from seedwise.orchestrator.views.mlflow.follower import IMPATIENT, PRIVATE, Destination, destination

HOST = "127.0.0.1"
USUAL_PORT = 5000
REFRESH_SECONDS = 5


def serve(sweep: Sweep, say: Callable[[str], None], *, port: int | None, browser: bool) -> None:
    """Returns on Ctrl-C, or at once where the spec names a server."""
    os.environ.update(PRIVATE | IMPATIENT | {"MLFLOW_LOGGING_LEVEL": "ERROR"})
    from filelock import Timeout

    from seedwise.orchestrator.views.mlflow import front
    from seedwise.orchestrator.views.mlflow.writer import Writer, sole_writer

    where, writer = destination(sweep), None

    def refresh() -> str | None:
        """A running sweep has a writer of its own, and two would make runs twice."""
        nonlocal writer
        is_live = sweep.store.has_writer()
        with suppress(Timeout), sole_writer(where).acquire(timeout=0 if is_live else 60):
            if not (is_live and sweep.mlflow):
                writer = writer or Writer(where)
                return writer.catch_up(is_live=is_live)
        writer = None  # what it knows of MLflow is out of date
        return None

    try:
        experiment = refresh()
    except SeedwiseError:
        raise
    except Exception as error:
        message = f"MLflow at {where.uri} cannot be reached: {error}"
        raise SeedwiseError(redact(f"{message[:400]}. Check the spec's `mlflow`.")) from None
    page = front.page(experiment) if experiment else ""
    if where.artifacts is None:
        is_web = where.uri.startswith("http")
        address = f"{where.uri.rstrip('/')}/{page}" if is_web else where.uri
        say(redact(f"MLflow is up to date at {address}"))
        if browser and is_web:
            webbrowser.open(address)
        return
    with _server(where, _free_port(port)) as (address, server):
        say(f"MLflow is at {address}/{page} (Ctrl-C stops it)")
        if browser:
            webbrowser.open(f"{address}/{page}")
        while server.poll() is None:
            time.sleep(REFRESH_SECONDS)
            if "://" in sweep.store.root:  # the sweep's own writer is on another machine
                with suppress(Exception):
                    refresh()
        raise SeedwiseError("MLflow's server stopped. Run `seedwise ui` again.")


@contextmanager
def _server(where: Destination, port: int) -> Iterator[tuple[str, subprocess.Popen[bytes]]]:
    arguments = ["--host", HOST, "--port", str(port), "--workers", "1", "--no-serve-artifacts"]
    settings = {
        "MLFLOW_BACKEND_STORE_URI": where.uri,
        "MLFLOW_DEFAULT_ARTIFACT_ROOT": where.artifacts or "",
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",  # would start a further pool of processes
    }
    with tempfile.TemporaryFile() as log:
        server = subprocess.Popen(
            [sys.executable, "-P", "-m", "mlflow", "server", *arguments],
            env=os.environ | settings,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            while not _listens(port):
                if server.poll() is not None:
                    log.seek(0)
                    output = redact(log.read()[-2000:].decode(errors="replace"))
                    raise SeedwiseError(f"MLflow's server did not start:\n{output}")
                time.sleep(0.1)
            yield f"http://{HOST}:{port}", server
        finally:
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGTERM)
            server.wait()


def _free_port(wanted: int | None) -> int:
    for port in [USUAL_PORT, 0] if wanted is None else [wanted]:
        with suppress(OSError), socket.create_server((HOST, port)) as probe:
            return int(probe.getsockname()[1])
    raise UsageError(f"port {wanted} is taken. Give another with --port, or leave it out.")


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0
