"""Runs that share a device, each in its own process, as `resources: {gpus: 0.25}` has them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

RUN = """
import json, sys, torch
from seedwise.trainables.daquar.seq2seq import Seq2Seq

torch.set_num_threads(1)
run = Seq2Seq({"data": "shapes", "backbone": "pixels", "width": 32, "lr": 0.005}, int(sys.argv[1]))
if sys.argv[2] == "diverged":
    run.weights[0].data.fill_(torch.nan)
print(run.device.type, flush=True)
input()
print(json.dumps([run.step() for _ in range(3)]))
"""


def together(device, *runs):
    hidden = {"CUDA_VISIBLE_DEVICES": ""} if device == "cpu" else {}
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    children = [
        subprocess.Popen(
            [sys.executable, "-c", RUN, *run], text=True, env=os.environ | hidden, **pipes
        )
        for run in runs
    ]
    assert {child.stdout.readline() for child in children} == {f"{device}\n"}
    for child in children:
        print(file=child.stdin, flush=True)
    return [child.communicate() for child in children]


def test_a_run_does_not_depend_on_its_neighbours_even_if_one_diverges(device):
    [(alone, _)] = together(device, ("1", "sound"))
    same, other, diverged = together(device, ("1", "sound"), ("2", "sound"), ("3", "diverged"))
    assert json.loads(same[0]) == json.loads(alone) != json.loads(other[0])
    assert "the loss is nan in epoch 1" in diverged[1]


def test_the_packing_benchmark_measures_both_sides(device, real_data):
    flags = [f"--device={device}", "--processes=1", "--seconds=0", "--width=8"]
    done = subprocess.run(
        [sys.executable, "-m", "benchmarks.gpu", real_data / "daquar", *flags],
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )
    rates, ratios = (line.split() for line in done.stdout.splitlines())
    assert float(ratios[3].removesuffix("x")) == pytest.approx(
        float(rates[6]) / float(rates[4]), abs=0.06
    )
