"""How often seedwise gives a verdict where there is no true difference, and what seeds it needs.

Scores are simulated in bulk and pass through the product's own estimates, look schedule, error
spending and Holm procedure. The search on pure noise runs the whole planner.

    python -m benchmarks.calibration [--tables DIR] [--sweeps N] [--noise-sweeps N]
"""

import argparse
import math
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.simulated import simulate, started
from seedwise.orchestrator.results import results_of
from seedwise.orchestrator.stats.curves import peak_steps, read_at
from seedwise.orchestrator.stats.estimates import ALPHA, Floats, paired
from seedwise.orchestrator.stats.looks import RESERVE, allowance, look_sizes
from seedwise.orchestrator.stats.verdicts import decide
from seedwise.orchestrator.views.report.trials import trials_of

Rng = np.random.Generator
# Gives scores as (sweeps, variants, seeds), the baseline first; or curves, with steps after that.
World = Callable[[Rng, tuple[int, int, int]], Floats]
Designs = dict[str, list[tuple[int, int]]]
# What a user declares in turn, as (min, max) seeds. A verdict at any turn counts.
DESIGNS = {
    "fixed": [(5, 5)],
    "extended": [(5, 5), (10, 10), (20, 20)],
    "sequential": [(5, 30)],
}
FAMILIES, MOST_SEEDS, CHUNK, STEPS = (1, 5, 20), 30, 500, 10
TOLERANCE = 3  # standard errors, since over a hundred cases are checked
CLEAR_EFFECT = 0.8


def verdicts(scores: Floats, declared: list[tuple[int, int]]) -> tuple[Floats, np.ndarray]:
    """Each turn's verdicts as (sweeps, comparisons, turns), and the seeds that the last used."""
    given = np.zeros((len(scores), scores.shape[1] - 1, 0))
    for first, last in declared:
        sizes = look_sizes(first, last)
        readings = (_read(scores[:, :, :size]) for size in sizes)
        estimates = [paired(read[:, :, 1:], read[:, :, :1]) for read in readings]
        p = np.stack([estimate.p for estimate in estimates], axis=-1)
        directions = np.sign(np.stack([estimate.value for estimate in estimates], axis=-1))
        decided = decide(p, sizes, allowance(given[:, :, None], directions))
        direction = np.take_along_axis(directions, decided.look[..., None], axis=-1)
        given = np.concatenate([given, direction * decided.resolved[..., None]], axis=-1)
    return given, np.array(sizes)[decided.look]


def _read(scores: Floats) -> Floats:
    return scores[None] if scores.ndim == 3 else read_at(scores, peak_steps(scores))


def false_verdicts(
    world: World, comparisons: int, sweeps: int, rng: Rng, designs: Designs = DESIGNS
) -> dict[str, float]:
    """By design, the share of sweeps with any verdict at all."""
    counts = dict.fromkeys(designs, 0)
    for start in range(0, sweeps, CHUNK):
        scores = world(rng, (min(CHUNK, sweeps - start), comparisons + 1, MOST_SEEDS))
        for name, declared in designs.items():
            counts[name] += verdicts(scores, declared)[0].any(axis=(1, 2)).sum()
    return {name: count / sweeps for name, count in counts.items()}


def normal(rng: Rng, shape: tuple[int, ...]) -> Floats:
    return rng.normal(size=shape)


def skewed(rng: Rng, shape: tuple[int, ...]) -> Floats:
    return math.exp(0.5) - rng.lognormal(size=shape)


def collapsing(rate: float) -> World:
    """A collapse costs 25 sd, as on Visual7W. The mean is zero."""
    return lambda rng, shape: normal(rng, shape) - 25 * ((rng.random(shape) < rate) - rate)


def curves(jitter: float) -> World:
    """Flat curves, on which every peak is luck."""
    return lambda rng, shape: jitter * normal(rng, (*shape, STEPS))


def against(baseline: World, variants: World) -> World:
    def world(rng: Rng, shape: tuple[int, int, int]) -> Floats:
        sweeps, count, seeds = shape
        sides = baseline(rng, (sweeps, 1, seeds)), variants(rng, (sweeps, count - 1, seeds))
        return np.concatenate(sides, axis=1)

    return world


def resampled(path: Path) -> World:
    """Each sweep takes one config, and every variant draws from its recorded final scores."""
    table = pd.read_csv(path)
    table = table[table["step"] == table["step"].max()]
    parameters = list(table.columns[: table.columns.get_loc("seed")])
    config = table.groupby(parameters, dropna=False).ngroup().to_numpy()
    values, sizes = table["value"].to_numpy()[np.argsort(config)], np.bincount(config)
    starts = np.cumsum(sizes) - sizes

    def world(rng: Rng, shape: tuple[int, int, int]) -> Floats:
        chosen = rng.integers(len(sizes), size=(shape[0], 1, 1))
        return values[starts[chosen] + rng.integers(sizes[chosen], size=shape)]

    return world


WORLDS: dict[str, World] = {
    "normal": normal,
    "normal, variants 5 times as noisy": against(normal, lambda rng, s: 5 * normal(rng, s)),
    "skewed (log-normal)": skewed,
    "10% of runs collapse": collapsing(0.1),
    "50% of runs collapse": collapsing(0.5),
    "accuracy on 10 items": lambda rng, shape: rng.binomial(10, 0.8, shape) / 10,
    "`score: best`": curves(1),
    "`score: best`, variants 10 times as noisy": against(curves(0.1), curves(1)),
}
# Here only the means are equal, and they are so through runs that a few seeds often miss.
LIMITS: dict[str, World] = {
    "skewed against normal": against(normal, skewed),
    "10% collapse against none": against(normal, collapsing(0.1)),
}


