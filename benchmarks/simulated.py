"""Runs the real planner on made-up training, so that a sweep takes milliseconds."""

from collections.abc import Callable
from typing import Any

from seedwise.orchestrator.history import History
from seedwise.orchestrator.planning.planner import Planner
from seedwise.orchestrator.records import Failed, Finished, Started, Trained
from seedwise.orchestrator.spec.load import load

# Gives a score, or one score or dict of metrics per step. ArithmeticError fails the run.
Train = Callable[[dict[str, Any], int], Any]


def started(**keys: Any) -> Started:
    spec = {
        "name": "simulated",
        "command": ["true", "{flags}", "{seed}"],
        "metric": "score",
        "goal": "maximize",
    }
    return Started(spec=load(spec | keys).spec, fingerprints={}, versions={})


def simulate(
    start: Started, train: Train, history: History | None = None, segments: int = -1
) -> History:
    """Runs or extends a sweep, to its end or for so many segments."""
    history = history or History()
    history.add(start)
    spec, planner = start.spec, Planner(history)
    while segments and (segment := planner.next()):
        segments -= 1
        run = {"config": segment.config, "seed": segment.seed, "seconds": 1.0}
        try:
            curve = train(history.params[segment.config], segment.seed)
        except ArithmeticError as error:
            planner.observe(Failed(**run, cause="error", message=str(error), trace=repr(error)))
            continue
        curve = curve if isinstance(curve, list) else [curve]
        steps = [step if isinstance(step, dict) else {spec.metric: step} for step in curve]
        planner.observe(
            Trained(
                **run,
                start=0,
                steps=tuple(steps[: segment.stop]),
                ended=segment.stop is None or len(steps) < segment.stop,
                reading=None if segment.is_search else spec.reading(segment.arm),
            )
        )
    if segments:
        history.add(Finished())
    return history
