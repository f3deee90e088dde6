"""A user's folder with a trainable and a spec in it, and ways to run it."""

import json
import os
import signal
import subprocess
import sys
import textwrap
import time
from collections import Counter
from contextlib import suppress

import psutil
import yaml

import seedwise
from seedwise.orchestrator.spec.load import load
from seedwise.orchestrator.store.journal import read_history

# Scores depend on the global generators, so equal scores show that those were seeded and restored.
TRAIN = """
import json, os, random, time
import numpy as np

def note(params, seed, step):
    with open("steps.log", "a") as file:
        print(json.dumps([params, seed, step], sort_keys=True), file=file)

def score(params, step):
    noise = random.gauss(0, 0.01) + np.random.normal(0, 0.01)
    return params.get("shift", 0) - (params.get("x", 0.3) - 0.3) ** 2 - 1 / step + noise

class Train:
    def __init__(self, params, seed):
        self.params, self.seed, self.done = params, seed, 0
    def step(self):
        time.sleep(self.params.get("pause", 0))
        self.done += 1
        note(self.params, self.seed, self.done)
        return {"score": score(self.params, self.done)}
    def state_dict(self):
        return {"done": self.done}
    def load_state_dict(self, state):
        self.done = state["done"]
    def test(self):
        return {"test_score": self.done + random.random() / 2}

def curve(params, seed):
    for step in range(1, params.get("length", 1000) + 1):
        note(params, seed, step)
        yield {"score": score(params, step), "step": step}

def once(params, seed):
    note(params, seed, 1)
    return score(params, 1)
"""
SPEC = {
    "name": "sweep",
    "trainable": "train.py:Train",
    "metric": "score",
    "goal": "maximize",
    "steps": 3,
    "seeds": 3,
    "variants": {"plain": {}, "tuned": {"shift": 1, "x": {"uniform": [0, 1]}}},
    "budget": {"runs": 3},
}


class Project:
    def __init__(self, folder):
        self.folder, self.path = folder, folder / "sweep.yaml"
        folder.mkdir(exist_ok=True)
        self.write("train.py", TRAIN)
        self.spec()

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(textwrap.dedent(text))

    def spec(self, **keys):
        spec = {key: value for key, value in (SPEC | keys).items() if value is not None}
        self.path.write_text(yaml.safe_dump(spec, sort_keys=False))
        return self

    def train(self, source, **keys):
        """Makes the function or class `train` in `source` the trainable."""
        self.write("own.py", source)
        return self.spec(**{"trainable": "own.py:train", "variants": None} | keys)

    def run(self, **options):
        return seedwise.run(self.path, **{"debug": True, "quiet": True} | options)

    @property
    def store(self):
        return load(self.path).store

    @property
    def history(self):
        return read_history(self.store)

    @property
    def journal(self):
        return self.folder / "seedwise-runs/sweep/journal.jsonl"

    def steps(self):
        """How often each (params, seed, step) was trained."""
        log = self.folder / "steps.log"
        return Counter(log.read_text().splitlines() if log.exists() else [])

    def start(self, *arguments, before=(), **options):
        return subprocess.Popen(
            [*before, sys.executable, "-P", "-m", "seedwise", *map(str, arguments)],
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            **options,
        )

    def command(self, *arguments, status=0, **options):
        return finish(self.start(*arguments, **options), status)

    def json(self, *arguments):
        return json.loads(self.command(*arguments, "--json").stdout)


def finish(process, status=0):
    try:
        out, err = process.communicate(timeout=400)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    assert process.returncode == status, out + err
    return subprocess.CompletedProcess(process.args, status, out, err)


def wait_for(condition, seconds=200):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return found


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def curves(history):
    return {name: (run.curve("score"), run.test) for name, run in history.runs.items()}


def undisturbed(history, name):
    """The curve of a run of `Train`, worked out without seedwise."""
    import random

    import numpy as np

    run, code = history.runs[name], {}
    exec(TRAIN, code)
    random.seed(run.seed)
    np.random.seed(run.seed)
    params = history.params[run.config]
    return [code["score"](params, step) for step in range(1, len(run.steps) + 1)]
