"""Reaches a cluster's Jobs API: at its address, or through an ssh tunnel to a launcher's head."""

import logging
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from seedwise.errors import SeedwiseError, UsageError
from seedwise.orchestrator.execution.ray_session import NEEDS_TOKEN, environment
from seedwise.orchestrator.spec.portable import redact

TUNNEL_SECONDS = 180


class UnreachableError(SeedwiseError):
    """A cluster that does not answer."""


@contextmanager
def connected(cluster: str) -> Iterator[Any]:
    """Gives Ray's JobSubmissionClient. Errors of the connection in the block are explained too."""
    is_address = cluster.startswith(("http://", "https://"))
    if not is_address and not Path(cluster).is_file():
        raise UsageError(
            f"there is no file {redact(cluster)}. Name a launcher file, as for `ray up`, or the "
            "address of the Jobs API, such as http://127.0.0.1:8265."
        )
    with ExitStack() as stack:
        address = cluster if is_address else stack.enter_context(_tunnel(Path(cluster)))
        from ray.exceptions import AuthenticationError
        from ray.job_submission import JobSubmissionClient

        for name in ("ray", "ray.dashboard.modules.dashboard_sdk"):
            logging.getLogger(name).setLevel(logging.ERROR)
        try:
            # Ray would prefer RAY_ADDRESS to the address that it is given.
            with environment({"RAY_API_SERVER_ADDRESS": address}):
                client = JobSubmissionClient(address)
            yield client
        except AuthenticationError:
            raise UsageError(f"the cluster {redact(cluster)} {NEEDS_TOKEN}") from None
        except BrokenPipeError:  # of our own output
            raise
        except (OSError, RuntimeError) as error:
            reason = str(error).strip().rpartition("\n")[2][:300].rstrip(".")
            message = f"cannot reach the Jobs API of {cluster}: {reason}. Is the cluster up?"
            raise UnreachableError(redact(message)) from None


@contextmanager
def _tunnel(launcher: Path) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    stated = re.search(rb"--dashboard-port[= ](\d+)", launcher.read_bytes())
    ports = ["--port", str(port), "--remote-port", stated[1].decode() if stated else "8265"]
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "ray.scripts.scripts", "dashboard", launcher, *ports],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,  # so that its ssh can be ended with it
        )
        try:
            deadline = time.monotonic() + TUNNEL_SECONDS
            while not _is_open(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    output.seek(0)
                    said = output.read().decode(errors="replace").strip().splitlines()[-4:]
                    message = f"cannot reach the head of {launcher}. Start it with `ray up`."
                    raise UnreachableError("\n".join([f"{message} Ray says:", *said]))
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}"
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)
            process.wait()


def _is_open(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
