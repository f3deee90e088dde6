"""Checks that a `visual7w` worker's private memory does not grow with the number of images.

    python -m benchmarks.feature_memory DATA/visual7w [--times 10] [--width 64]

Trains one epoch and tests, in a fresh process, on the data set and on one with `times` copies of
every image and question. The features are random, in VGG-16's shapes, and need 0.4 MB of scratch
space per image. Private memory is the peak of Linux's RssAnon, which leaves out mapped files.
"""

import argparse
import json
import multiprocessing
import os
import re
import sys
import tempfile
from pathlib import Path

import numpy as np

from seedwise.trainables.visual7w.data import load
from seedwise.trainables.visual7w.params import QUESTION_FILE, Visual7WParams

MOST_GROWTH = 1.1


def enlarge(pictures, times, folder):
    copies = [p | {"filename": f"{n}-{p['filename']}"} for n in range(times) for p in pictures]
    (folder / QUESTION_FILE).write_text(json.dumps({"images": copies}))
    random = np.random.default_rng(0)
    shapes = {"fc7": (4096,), "maps": (196, 512)}
    arrays = {
        name: np.broadcast_to(random.random(shape).astype(np.float16), (len(copies), *shape))
        for name, shape in shapes.items()
    }
    np.savez(folder / "features.npz", ids=[Path(p["filename"]).stem for p in copies], **arrays)


def work(params):
    import torch

    from seedwise.trainables.visual7w.trainer import Visual7W

    torch.set_num_threads(1)
    run = Visual7W(params, seed=0)
    run.step()
    run.test()


def peak_megabytes(params):
    worker, peak = multiprocessing.get_context("spawn").Process(target=work, args=[params]), 0
    worker.start()
    while worker.is_alive():
        found = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{worker.pid}/status").read_text())
        peak = max(peak, int(found[1]) if found else 0)
        worker.join(0.02)
    if worker.exitcode:
        sys.exit("the worker failed")
    return peak / 1024


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--times", type=int, default=10)
    parser.add_argument("--width", type=int, default=64)
    args = parser.parse_args()
    pictures, peaks = json.loads((args.data / QUESTION_FILE).read_text())["images"], []
    for times in (1, args.times):
        with tempfile.TemporaryDirectory() as name:
            folder, os.environ["SEEDWISE_CACHE"] = Path(name), name
            enlarge(pictures, times, folder)
            params = {"data": folder, "features": folder / "features.npz", "width": args.width}
            params["min_count"] = 6 * times  # the same vocabulary at both sizes
            size = load(Visual7WParams(**params)).features.maps.nbytes / 2**20
            peaks.append(peak_megabytes(params))
        images = times * len(pictures)
        print(
            f"{images:6} images  {size:5.0f} MiB of maps  {peaks[-1]:4.0f} MiB private", flush=True
        )
    sys.exit(0 if peaks[1] / peaks[0] <= MOST_GROWTH else "private memory grew with the data")


if __name__ == "__main__":
    main()
