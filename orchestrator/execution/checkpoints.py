"""A paused run as bytes in the store. Loading one executes code, so only training and `ask` do."""

import pickle
import secrets
import zlib
from dataclasses import dataclass
from typing import Any

import cloudpickle

from seedwise.orchestrator.execution.forms.base import Form
from seedwise.orchestrator.execution.seeding import generator_states, restore_generators
from seedwise.orchestrator.records import Checkpoint
from seedwise.orchestrator.store.base import CHECKPOINTS, Store


def snapshot(form: Form) -> bytes:
    return cloudpickle.dumps({"state": form.state(), "generators": generator_states()})


def restore(form: Form, saved: bytes) -> None:
    parts = pickle.loads(saved)
    form.load(parts["state"])
    restore_generators(parts["generators"])


@dataclass
class Paused:
    last: bytes  # a snapshot
    # Under `score: best`, in confirmation: the best step so far, and by which metric and goal.
    best: bytes | None = None
    best_value: float | None = None
    best_by: str | None = None

    def scored_state(self) -> Any:
        return pickle.loads(self.best or self.last)["state"]


def save(store: Store, run: str, step: int, paused: Paused) -> Checkpoint:
    data = pickle.dumps(vars(paused), protocol=5)
    # A worker that was given up for lost may still be writing, so no name is used twice.
    key = f"{CHECKPOINTS}{run}-step{step}-{secrets.token_hex(4)}.pkl"
    store.put(key, data)
    return Checkpoint(key=key, step=step, size=len(data), crc=zlib.crc32(data))


def load(store: Store, checkpoint: Checkpoint) -> Paused | None:
    """None if the checkpoint is missing or damaged."""
    data = store.get(checkpoint.key)
    if data is None or (len(data), zlib.crc32(data)) != (checkpoint.size, checkpoint.crc):
        return None
    return Paused(**pickle.loads(data))
