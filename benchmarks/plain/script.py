"""The DAQUAR sequence model in plain torch, as a script. It prints one JSON line per epoch.

It trains on the official split and scores the test questions. DATA also holds vgg16_fc7.npz.
"""

import argparse
import json
from pathlib import Path
from types import SimpleNamespace

import torch

from benchmarks.plain.daquar import Seq2Seq
from seedwise.trainables.daquar.data import load
from seedwise.trainables.daquar.params import AnswerParams
from seedwise.trainables.vocabulary import BOS, EOS, pad


def parser(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path)
    parser.add_argument("--loss", default="fml_overlap")
    parser.add_argument("--epochs", type=int, default=20)
    parser.add_argument("--width", type=int, default=512)
    parser.add_argument("--seed", type=int, default=42)
    parser.add_argument("--device", default="cpu")
    return parser


def built_in_params(data, width):
    """What makes the built-in do this script's work."""
    data = data.resolve()
    features = data / "vgg16_fc7.npz"
    return {"data": str(data), "features": str(features), "validation": "test", "width": width}


def main():
    args = parser(__doc__).parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(args.seed)
    params = AnswerParams(**built_in_params(args.data, args.width), loss=args.loss)
    text, vectors = load(params)
    answers = [text.vocabulary.encode(answer) for answer in text.parts["train"].answers]
    data = SimpleNamespace(
        params=params,
        parts=text.parts,
        vocabulary=text.vocabulary,
        vectors=vectors,
        prompts=pad([[BOS, *answer] for answer in answers]),
        targets=pad([[*answer, EOS] for answer in answers]),
    )
    model = Seq2Seq(data).to(args.device)
    optimizer = model.adam()
    for epoch in range(1, args.epochs + 1):
        batches = torch.randperm(len(answers)).split(params.batch_size)
        model.train_on([batch.numpy() for batch in batches], optimizer)
        print(json.dumps({"epoch": epoch, "accuracy": model.accuracy("test")}), flush=True)


if __name__ == "__main__":
    main()
