"""Keeps MLflow up to date from a process of its own, so that it can never slow or fail a sweep."""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import quote

from seedwise.orchestrator.spec.load import Sweep
from seedwise.orchestrator.spec.portable import redact
from seedwise.orchestrator.store.base import Store

PRIVATE = {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "true"}
# MLflow's own retries take minutes, and one of a POST can make a run twice.
IMPATIENT = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0", "MLFLOW_HTTP_REQUEST_TIMEOUT": "20"}


@dataclass(frozen=True)
class Destination:
    store: Store
    uri: str
    artifacts: str | None  # where a database of our own keeps files


def destination(sweep: Sweep) -> Destination:
    folder = sweep.store.local_folder()
    uri = sweep.mlflow or f"sqlite:///{quote(str(folder / 'mlflow.db'))}"
    is_server = uri.startswith(("http", "databricks", "arn:"))
    return Destination(sweep.store, uri, None if is_server else (folder / "mlflow-files").as_uri())


@contextmanager
def following(sweep: Sweep, say: Callable[[str], None]) -> Iterator[None]:
    """Leaving the block waits for the last write, unless the user has asked to stop."""
    where = destination(sweep)
    with tempfile.TemporaryFile() as errors:
        writer = subprocess.Popen(
            [sys.executable, "-P", "-m", "seedwise.orchestrator.views.mlflow.writer"],
            stdin=subprocess.PIPE,  # its end tells the writer to finish, also when we are killed
            stdout=subprocess.DEVNULL,
            stderr=errors,
            env=os.environ | PRIVATE | IMPATIENT,
            start_new_session=True,  # out of Ctrl-C's reach
        )
        assert writer.stdin is not None
        patience = None
        try:
            pickle.dump(where, writer.stdin)  # not as arguments, which anyone can read
            writer.stdin.flush()
            yield
        except KeyboardInterrupt:
            patience = 5
            raise
        finally:
            writer.stdin.close()
            try:
                writer.wait(patience)
            except subprocess.TimeoutExpired:
                pass
            finally:
                writer.kill()
            if writer.wait():
                errors.seek(0)
                lines = errors.read().decode(errors="replace").strip().splitlines()
                reason = lines[-1][:300] if lines and writer.returncode > 0 else "stopped early"
                say(
                    redact(f"MLflow at {where.uri} is behind ({reason}). `seedwise ui` catches up.")
                )
