"""What seedwise itself costs: per extra run, beside a bare Optuna + MLflow loop, and at start-up.

Every run imports torch, trains nothing, and reports three metrics for each of 20 epochs, all of
which reach MLflow before the clock stops. Each tool runs a short and a long sweep; the difference
in time over the difference in runs is the cost of an extra run.

    python benchmarks/overhead.py [--forms generator,class] [--peer-script FILE]
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

EPOCHS = 20
SEEDWISE = [sys.executable, "-m", "seedwise"]
TRAIN = """
import json, sys

def metrics(x, epoch):
    loss = (x - 0.3) ** 2 + 1 / epoch
    return {"loss": loss, "train_loss": loss / 2, "accuracy": 1 / (1 + loss)}

def function(params, seed):
    import torch
    return metrics(params["x"], 20)

def generator(params, seed):
    import torch
    for epoch in range(1, 21):
        yield metrics(params["x"], epoch)

class Class:
    def __init__(self, params, seed):
        import torch
        self.x, self.epoch = params["x"], 0
    def step(self):
        self.epoch += 1
        return metrics(self.x, self.epoch)
    def state_dict(self):
        return {"epoch": self.epoch}
    def load_state_dict(self, state):
        self.epoch = state["epoch"]

if __name__ == "__main__":  # a command's own imports are its own cost, so it has none
    for epoch in range(1, 21):
        print(json.dumps(metrics(float(sys.argv[1]), epoch)))
"""
FORMS = {
    "generator": {"trainable": "train.py:generator"},
    "function": {"trainable": "train.py:function"},
    "class": {"trainable": "train.py:Class"},
    "command": {"command": ["python", "train.py", "{x}"]},
}
PEER = """
import sys, mlflow, optuna
from train import generator

optuna.logging.set_verbosity(optuna.logging.WARNING)
mlflow.set_tracking_uri("sqlite:///peer-mlflow.db")
mlflow.set_experiment("peer")

def objective(trial):
    params = {"x": trial.suggest_float("x", 0, 1)}
    with mlflow.start_run():
        mlflow.log_params(params)
        for step, metrics in enumerate(generator(params, 0)):
            mlflow.log_metrics(metrics, step=step)
    return metrics["loss"]

optuna.create_study(storage="sqlite:///optuna.db").optimize(objective, n_trials=int(sys.argv[-1]))
"""


def timed(command: list[str], folder: Path) -> float:
    private = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_TRACKING_URI": ""}
    began = time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=os.environ | private, capture_output=True)
    if done.returncode or b"is behind" in done.stderr:
        raise SystemExit(done.stderr.decode())
    return time.perf_counter() - began


def project(root: str) -> Path:
    folder = Path(tempfile.mkdtemp(dir=root))
    (folder / "train.py").write_text(TRAIN)
    (folder / "peer.py").write_text(PEER)
    return folder


def sweep(folder: Path, form: str, runs: int, early_stop: bool) -> float:
    spec = FORMS[form] | {"metric": "loss", "goal": "minimize", "steps": EPOCHS}
    spec |= {"params": {"x": {"uniform": [0, 1]}}, "budget": {"runs": runs}}
    (folder / "sweep.yaml").write_text(json.dumps(spec | {"early_stop": early_stop}))
    return timed([*SEEDWISE, "run", "sweep.yaml"], folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, nargs=2, default=[20, 320], help="short and long")
    parser.add_argument("--forms", default=",".join(FORMS))
    parser.add_argument("--early-stop", action="store_true", help="more, shorter runs per budget")
    parser.add_argument("--peer-script", type=Path, help="called as: FILE optuna --runs N")
    args = parser.parse_args()
    script = str(args.peer_script.resolve()) if args.peer_script else "peer.py"
    short, long = args.runs
    with tempfile.TemporaryDirectory() as root:
        peer = [sys.executable, script, "optuna", "--runs"]
        times = [timed([*peer, str(runs)], project(root)) for runs in args.runs]
        peer_cost = (times[1] - times[0]) / (long - short)
        print(f"{'Optuna + MLflow':16} {peer_cost:.4f} s a run, {times[0]:.1f} s for {short}")
        for form in args.forms.split(","):
            times = [sweep(folder := project(root), form, n, args.early_stop) for n in args.runs]
            cost = (times[1] - times[0]) / (long - short)
            ratio = f"{cost / peer_cost:.2f} of the peer"
            print(f"{form:16} {cost:.4f} s a run, {times[0]:.1f} s for {short}; {ratio}")
        for command in (["--help"], ["check", "sweep.yaml"], ["results", "sweep.yaml"]):
            seconds = statistics.median(timed([*SEEDWISE, *command], folder) for _ in range(5))
            print(f"seedwise {command[0]:7} {seconds:.2f} s")


if __name__ == "__main__":
    main()
