"""Runs per hour on one GPU: `daquar_seq2seq` and a plain script, alone and several at once.

    PYTHONPATH=src python -m benchmarks.gpu DATA/daquar [--processes 1 2 4 8 16]

It needs no Ray, Optuna or MLflow. A run is 20 epochs, each scored on the test questions. Epochs
are counted only while all processes train, so start-up is left out on both sides. The exit status
is 1 unless the built-in reaches 10 times the script alone and twice the script at its best.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import torch

from benchmarks.plain import script
from seedwise.trainables.daquar.seq2seq import Seq2Seq

ROOT = Path(__file__).parents[1]
EPOCHS, OVER_ALONE, OVER_BEST = 20, 10, 2
BUILT_IN = ["-c", "import benchmarks.gpu as b; b.train_built_in()"]


def train_built_in():
    """Takes the plain script's arguments, and prints a line per epoch as it does."""
    args = script.parser(__doc__).parse_args()
    torch.set_num_threads(1)
    run = Seq2Seq(script.built_in_params(args.data, args.width) | {"loss": args.loss}, args.seed)
    for _ in range(args.epochs):
        print(json.dumps(run.step()), flush=True)


def runs_per_hour(command, processes, seconds, environment):
    """Each process is timed from its first epoch's end after the last one has warmed up."""
    ends = [[] for _ in range(processes)]

    def follow(child, times):
        for _ in child.stdout:
            times.append(time.monotonic())

    def wait_until(is_done):
        while not is_done():
            if any(child.poll() is not None for child in children):
                sys.exit(f"one of {processes} processes ended early. Is the GPU out of memory?")
            time.sleep(0.1)

    options = {"stdout": subprocess.PIPE, "env": environment}
    children = [subprocess.Popen([*command, f"--seed={n}"], **options) for n in range(processes)]
    with ThreadPoolExecutor(processes) as readers:
        try:
            readers.map(follow, children, ends)
            wait_until(lambda: all(ends))
            began = max(times[0] for times in ends)
            wait_until(lambda: all(t[-1] > began + seconds and t[-2] >= began for t in ends))
            windows = [[end for end in times if end >= began] for times in ends]
        finally:
            for child in children:
                child.kill()
    for child in children:
        child.communicate()
    return sum((len(w) - 1) / (w[-1] - w[0]) for w in windows) * 3600 / EPOCHS


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("data", type=Path)
    add("--processes", type=int, nargs="+", default=[1, 2, 4, 8, 16])
    add("--seconds", type=float, default=10, help="of each measurement, at least")
    add("--width", type=int, default=512)
    add("--device", choices=["cuda", "cpu"], default="cuda", help="cpu tries the benchmark out")
    add("--peer-script", type=Path, default=ROOT / "benchmarks/plain/script.py")
    args = parser.parse_args()
    if args.device == "cuda" and not torch.cuda.is_available():
        parser.error("torch sees no GPU.")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT), str(ROOT / "src")])}
    if args.device == "cpu":
        environment["CUDA_VISIBLE_DEVICES"] = ""
    flags = [args.data, "--epochs=1000000", f"--width={args.width}", f"--device={args.device}"]
    plain, ours = {}, {}
    for count in sorted({1, *args.processes}):
        for rates, program in ((plain, [args.peer_script]), (ours, BUILT_IN)):
            command = [sys.executable, *program, *flags]
            rates[count] = runs_per_hour(command, count, args.seconds, environment)
        print(f"{count:3} at once: plain {plain[count]:7.1f}   built-in {ours[count]:7.1f} runs/h")
    best = max(ours, key=ours.get)
    over_alone, over_best = ours[best] / plain[1], ours[best] / max(plain.values())
    print(f"{best} at once: {over_alone:.1f}x the script alone, {over_best:.1f}x its best")
    sys.exit(over_alone < OVER_ALONE or over_best < OVER_BEST)


if __name__ == "__main__":
    main()
