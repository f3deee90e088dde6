"""seedwise's own planner, with a table in place of the engine."""

import heapq
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from seedwise.orchestrator.history import History
from seedwise.orchestrator.planning.planner import Planner
from seedwise.orchestrator.planning.segment import Segment
from seedwise.orchestrator.records import Checkpoint, Failed, Started, Trained
from seedwise.orchestrator.spec.model import Arm, Resources, Spec, Trainable
from seedwise.search_spaces.space import Params, Space

from .tables import Draws, Table

Curves = Callable[[Params, int], np.ndarray]  # a run's whole curve, by config and seed


def spec_for(space: Space, steps: int | None, budget: int, **keys: Any) -> Spec:
    arm = Arm(
        variant="replay",
        setting={},
        trainable=Trainable(target="replay"),
        space=space,
        steps=steps,
        resources=Resources(),
    )
    common = {"name": "replay", "metric": "value", "goal": "maximize", "baseline": arm.variant}
    return Spec(arms=(arm,), seeds=(0,), min_seeds=1, budget=budget, **common | keys)


def planner_for(spec: Spec) -> Planner:
    return Planner(History([Started(spec=spec, fingerprints={}, versions={})]))


def search(
    planner: Planner, curves: Curves, workers: int = 1, can_pause: bool = True
) -> Iterator[Trained | Failed]:
    """Drives every arm's search to its end, and yields each result. All steps take equally long."""
    running: list[tuple[int, str, Trained | Failed]] = []
    now = 0
    while True:
        while len(running) < workers and (segment := planner.next()):
            if segment.is_search:
                curve = curves(planner.history.params[segment.config], segment.seed)
                result = _train(segment, curve, can_pause)
                end = now + len(curve[segment.start : segment.stop])
                heapq.heappush(running, (end, segment.run, result))
        if not running:
            return
        now, _, result = heapq.heappop(running)
        planner.observe(result)
        yield result


def regret(table: Table, budget: int, workers: int, repeat: int, **keys: Any) -> float:
    planner = planner_for(spec_for(table.space, table.steps, budget, search_seed=repeat, **keys))
    results = search(planner, Draws(table, repeat).curve, workers)
    trained = sum(len(result.steps) for result in results)
    if trained > budget * table.steps:
        raise AssertionError(f"{table.name}: {trained} steps trained on a budget of {budget} runs")
    history = planner.history
    winner = history.params[history.choice(history.spec.arms[0]).config]
    return float(table.regrets[table.nearest(winner)])


def _train(segment: Segment, curve: np.ndarray, can_pause: bool) -> Trained | Failed:
    values = curve[segment.start : segment.stop]
    run = {"config": segment.config, "seed": segment.seed}
    if not np.isfinite(values).all():
        step = segment.start + int(np.isfinite(values).argmin())
        return Failed(**run, cause="non-finite", message="not a number", step=step)
    stop = segment.start + len(values)
    return Trained(
        **run,
        start=segment.start,
        steps=tuple({"value": value} for value in values.tolist()),
        seconds=0,
        checkpoint=Checkpoint(key="", step=stop, size=0, crc=0) if can_pause else None,
        ended=segment.stop is None or len(curve) < max(segment.stop, 2),
    )
