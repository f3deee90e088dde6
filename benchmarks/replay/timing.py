"""What planning costs, against the training that it plans."""

import time
from itertools import islice

import numpy as np

from seedwise.orchestrator.planning.planner import Planner
from seedwise.orchestrator.records import Proposed, Trained
from seedwise.orchestrator.spec.model import SEARCH_SEEDS
from seedwise.search_spaces.grammar import parse
from seedwise.search_spaces.space import Params, Space

from .product import planner_for, search, spec_for

STEPS, RUN_SECONDS = 20, 5
SPACE = Space(parameters=tuple(parse({f"x{index}": {"uniform": [0, 1]} for index in range(8)})))


def planning_costs() -> dict[str, dict[str, float]]:
    _measure(0, 6)  # loads the libraries
    return {"200-run search": _measure(0, 200), "at 5,000 observations": _measure(5000, 6000)}


def _measure(known: int, budget: int) -> dict[str, float]:
    random = np.random.default_rng(0)

    def curve(params: Params, seed: int) -> np.ndarray:
        height = 2 - sum((value - 0.3) ** 2 for value in params.values()) + random.normal(0, 0.05)
        return height * (1 - 0.8 ** np.arange(1, STEPS + 1)) + random.normal(0, 0.02, STEPS)

    history = planner_for(spec_for(SPACE, STEPS, budget)).history
    arm = history.spec.arms[0]
    for _ in range(known):
        params = SPACE.draw(lambda _: random.random())[1]
        config = arm.config_id(params)
        steps = tuple({"value": value} for value in curve(params, 0).tolist())
        history.add(Proposed(arm=arm.key, config=config, params=params))
        history.add(Trained(config=config, seed=SEARCH_SEEDS[0], start=0, steps=steps, seconds=0))
    began = time.process_time()
    results = search(Planner(history), curve)
    next(results)
    resumed = time.process_time()
    segments = list(islice(results, 200 if known else None))
    seconds = time.process_time() - resumed
    training = sum(len(segment.steps) for segment in segments) / STEPS * RUN_SECONDS
    return {
        "seconds_to_first_decision": round(resumed - began, 2),
        "ms_per_decision": round(1000 * seconds / len(segments), 1),
        "share_of_5_second_runs": round(seconds / training, 4),
    }
