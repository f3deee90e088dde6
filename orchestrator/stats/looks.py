"""When a comparison is looked at, and what share of the error rate each look may use."""

import functools
import math

import numpy as np
from scipy import special

from seedwise.orchestrator.stats.estimates import Floats

GROWTH = 1.5
# A first look is the plain t test and so uses the whole error rate. All undeclared looks
# together may add this share of it.
RESERVE = 0.1


def look_sizes(first: int, last: int) -> tuple[int, ...]:
    """Numbers of seeds from `first` to `last`, each at most about half as many again."""
    first = min(max(first, 2), last)  # one seed allows no test
    looks = math.ceil(math.log(last / first, GROWTH)) + 1
    return tuple(sorted({round(size) for size in np.geomspace(first, last, looks)}))


def share_of_look(earlier: int) -> float:
    return RESERVE / (earlier * (earlier + 1)) if earlier else 1.0


def allowance(earlier: Floats, direction: Floats) -> Floats:
    """The share of the error rate left for a comparison that was judged before, on other seeds.

    `earlier` is (..., verdicts), oldest first: 1 better, -1 worse, 0 unresolved. `direction` is
    the sign of the difference now. Repeating a verdict risks no new false claim, so that keeps
    the share it was first given under.
    """
    shares = np.array([share_of_look(k) for k in range(earlier.shape[-1] + 1)])
    repeated = (earlier == direction[..., None]) & (earlier != 0)
    return (repeated * shares[:-1]).max(axis=-1, initial=shares[-1])


@functools.cache
def look_weights(sizes: tuple[int, ...], alpha: float) -> tuple[float, ...]:
    """Weights such that testing at `weight * alpha` at each size errs with chance `alpha` in all.

    The last look weighs as much as the others together, which keeps nearly all the power of a
    fixed design. Weights found for one `alpha` are conservative for any larger one.
    """
    if len(sizes) == 1:
        return (1.0,)
    weights = np.array([0.5 / (len(sizes) - 1)] * (len(sizes) - 1) + [0.5])
    # Looks share their seeds, so these weights leave some error unspent. Each round approaches
    # the exact scale from below.
    for _ in range(2):
        weights *= alpha / crossing_chance(sizes, weights * alpha)
    return tuple(weights.tolist())


def crossing_chance(sizes: tuple[int, ...], levels: Floats) -> float:
    """The chance that t tests on a growing normal sample with mean zero ever reject.

    u = sum(x) / sqrt(sum(x²)) determines t and is a Markov chain: seed n + 1 turns it into
    u cos θ + sin θ, where θ has a density proportional to cos(θ)^(n - 1). The chance of a later
    rejection given |u| is integrated backwards on a grid.
    """
    bounds = {}
    for n, level in zip(sizes, levels, strict=True):
        t = -special.stdtrit(n - 1, level / 2)
        bounds[n] = t * math.sqrt(n / (n - 1 + t * t))
    edges = np.linspace(0, max(bounds.values()) + 2, 601)
    width, u = edges[1], (edges[1:] + edges[:-1]) / 2
    chance = np.zeros_like(u)
    for n in range(sizes[-1], sizes[0], -1):
        if n in bounds:
            chance += (1 - chance) * np.clip((edges[1:] - bounds[n]) / width, 0, 1)
        theta = np.linspace(-1, 1, 81) * min(math.pi / 2, 6 / math.sqrt(n))
        density = np.cos(theta) ** (n - 2)
        following = np.abs(np.outer(u, np.cos(theta)) + np.sin(theta))
        chance = np.interp(following, u, chance) @ density / density.sum()
    n = sizes[0]
    inside = np.minimum(edges, bounds[n])
    mass = np.diff(special.betainc(0.5, (n - 1) / 2, np.minimum(inside**2 / n, 1)))
    return float(levels[0] + mass @ chance)
