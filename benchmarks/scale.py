"""How the driver holds up: busy workers, long sweeps, long journals and many workers.

python -m benchmarks.scale [busy] [long] [workers] [s3]
"""

import argparse
import heapq
import itertools
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from subprocess import PIPE
from unittest import mock

import psutil

from benchmarks.overhead import EPOCHS, FORMS, SEEDWISE, project, timed
from seedwise.orchestrator.execution.job import Feed, Job, Update
from seedwise.orchestrator.records import Trained
from seedwise.orchestrator.spec.load import load
from seedwise.orchestrator.store.journal import Reader
from seedwise.orchestrator.sweep.run import Options, run_sweep
from seedwise.orchestrator.sweep.setup import Setup
from seedwise.orchestrator.views.progress import Progress

SLEEPER = """
import time

def train(params, seed):
    with open("busy.log", "a") as file:
        began = time.time()
        for epoch in range(1, 21):
            time.sleep(0.25)
            if epoch == 20:
                print(began, time.time(), file=file, flush=True)
            yield {"loss": (params["x"] - 0.3) ** 2 + 1 / epoch}
"""
PROBE = """
def train(params, seed):
    open("training", "w").close()
    return 1
"""
S3 = """
import json, sys
from tests.servers import S3Server

server = S3Server()
print(json.dumps([server.environment, server.new_bucket()]), flush=True)
sys.stdin.read()
"""


def write_spec(folder: Path, runs: int, **keys: object) -> Path:
    spec = FORMS["generator"] | {"metric": "loss", "goal": "minimize", "steps": EPOCHS}
    spec |= {"params": {"x": {"uniform": [0, 1]}}, "budget": {"runs": runs}, "early_stop": False}
    (folder / "sweep.yaml").write_text(json.dumps(spec | keys))
    return folder / "sweep.yaml"


def busy(root: str) -> None:
    """From the first run's start to the last one's end, across two variants and both phases."""
    folder = project(root)
    (folder / "sleeper.py").write_text(SLEEPER)
    variants = {"a": {"a": 1}, "b": {"b": 1}}
    write_spec(folder, 7, trainable="sleeper.py:train", variants=variants)
    timed([*SEEDWISE, "run", "sweep.yaml"], folder)
    lines = (folder / "busy.log").read_text().splitlines()
    spans = [tuple(map(float, line.split())) for line in lines]
    window = max(end for _, end in spans) - min(began for began, _ in spans)
    workers = len(os.sched_getaffinity(0))
    share = sum(end - began for began, end in spans) / (workers * window)
    print(f"{len(spans)} runs of 5 s on {workers} workers: {share:.1%} busy")


def long(root: str) -> None:
    costs = []
    for runs in (1000, 10_000):
        write_spec(folder := project(root), runs)
        began, peak = time.perf_counter(), 0
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        driver = psutil.Popen([*SEEDWISE, "run", "sweep.yaml"], cwd=folder, **quiet)
        while driver.poll() is None:
            peak = max(peak, driver.memory_info().rss)
            time.sleep(0.5)
        assert driver.returncode == 0
        ended, whole = time.time(), time.perf_counter() - began
        records = Reader(load(folder / "sweep.yaml").store).read()
        trained = [record for record in records if isinstance(record, Trained)]
        assert len(trained) >= runs
        # From the first result to the exit, so that start-up does not flatter the long sweep.
        costs.append((ended - trained[0].time) / len(trained))
        memory = f"driver {peak / 1e6:.0f} MB"
        print(f"{len(trained):,} runs: {costs[-1]:.4f} s a run, {whole:.0f} s in all, {memory}")
    print(f"cost per run at 10,000 over that at 1,000: {costs[1] / costs[0]:.2f}")


class SimulatedCluster:
    """Workers that take a minute a run, and wait for as long as the real driver takes."""

    def __init__(self, workers: int, runs: int) -> None:
        self._workers, self._runs = workers, runs
        self.now = self.driver_seconds = self.busy_share = 0.0

    def nodes(self) -> None:
        return None

    def run(self, feed: Feed) -> None:
        """Ends as Ctrl-C would, once the runs are in."""
        rng, order = random.Random(0), itertools.count()
        flights: list[tuple[float, int, Job]] = []
        # Workers join over the first minute, so their runs end at all times.
        free = [60 * worker / self._workers for worker in range(self._workers)]
        waited = 0.0
        for _ in range(self._runs):
            while free:
                self.now = max(self.now, free[0])
                with self._driving():
                    job = feed.next_job()
                if job is None:
                    break
                waited += self.now - free.pop(0)
                heapq.heappush(flights, (self.now + 60, next(order), job))
            end, _, job = heapq.heappop(flights)
            self.now, update = max(self.now, end), self._result(job, rng)
            with self._driving():
                feed.report(job, update)
            free.append(end)
        waited += sum(max(self.now - since, 0) for since in free)
        self.busy_share = 1 - waited / (self._workers * (self.now - 30))
        raise KeyboardInterrupt

    @contextmanager
    def _driving(self) -> Iterator[None]:
        began = time.perf_counter()
        yield
        self.now += (seconds := time.perf_counter() - began)
        self.driver_seconds += seconds

    def _result(self, job: Job, rng: random.Random) -> Update:
        losses = [(job.params["x"] - 0.3) ** 2 + 1 / e + rng.gauss(0, 0.01) for e in range(1, 21)]
        steps = tuple({"loss": v, "train_loss": v / 2, "accuracy": 1 / (1 + v)} for v in losses)
        record = Trained(config=job.config, seed=job.seed, start=0, steps=steps, seconds=60)
        return Update(step=EPOCHS, record=record)


def simulate(spec: Path, cluster: SimulatedCluster) -> None:
    sweep, progress = load(spec), Progress(quiet=True)
    setup = Setup(sweep, progress, debug=True)
    setup.engine = cluster
    with mock.patch("seedwise.orchestrator.sweep.run.following"), suppress(KeyboardInterrupt):
        run_sweep(sweep, setup, Options(), progress)


def workers(root: str, store: str = "seedwise-runs") -> None:
    """10,000 runs on 1,000 workers, and then the time that `run` takes to train on from there."""
    folder = project(root)
    (folder / "probe.py").write_text(PROBE)
    spec = write_spec(folder, 20_000, trainable="probe.py:train", store=store)
    simulate(spec, cluster := SimulatedCluster(1000, 10_000))
    cost = f"{cluster.driver_seconds / 10:.1f} ms of the driver a run"
    print(f"{store}: 1,000 simulated workers {cluster.busy_share:.1%} busy, {cost}")
    began = time.time()
    driver = subprocess.Popen([*SEEDWISE, "run", spec], stderr=subprocess.DEVNULL)
    while not (folder / "training").exists():
        assert driver.poll() is None
        time.sleep(0.02)
    print(f"{store}: resumed and training again after {time.time() - began:.1f} s")
    driver.terminate()
    driver.wait()


def s3(root: str) -> None:
    with subprocess.Popen([sys.executable, "-c", S3], stdin=PIPE, stdout=PIPE) as server:
        assert server.stdout is not None
        environment, bucket = json.loads(server.stdout.readline())
        with mock.patch.dict(os.environ, environment):
            workers(root, bucket)


def main() -> None:
    parts = {part.__name__: part for part in (busy, long, workers, s3)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=parts, help=", ".join(parts))
    with tempfile.TemporaryDirectory() as root:
        for name in parser.parse_args().parts:
            parts[name](root)


if __name__ == "__main__":
    main()
