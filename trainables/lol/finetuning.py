"""What the LOL model and the tagger add to the shared loop: BERT's schedule, and bfloat16."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from seedwise.trainables.layers.linear import use_onednn
from seedwise.trainables.lol.params import EncoderParams
from seedwise.trainables.loop import Model, Trainer, shuffled

if TYPE_CHECKING:
    from tokenizers import Encoding

EVALUATION_BATCH = 256


def schedule(update: int, updates: int) -> float:
    """The share of the peak learning rate: rising over the first tenth, then falling to 0."""
    warmup = math.ceil(updates / 10)
    return min((update + 1) / warmup, (updates - update) / max(updates - warmup, 1))


class FineTuner(Trainer[Model]):
    """AdamW over a fixed number of epochs. A batch is a list of `rows`."""

    max_gradient_norm = 5.0

    def __init__(
        self,
        build: Callable[[], Model],
        rows: Sequence[Any],
        params: EncoderParams,
        seed: int,
        lr: float,
        epochs: int,
    ) -> None:
        super().__init__(build, seed, lr, weight_decay=0.01)
        self.rows, self.batch_size, self.lr, self.epochs = rows, params.batch_size, lr, epochs
        on_gpu = self.device.type == "cuda" and torch.cuda.is_bf16_supported(False)
        self.mixed = on_gpu if params.mixed_precision is None else params.mixed_precision
        if not self.mixed:
            use_onednn(self.model)

    def make_optimizer(self, lr: float, weight_decay: float) -> torch.optim.Optimizer:
        return torch.optim.AdamW(self.weights, lr, eps=1e-6, weight_decay=weight_decay, fused=True)

    def step(self) -> dict[str, float]:
        if self.epoch >= self.epochs:  # the learning rate has reached 0
            raise StopIteration
        return super().step()

    def batches(self) -> Iterator[list[Any]]:
        batches = shuffled(len(self.rows), self.batch_size)
        for update, batch in enumerate(batches, start=(self.epoch - 1) * len(batches)):
            share = schedule(update, self.epochs * len(batches))
            self.optimizer.param_groups[0]["lr"] = self.lr * share
            yield [self.rows[number] for number in batch]

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.mixed)

    def tokens(self, encodings: Sequence["Encoding"]) -> tuple[Tensor, Tensor]:
        """Ids and mask. Padding is masked out, so it goes no further than the longest text."""
        ids = np.array([encoding.ids for encoding in encodings])
        mask = np.array([encoding.attention_mask for encoding in encodings])
        return self.tensor(ids), self.tensor(mask)
