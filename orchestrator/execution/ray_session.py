"""Starts a private Ray on loopback, or joins a cluster, and keeps it quiet."""

import logging
import os
import secrets
import signal
import site
import socket
import sys
import tempfile
import threading
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from seedwise.errors import SeedwiseError, UsageError
from seedwise.orchestrator.execution.job import Node
from seedwise.orchestrator.spec.portable import redact

_ALWAYS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # or Ray uploads the current folder under `uv run`
    "RAY_CHDIR_TO_TRIAL_DIR": "0",
    "RAY_AIR_NEW_OUTPUT": "0",  # the new output prints a banner even at verbosity 0
    "RAY_TRAIN_COUNT_PREEMPTION_AS_FAILURE": "1",  # the driver retries, from its own checkpoint
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000000",  # the journal is the only state
    "TUNE_PRINT_ALL_TRIAL_ERRORS": "0",
}
_LOCAL = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # selects loopback, on Linux too
    "RAY_AUTH_MODE": "token",
    # Tune's actors cannot use the processes that Ray would start ahead of time.
    "RAY_enable_worker_prestart": "0",
    "RAY_prestart_worker_first_driver": "0",
}

NEEDS_TOKEN = (
    "wants its token. Copy the head's ~/.ray/auth_token to the same place here, "
    "or name the file in RAY_AUTH_TOKEN_PATH. If it has none, set RAY_AUTH_MODE=disabled."
)
_ON_A_NODE = (
    "`run --address` works on a node of a running cluster; elsewhere use `seedwise submit`."
)


@dataclass(frozen=True)
class Session:
    scratch: Path  # for Tune's own files
    worker_environment: dict[str, str]
    node_types: tuple[Node, ...] = ()  # that an autoscaler can add
    most_nodes: int = 0  # to which it can grow the cluster

    def can_grow(self) -> bool:
        return self.most_nodes > 0 and len(live_nodes()) < self.most_nodes


def live_nodes() -> list[dict[str, Any]]:
    import ray

    return [node for node in ray.nodes() if node["Alive"]]


@contextmanager
def environment(values: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            os.environ.pop(name, None)
            os.environ.update({} if value is None else {name: value})


@contextmanager
def local_ray() -> Iterator[Session]:
    with ExitStack() as stack:
        # Ray's sockets go in here, and their paths must be short.
        short = "/tmp" if len(tempfile.gettempdir()) > 20 else None
        folder = tempfile.TemporaryDirectory(prefix="sw-", dir=short, ignore_cleanup_errors=True)
        scratch = Path(stack.enter_context(folder))
        stack.enter_context(environment(_ALWAYS | _LOCAL | {"RAY_AUTH_TOKEN": _token}))
        if constants := sys.modules.get("ray._private.ray_constants"):
            constants.ENABLE_RAY_CLUSTER = False  # type: ignore[attr-defined]  # read at import
        stack.enter_context(_quiet())
        import ray

        # Ray asks the cloud metadata addresses where it runs, unless its home has this file.
        (scratch / "ray_bootstrap_config.yaml").write_text("{}")
        home = {"HOME": str(Path.home())}
        stack.callback(ray.shutdown)
        with environment({"HOME": str(scratch), "PYTHONUSERBASE": site.getuserbase()}):
            try:
                _init(
                    "local",
                    include_dashboard=False,
                    object_store_memory=256 * 2**20,  # only small messages pass through Ray
                    _temp_dir=str(scratch),
                )
            except Exception as error:  # Ray raises the bare type when the machine is too busy
                cure = "Run again, or add --debug to train without Ray."
                raise SeedwiseError(f"Ray did not start: {error} {cure}") from None
        yield Session(scratch, home)


@contextmanager
def joined_ray(address: str) -> Iterator[Session]:
    """A Ray that the caller has started is used as it is, and left running."""
    with ExitStack() as stack:
        folder = tempfile.TemporaryDirectory(prefix="sw-", ignore_cleanup_errors=True)
        scratch = Path(stack.enter_context(folder))
        is_joined = "ray" in sys.modules and sys.modules["ray"].is_initialized()
        if not is_joined:
            _require_listener(address)
        stack.enter_context(environment(_ALWAYS))
        stack.enter_context(_quiet())
        import ray

        if not is_joined:
            stack.callback(ray.shutdown)
            try:
                _init(address)
            except ray.exceptions.AuthenticationError:
                raise UsageError(f"the Ray cluster at {address} {NEEDS_TOKEN}") from None
            except ConnectionError:
                raise UsageError(f"cannot join a Ray cluster at {address}. {_ON_A_NODE}") from None
        yield Session(scratch, {})


def _require_listener(address: str) -> None:
    """Ray would try a wrong address for minutes."""
    host, _, port = address.rpartition(":")
    if address != "auto" and ("://" in address or not host or not port.isdigit()):
        message = f"{redact(address)} is not the address of a cluster's head. Give host:6379, auto,"
        raise UsageError(f"{message} or local for this machine alone. {_ON_A_NODE}")
    try:
        if address != "auto":
            socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
    except (OSError, OverflowError) as error:
        raise UsageError(f"no Ray cluster answers at {address} ({error}). {_ON_A_NODE}") from None


# Ray remembers the first token that a process used.
_token = secrets.token_hex(32)


def _init(address: str, **options: Any) -> None:
    import ray

    on_sigterm = signal.getsignal(signal.SIGTERM)
    ray.init(address, log_to_driver=False, logging_level=logging.CRITICAL, **options)
    # Ray's own handler would end the process before the journal has its last record.
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, on_sigterm)
    # Whatever log_to_driver says, Ray prints each worker's death to standard output.
    ray._private.worker._worker_logs_enabled = False


@contextmanager
def _quiet() -> Iterator[None]:
    with warnings.catch_warnings(), ExitStack() as stack:
        warnings.filterwarnings("ignore", module=r"ray\.")
        import ray.tune  # noqa: F401  (sets up the loggers, which would undo the levels below)

        for logger in map(logging.getLogger, ("ray", "ray.tune")):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        yield
