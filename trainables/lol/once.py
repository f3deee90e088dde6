"""Training that several runs need, done once and kept in the cache.

Runs that share a cache wait for the one that trains. If that one is killed, the next goes on
from its last epoch. Training depends only on parameters and seed, so who does it is immaterial.
"""

import hashlib
import math
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock

from seedwise.trainables.cache import cache_folder
from seedwise.trainables.files import stamp
from seedwise.trainables.lol.params import LolParams, ParserParams
from seedwise.trainables.loop import Trainer


def best_weights(
    kind: Callable[[dict[str, Any], int], Trainer[Any]],
    params: LolParams | ParserParams,
    seed: int,
    epochs: int,
    metric: str,
) -> dict[str, Any]:
    """The model's weights after the best of its first `epochs` by `metric`."""
    folder = cache_folder("trained") / _key(params, seed, epochs)
    folder.mkdir(exist_ok=True)
    finished, unfinished = folder / "weights.pt", folder / "progress.pt"
    with FileLock(folder / "lock"):
        if not finished.exists():
            _save(_train(kind(dict(params), seed), epochs, metric, unfinished), finished)
            unfinished.unlink(missing_ok=True)
    return torch.load(finished, map_location="cpu")


def _train(trainer: Trainer[Any], epochs: int, metric: str, progress: Path) -> dict[str, Any]:
    best_score, best = -math.inf, {}
    if progress.exists():
        state, best_score, best = torch.load(progress)
        trainer.load_state_dict(state)
    while trainer.epoch < epochs:
        score = trainer.step()[metric]
        state = trainer.state_dict()
        if score > best_score:
            best_score, best = score, {name: w.clone() for name, w in state["model"].items()}
        if trainer.epoch < epochs:
            _save((state, best_score, best), progress)
    return best


def _save(content: Any, path: Path) -> None:
    partial = path.with_suffix(".part")
    torch.save(content, partial)
    partial.replace(path)


def _key(params: LolParams | ParserParams, seed: int, epochs: int) -> str:
    """Covers all that decides the weights: parameters, data, code, libraries and device."""
    code = Path(__file__).parents[1].rglob("*.py")
    data = (file for path in params.inputs() for file in (path, *path.glob("*")))
    parts = (
        params.model_dump_json(),
        seed,
        epochs,
        stamp(sorted([*code, *data])),
        [version(name) for name in ("torch", "transformers")],
        torch.cuda.is_available(),
    )
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]
