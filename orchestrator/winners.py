"""Loads what a confirmed run had learned."""

from typing import Any

from seedwise.errors import StoreError, UsageError, suggest
from seedwise.orchestrator.execution import checkpoints
from seedwise.orchestrator.history import History, Run
from seedwise.orchestrator.spec.load import Sweep
from seedwise.orchestrator.spec.model import Arm
from seedwise.search_spaces.space import Params


def find_arm(history: History, variant: str) -> Arm:
    """By its name, with its setting where there are several: `fume (split=official)`."""
    arms = {arm.key: arm for arm in history.spec.arms}
    if variant not in arms:
        raise UsageError(f"there is no variant {variant!r}. {suggest(variant, arms)}")
    return arms[variant]


def winner_state(
    sweep: Sweep, history: History, arm: Arm, seed: int | None
) -> tuple[Params, Run, Any]:
    """The winner's real parameters, one of its confirmed runs, and its state at the scored step.

    The seed defaults to the first. This unpickles, so use it only on a store that you trust.
    """
    runs = {s: run for s in history.spec.seeds if (run := history.confirmed(arm, s))}
    saved = {s: run for s, run in runs.items() if run.checkpoint and not run.failure}
    if not saved:
        raise UsageError(f"{arm.key} has no confirmed run with a checkpoint. Finish the sweep.")
    if seed is not None and seed not in saved:
        raise UsageError(f"{arm.key} has no checkpoint for seed {seed}. Use one of {list(saved)}.")
    run = saved[next(iter(saved)) if seed is None else seed]
    assert run.checkpoint is not None
    paused = checkpoints.load(sweep.store, run.checkpoint)
    if paused is None:
        address = sweep.store.address(run.checkpoint.key)
        raise StoreError(f"{address} is missing or damaged. Choose another seed.")
    return sweep.stand_ins.local(history.params[run.config]), run, paused.scored_state()
