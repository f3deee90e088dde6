"""Real servers for tests. Import a fixture to use it: `from tests.servers import s3  # noqa`."""

import logging
import os
import secrets
import threading
from contextlib import contextmanager
from functools import cache

import pytest


class S3Server:
    """moto on loopback, in this process, with faults to order.

    `fault` is called with each request's WSGI environ, and returns what is to go wrong: "error"
    (503), "lost reply" (carried out, then 500), "unconditional" (conditions ignored) or None.
    """

    def __init__(self, host="127.0.0.1", port=0):
        from moto.server import DomainDispatcherApplication, create_backend_app
        from werkzeug.serving import make_server

        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        self.fault = None
        self.requests = 0
        self._moto = DomainDispatcherApplication(create_backend_app)
        self._turn = threading.Lock()  # moto's conditional writes are not atomic
        server = make_server(host, port, self._serve, threaded=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.environment = {
            "AWS_ENDPOINT_URL": f"http://{host}:{server.port}",
            "AWS_ACCESS_KEY_ID": "test-key-id",
            "AWS_SECRET_ACCESS_KEY": "test-secret-5f2c9a",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def new_bucket(self):
        """An empty bucket, as s3://name."""
        import requests

        name = f"bucket-{secrets.token_hex(4)}"
        signed = {"Authorization": "AWS4-HMAC-SHA256 Credential=test/0/us-east-1/s3/aws4_request"}
        url = f"{self.environment['AWS_ENDPOINT_URL']}/{name}"
        requests.put(url, headers=signed, timeout=60).raise_for_status()
        return f"s3://{name}"

    @contextmanager
    def failing(self, fault=lambda request: "error"):
        self.fault = fault
        try:
            yield
        finally:
            self.fault = None

    def _serve(self, environ, start_response):
        self.requests += 1
        fault = (choose := self.fault) and choose(environ)
        if fault == "unconditional":
            environ.pop("HTTP_IF_MATCH", None)
            environ.pop("HTTP_IF_NONE_MATCH", None)
        with self._turn:
            if fault not in ("error", "lost reply"):
                return self._moto(environ, start_response)
            if fault == "lost reply":
                self._moto(environ, lambda *_: None)
        status = "503 Service Unavailable" if fault == "error" else "500 Internal Server Error"
        start_response(status, [("Content-Length", "0")])
        return []


@cache
def _shared_server():
    return S3Server()


@pytest.fixture
def s3(monkeypatch):
    """The S3 server, with this process and its children pointed at it."""
    server = _shared_server()
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in server.environment.items():
        monkeypatch.setenv(name, value)
    yield server
    server.fault = None
