"""Times each built-in against the same model in plain torch, on one core, in float32.

    python -m benchmarks.training DATA [MODEL ...] [--width 512] [--batches N] [--features FILE]

DATA holds the folders daquar/ and visual7w/. Both sides start from the same weights and train on
the same batches, in turns of ten so that a busy spell hits both. Warming up counts. The exit
status is 1 if a model misses its target, which holds at width 512.
"""

import argparse
import os
import sys
import time
from itertools import islice
from pathlib import Path
from pkgutil import resolve_name

import torch

from benchmarks.plain import daquar, visual7w
from seedwise.trainables.catalog import builtins

# For each built-in: its plain peer, data set, loss, and the least speed-up that passes.
MODELS = {
    "daquar_seq2seq": (daquar.Seq2Seq, "daquar", "fml_overlap", 2.5),
    "late_fusion": (daquar.LateFusion, "daquar", "ce", 1.0),
    "fuml": (daquar.Fuml, "daquar", "fuml", 1.0),
    "visual7w": (visual7w.Visual7W, "visual7w", "fume_overlap", 2.5),
}


def twins(name, params, seed=0):
    """A built-in, and its plain peer with the same weights."""
    built_in = resolve_name(builtins()[name].target)(params, seed)
    plain = MODELS[name][0](built_in)
    plain.load_state_dict(plain.in_own_layout(built_in.model.state_dict()))
    return built_in, plain


def seconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def measure(name, params, most_batches):
    """The seconds of the plain peer and of the built-in, for training and for evaluation."""
    built_in, plain = twins(name, params)
    with built_in.seeded():
        batches = built_in.batches()[:most_batches]
    optimizer, theirs, ours, waiting = plain.adam(), 0.0, 0.0, iter(batches)
    while turn := list(islice(waiting, 10)):
        theirs += seconds(plain.train_on, turn, optimizer)
        ours += seconds(list, map(built_in.update, turn))
    return {
        f"{len(batches)} batches": (theirs, ours),
        "validation": (seconds(plain.accuracy, "val"), seconds(built_in.scores, "val")),
    }


def show(name, times):
    for part, (theirs, ours) in times.items():
        print(f"{name:15}{part:13}plain {theirs:6.2f} s   built-in {ours:6.2f} s", end="")
        print(f"   {theirs / ours:.2f}x", flush=True)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("models", nargs="*", default=list(MODELS), metavar="MODEL")
    parser.add_argument("--width", type=int, default=512)
    parser.add_argument("--batches", type=int, help="default: a whole epoch")
    parser.add_argument("--features", type=Path, help="a ready file for DAQUAR")
    args = parser.parse_args()
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    torch.set_num_threads(1)
    missed = []
    for name in args.models:
        _, dataset, loss, target = MODELS[name]
        params = {"data": args.data / dataset, "width": args.width, "loss": loss}
        params["features"] = args.features if dataset == "daquar" else None
        times = measure(name, params, args.batches)
        show(name, times)
        theirs, ours = next(iter(times.values()))
        if args.width == 512 and theirs / ours < target:
            missed.append(f"{name} misses its target of {target}x")
    sys.exit("\n".join(missed) or 0)


if __name__ == "__main__":
    main()
