"""Other tools' searches, from their own packages and at their defaults.

Each gives a trace: after so many full runs' worth of steps, the regret of the config that the
tool calls its best. Every step takes the same time. A trial's steps count once it has ended,
so a peer pays nothing for what is still in flight.
"""

import tempfile
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path

import optuna

from seedwise.search_spaces.space import Choice, Parameter, Params

from .tables import Draws, Table

BUDGETS = (30, 60, 120)
Choices = Iterator[tuple[float, Params]]
Trace = list[tuple[float, float]]


@dataclass(frozen=True)
class Peer:
    package: str
    search: Callable[[Table, int, int], Choices]

    def trace(self, table: Table, workers: int, repeat: int) -> Trace:
        trace: Trace = []
        for runs, params in self.search(table, workers, repeat):
            regret = round(float(table.regrets[table.nearest(params)]), 5)
            if runs <= BUDGETS[-1] and (not trace or trace[-1][1] != regret):
                trace.append((round(runs, 3), regret))
        return trace


def _suggest(trial: optuna.Trial, parameter: Parameter) -> float:
    name, domain = parameter.name, parameter.domain
    if isinstance(domain, Choice):
        return trial.suggest_categorical(name, range(len(domain.options)))
    if domain.whole:
        return trial.suggest_int(name, int(domain.low), int(domain.high), log=domain.log)
    return trial.suggest_float(name, domain.low, domain.high, log=domain.log)


def _optuna(
    sampler: str, table: Table, workers: int, repeat: int, seeds: int = 1, halving: bool = False
) -> Choices:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(
        direction="maximize",
        sampler=getattr(optuna.samplers, sampler)(seed=repeat),
        pruner=optuna.pruners.SuccessiveHalvingPruner(),
    )
    draws, new_seed = Draws(table, repeat), count()
    spent, best = 0, None

    def train(trial: optuna.Trial, params: Params, scores: list[float]) -> Iterator[bool]:
        """One run; yields True after each step but its last."""
        nonlocal spent, best
        curve = draws.curve(params, next(new_seed))
        for step, value in enumerate(curve[:-1] if halving else (), start=1):
            yield True
            trial.report(value, step)
            if trial.should_prune():
                study.tell(trial, state=optuna.trial.TrialState.PRUNED)
                spent += step
                return
        yield True
        spent += table.steps
        scores.append(curve[-1])
        if len(scores) == seeds:
            value = study.tell(trial, sum(scores) / seeds).value
            if best is None or value > best[0]:
                best = value, params

    def runs() -> Iterator[Iterator[bool]]:
        for _ in count() if halving else range(BUDGETS[-1] // seeds):
            trial, scores = study.ask(), []
            params = table.space.draw(partial(_suggest, trial))[1]
            for _ in range(seeds):
                yield train(trial, params, scores)

    waiting, running = runs(), deque()
    while spent < BUDGETS[-1] * table.steps:
        while len(running) < workers and (run := next(waiting, None)):
            next(run)
            running.append(run)
        run = running.popleft()
        if next(run, False):
            running.append(run)
        elif best:
            yield spent / table.steps, best[1]


def _gp(table: Table, workers: int, repeat: int) -> Choices:
    import torch

    # Optuna pins every torch call to the CPU through a hook, which takes a third of its time.
    with torch._C.DisableTorchFunction():
        yield from _optuna("GPSampler", table, workers, repeat)


def _smac(table: Table, workers: int, repeat: int) -> Choices:
    import joblib

    # SMAC sizes its initial design by the budget, so each budget gets a search of its own.
    for smaller, budget in zip((0, *BUDGETS), BUDGETS, strict=False):
        # Its forest's thread pools cost more than its ten trees take to fit.
        with tempfile.TemporaryDirectory() as folder, joblib.parallel_config("sequential"):
            choices = _smac_within(budget, Path(folder), table, workers, repeat)
            yield from ((runs, params) for runs, params in choices if runs > smaller)


def _smac_within(budget: int, folder: Path, table: Table, workers: int, repeat: int) -> Choices:
    import ConfigSpace
    import smac
    from smac.main.exceptions import ConfigurationSpaceExhaustedException
    from smac.runhistory import TrialValue

    space = ConfigSpace.ConfigurationSpace(seed=repeat)
    for parameter in table.space.parameters:
        name, domain = parameter.name, parameter.domain
        if isinstance(domain, Choice):
            space.add(ConfigSpace.Categorical(name, domain.options))
        else:
            kind = ConfigSpace.Integer if domain.whole else ConfigSpace.Float
            space.add(kind(name, (domain.low, domain.high), log=domain.log))
        for condition in parameter.when:
            parent = space[condition.path[0]]
            space.add(ConfigSpace.InCondition(space[name], parent, list(condition.values)))
    scenario = smac.Scenario(
        space, n_trials=budget, deterministic=False, seed=repeat, output_directory=folder
    )
    forest = smac.HyperparameterOptimizationFacade.get_model(scenario)
    # No tree has more leaves than trials, and making room for a million takes half the time.
    forest._rf_opts["max_leaf_nodes"] = 2 * budget
    facade = smac.HyperparameterOptimizationFacade(
        scenario, lambda config, seed=0: 0, model=forest, logging_level=False
    )
    draws, running, exhausted = Draws(table, repeat), deque(), False
    for runs in range(1, budget + 1):
        while not exhausted and len(running) < min(workers, budget - runs + 1):
            try:
                running.append(facade.ask())
            except (StopIteration, ConfigurationSpaceExhaustedException):
                exhausted = True
        if not running:
            return
        trial = running.popleft()
        cost = -draws.curve(dict(trial.config), trial.seed)[-1]
        facade.tell(trial, TrialValue(cost=float(cost)), save=False)
        yield runs, dict(facade.intensifier.get_incumbent())


PEERS = {
    "random": Peer("optuna", partial(_optuna, "RandomSampler")),
    "tpe": Peer("optuna", partial(_optuna, "TPESampler")),
    "tpe-5-seeds": Peer("optuna", partial(_optuna, "TPESampler", seeds=5)),
    "tpe-halving": Peer("optuna", partial(_optuna, "TPESampler", halving=True)),
    "gp": Peer("optuna", _gp),
    "smac": Peer("smac", _smac),
}
