"""The writer process and `seedwise ui`, against a real MLflow server."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
import pytest
import requests
from mlflow import MlflowClient

from tests.tracking.shown import assert_mirrored


class Proxy(BaseHTTPRequestHandler):
    def relay(self):
        server = self.server
        server.requests += 1
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if server.is_down:
            return
        headers = {"Content-Type": "application/json"}
        reply = requests.request(
            self.command, server.target + self.path, data=body, headers=headers
        )
        if self.path in server.drop_once:
            server.drop_once.remove(self.path)
            return
        self.send_response(reply.status_code)
        self.end_headers()
        self.wfile.write(reply.content)

    do_GET = do_POST = relay

    def log_message(self, *_):
        pass


@pytest.fixture
def proxy(served):
    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as server:
        server.target, server.is_down, server.drop_once, server.requests = (
            served.address,
            False,
            [],
            0,
        )
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_the_ui_shows_the_sweep_on_loopback_only(served):
    assert_mirrored(MlflowClient(served.address), served.history)
    pids = {process.pid for process in served.family}
    listening = [c for c in psutil.net_connections() if c.pid in pids and c.status == "LISTEN"]
    assert {c.laddr.ip for c in listening} == {"127.0.0.1"}


def test_a_sweep_on_ray_outlasts_an_outage_and_dropped_replies_double_nothing(
    served, proxy, project
):
    project.spec(name="outage", mlflow=f"http://me:hunter22@127.0.0.1:{proxy.server_port}")
    proxy.is_down = True
    done = project.command("run", "sweep.yaml")
    assert proxy.requests and "tuned is better than plain" in done.stdout
    assert "is behind" in done.stderr and "hunter22" not in done.stderr

    proxy.is_down = False
    proxy.drop_once = [f"/api/2.0/mlflow/runs/{call}" for call in ("create", "log-batch")]
    assert "is behind" not in project.command("run", "sweep.yaml", "--set", "seeds=4").stderr
    assert not proxy.drop_once
    assert_mirrored(MlflowClient(served.address), project.history)