def error_table(worlds: dict[str, World], designs: Designs, sweeps: int, rng: Rng) -> Iterator[str]:
    """Prints the table, and yields the cases that are over their bound."""
    families = " / ".join(map(str, FAMILIES))
    print(f"\n| false verdicts, % of sweeps ({families} comparisons) | {' | '.join(designs)} |")
    print("|:--" + "|--:" * len(designs) + "|")
    for name, world in worlds.items():
        rates = [false_verdicts(world, family, sweeps, rng, designs) for family in FAMILIES]
        cells = [" / ".join(f"{100 * rate[design]:.1f}" for rate in rates) for design in designs]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
        for design, declared in designs.items():
            bound = ALPHA * (1 + RESERVE * (len(declared) > 1))
            if max(rate[design] for rate in rates) > bound + _error(sweeps):
                yield f"{name}, {design}"


def power_table(sweeps: int, rng: Rng) -> Iterator[str]:
    print("\n| effect, in sd of a difference | power, 30 seeds | power, sequential | mean seeds "
          "| saved | fixed seeds with that power |\n" + "|--:" * 6 + "|")  # fmt: skip
    for effect in (0.4, 0.6, 0.8, 1.0, 1.5, 2.0):
        scores = normal(rng, (sweeps, 2, MOST_SEEDS)) / math.sqrt(2) + [[0], [effect]]
        fixed = (verdicts(scores, [(MOST_SEEDS, MOST_SEEDS)])[0] > 0).mean()
        given, seeds = verdicts(scores, DESIGNS["sequential"])
        power, saved = (given > 0).mean(), 1 - seeds.mean() / MOST_SEEDS
        print(
            f"| {effect} | {fixed:.1%} | {power:.1%} | {seeds.mean():.1f} | {saved:.0%} "
            f"| {_fixed_seeds(effect, min(power, 0.999))} |"
        )
        if effect >= CLEAR_EFFECT and (saved < 1 / 3 or power < fixed - 0.015):
            yield f"sequential seeds at an effect of {effect}"


def _fixed_seeds(effect: float, power: float) -> int:
    """What someone who knew the effect in advance would declare."""
    n = np.arange(3, 200)
    reached = stats.nct.sf(stats.t.isf(ALPHA / 2, n - 1), n - 1, effect * np.sqrt(n))
    return int(n[np.argmax(reached >= power)])


def noise_table(sweeps: int, rng: Rng) -> Iterator[str]:
    space = {"x": {"uniform": [0, 1]}, "y": {"uniform": [0, 1]}}
    start = started(variants={"plain": {}, "tuned": space}, budget={"runs": 15})
    rows = []
    for _ in range(sweeps):
        history = simulate(start, lambda params, seed: rng.normal())
        (comparison,), (trials,) = results_of(history).comparisons, trials_of(history)
        claimed = comparison.verdict != "unresolved"
        rows.append([trials.scores.max(), comparison.difference, claimed, bool(trials.importances)])
    best, gain, claimed, ranked = np.mean(rows, axis=0)
    error = np.std(rows, axis=0)[1] / math.sqrt(sweeps)
    print(
        f"\nTuning pure noise (sd 1), {sweeps:,} sweeps: the search's best config scores "
        f"{best:+.2f}; the reported gain is {gain:+.3f} ± {error:.3f}; {claimed:.1%} give a "
        f"verdict, and {ranked:.1%} call a parameter important."
    )
    if abs(gain) > TOLERANCE * error or max(claimed, ranked) > ALPHA + _error(sweeps):
        yield "tuning pure noise"


def _error(sweeps: int) -> float:
    return TOLERANCE * math.sqrt(ALPHA * (1 - ALPHA) / sweeps)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tables", type=Path, help="a folder of result tables to resample")
    parser.add_argument("--sweeps", type=int, default=10_000, help="per case")
    parser.add_argument("--noise-sweeps", type=int, default=2_000)
    options, rng = parser.parse_args(), np.random.default_rng(0)
    paths = sorted(options.tables.glob("*.csv*")) if options.tables else []
    if options.tables and not paths:
        parser.error(f"{options.tables} holds no .csv or .csv.gz file")
    worlds = WORLDS | {f"resampled: {path.name.split('.')[0]}": resampled(path) for path in paths}
    print(f"{options.sweeps:,} sweeps a case; tolerance {100 * _error(options.sweeps):.2f} points.")
    broken = list(error_table(worlds, DESIGNS, options.sweeps, rng))
    print("\nKnown limits, held to no bound:")
    list(error_table(LIMITS, DESIGNS, options.sweeps, rng))
    coarse = {name: WORLDS[name] for name in ("normal", "50% of runs collapse")}
    list(error_table(coarse, {"3 seeds": [(3, 3)], "4 seeds": [(4, 4)]}, options.sweeps, rng))
    broken += power_table(options.sweeps, rng)
    broken += noise_table(options.noise_sweeps, rng)
    if broken:
        sys.exit(f"Out of bounds: {'; '.join(broken)}.")


if __name__ == "__main__":
    main()
