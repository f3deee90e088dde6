"""Times what is built on other people's networks against their stock use, on one core, in float32.

    python -m benchmarks.encoders lol [--width 768] [--batches 3]      # also lol_parser
    python -m benchmarks.encoders features FOLDER [--images 96]

The LOL models get a random encoder and generated scenes, and their peer is the same network with
torch's own linear layers and AdamW. The peer for features is a torchvision loop over the folder's
JPEG files in batches of 32. Neither side's loading of weights is timed.
"""

import argparse
import os
from itertools import islice
from pathlib import Path
from pkgutil import resolve_name

import torch
from PIL import Image
from torchvision import transforms

from benchmarks.training import seconds, show
from seedwise.trainables.catalog import builtins
from seedwise.trainables.features.arrays import BATCH_SIZE
from seedwise.trainables.features.pretrained import Pretrained
from seedwise.trainables.layers.linear import Linear


def twins(name, params):
    """A LOL built-in, and the same with stock layers and a stock optimiser."""
    params = {"data": "shapes", "encoder": "random", "dropout": 0} | params
    built_in, plain = (resolve_name(builtins()[name].target)(params, 0) for _ in range(2))
    for layer in plain.model.modules():
        if isinstance(layer, Linear):
            layer.__class__ = torch.nn.Linear
    plain.optimizer = torch.optim.AdamW(plain.weights, plain.lr, eps=1e-6)
    return built_in, plain


def training(name, width, most_batches):
    built_in, plain = twins(name, {"width": width})
    batches = [built_in.rows[at : at + 32] for at in range(0, 32 * most_batches, 32)]
    times = [[seconds(side.update, batch) for side in (plain, built_in)] for batch in batches]
    return {f"{len(batches)} batches": tuple(map(sum, zip(*times, strict=True)))}


def features(folder, count):
    paths, ours = list(islice(sorted(folder.glob("*.jpg")), count)), Pretrained("vgg16")
    model = Pretrained("vgg16").model.to(memory_format=torch.contiguous_format)
    steps = [transforms.Resize((224, 224)), transforms.ToTensor()]
    read = transforms.Compose(
        [*steps, transforms.Normalize(*map(ours.config.get, ("mean", "std")))]
    )

    @torch.no_grad()
    def plain(some):
        batch = torch.stack([read(Image.open(path).convert("RGB")) for path in some])
        return model.forward_head(model.features(batch), pre_logits=True)

    def total(work, size):
        return sum(seconds(work, paths[at : at + size]) for at in range(0, len(paths), size))

    return {f"{len(paths)} images": (total(plain, 32), total(ours, BATCH_SIZE))}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("name", choices=["lol", "lol_parser", "features"])
    parser.add_argument("folder", type=Path, nargs="?", default=Path())
    parser.add_argument("--width", type=int, default=768)
    parser.add_argument("--batches", type=int, default=3)
    parser.add_argument("--images", type=int, default=96)
    args = parser.parse_args()
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    torch.set_num_threads(1)
    if args.name == "features":
        show(args.name, features(args.folder, args.images))
    else:
        show(args.name, training(args.name, args.width, args.batches))


if __name__ == "__main__":
    main()
