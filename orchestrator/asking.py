"""Brings a built-in's confirmed winner back to life."""

import contextlib
from pkgutil import resolve_name
from typing import Any

from seedwise.errors import UsageError
from seedwise.orchestrator.history import History
from seedwise.orchestrator.provenance.data import Data
from seedwise.orchestrator.results import results_of
from seedwise.orchestrator.spec.builtins import builtin_of
from seedwise.orchestrator.spec.load import Sweep
from seedwise.orchestrator.spec.model import Arm
from seedwise.orchestrator.store.staging import staged
from seedwise.orchestrator.winners import find_arm, winner_state
from seedwise.trainables.files import untracked


def leader(history: History) -> Arm:
    """The variant with the best confirmed mean."""
    results = results_of(history)
    means = [
        (history.spec.sign * variant.mean, arm)
        for variant in results.variants
        for arm in history.spec.arms
        if variant.mean is not None
        and (arm.variant, arm.setting) == (variant.name, variant.setting)
    ]
    if not means:
        raise UsageError("no variant is confirmed yet. Finish the sweep with `seedwise run`.")
    return max(means, key=lambda pair: pair[0])[1]


def revive(sweep: Sweep, history: History, variant: str | None, seed: int | None) -> Any:
    arm = leader(history) if variant is None else find_arm(history, variant)
    if not (builtin := builtin_of(arm)):
        raise UsageError(
            f"{arm.key} trains {arm.trainable}, and only a built-in can be loaded here. "
            "`seedwise results --winners` lists the checkpoints of your own trainable."
        )
    data = Data(sweep)
    # The vocabulary comes from the data, so with other data the answers would be other words.
    if changed := history.changed(data.fingerprints(history.outputs, untracked)):
        raise UsageError(f"{changed[0]} changed since {arm.key} was trained. Restore it.")
    params, run, state = winner_state(sweep, history, arm, seed)
    with contextlib.chdir(sweep.folder):
        trainable = resolve_name(builtin.target)(staged(params, data.remote), run.seed)
    trainable.load_state_dict(state)
    return trainable
