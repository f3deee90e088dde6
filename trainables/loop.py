"""The training loop of every built-in. A subclass says what a batch, its loss and a score are.

All randomness of an epoch follows from the seed and the epoch's number, so a checkpoint needs no
generator state, and a run does not depend on what else its process has done.
"""

import hashlib
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Generic, Literal, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from seedwise.trainables.memory import keep_freed_memory

Model = TypeVar("Model", bound=nn.Module)
Part = Literal["val", "test"]


class Trainer(ABC, Generic[Model]):
    """Adam on clipped gradients, one epoch a step, on CUDA if the process sees a GPU."""

    max_gradient_norm = 1.0

    def __init__(
        self, build: Callable[[], Model], seed: int, lr: float, weight_decay: float = 0.0
    ) -> None:
        keep_freed_memory()
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.seed, self.epoch = seed, 0
        with self.seeded():
            self.model = build().to(self.device)
        self.weights = [weight for weight in self.model.parameters() if weight.requires_grad]
        self.optimizer = self.make_optimizer(lr, weight_decay)

    @abstractmethod
    def batches(self) -> Iterable[Any]:
        """One epoch's batches. Torch's global generator is seeded for the epoch."""

    @abstractmethod
    def loss(self, batch: Any) -> Tensor: ...

    @abstractmethod
    def evaluate(self, part: Part) -> dict[str, float]:
        """The scores on one part of the data. The loop puts `val_` or `test_` before each name."""

    def make_optimizer(self, lr: float, weight_decay: float) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.weights, lr, weight_decay=weight_decay, fused=True)

    def step(self) -> dict[str, float]:
        return {"train_loss": self.train_epoch(), **self.scores("val")}

    def test(self) -> dict[str, float]:
        return self.scores("test")

    def train_epoch(self) -> float:
        self.epoch += 1
        self.model.train()
        with self.seeded():
            loss = torch.stack([self.update(batch) for batch in self.batches()]).mean().item()
        # A diverged model still has a finite accuracy, which must not pass for a result.
        if not math.isfinite(loss):
            raise FloatingPointError(f"the loss is {loss} in epoch {self.epoch}. Try a lower lr.")
        return loss

    def update(self, batch: Any) -> Tensor:
        self.optimizer.zero_grad()
        loss = self.loss(batch)
        loss.backward()
        norm = nn.utils.get_total_norm([w.grad for w in self.weights if w.grad is not None])
        # Looking at the norm saves a CPU a pass over the gradients, but would make a GPU wait.
        if norm.is_cuda or norm > self.max_gradient_norm:
            nn.utils.clip_grads_with_norm_(self.weights, self.max_gradient_norm, norm)
        self.optimizer.step()
        return loss.detach()

    def scores(self, part: Part) -> dict[str, float]:
        with self.evaluating():
            return {f"{part}_{name}": float(value) for name, value in self.evaluate(part).items()}

    def state_dict(self) -> dict[str, Any]:
        state = {"model": self.model.state_dict(), "optimizer": self.optimizer.state_dict()}
        return {"seed": self.seed, "epoch": self.epoch, **on_cpu(state)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.seed, self.epoch = state["seed"], state["epoch"]
        self.model.load_state_dict(state["model"])
        self.optimizer.load_state_dict(state["optimizer"])

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    def evaluating(self) -> torch.no_grad:
        self.model.eval()
        return torch.no_grad()

    @contextmanager
    def seeded(self) -> Iterator[None]:
        digest = hashlib.sha256(f"{self.seed} {self.epoch}".encode()).digest()
        with torch.random.fork_rng(devices=range(torch.cuda.device_count())):
            torch.manual_seed(int.from_bytes(digest[:8]))
            yield


def in_order(count: int, size: int) -> list[np.ndarray]:
    """The row numbers below `count`, in batches of `size`."""
    return np.split(np.arange(count), range(size, count, size))


def shuffled(count: int, size: int) -> list[np.ndarray]:
    order = torch.randperm(count).numpy()
    return [order[rows] for rows in in_order(count, size)]


def on_cpu(state: Any) -> Any:
    """Moves nested tensors, so that a checkpoint loads on a machine without a GPU."""
    if isinstance(state, dict):
        return {key: on_cpu(value) for key, value in state.items()}
    return state.cpu() if isinstance(state, Tensor) else state
