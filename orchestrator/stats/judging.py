"""Verdicts for a family of pairs, and the reason wherever one is withheld."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from seedwise.orchestrator.stats.estimates import ALPHA, DIVERGED, Estimate
from seedwise.orchestrator.stats.looks import allowance, share_of_look
from seedwise.orchestrator.stats.samples import Pair
from seedwise.orchestrator.stats.verdicts import decide

Verdict = Literal["better", "worse", "unresolved"]
WAITING = "the declared seeds are not all in"
DIRECTIONS = {"better": 1, "worse": -1, "unresolved": 0}


@dataclass(frozen=True, kw_only=True)
class Judgement:
    wanted: int  # seeds that the pair should have by now
    verdict: Verdict = "unresolved"
    reason: str | None = None  # why nothing was tested; the fields below are then empty
    seeds: int | None = None  # how many of the declared seeds the test used
    estimate: Estimate | None = None
    p: float | None = None
    alpha: float | None = None
    next_alpha: float = ALPHA  # the level at which it would be tested on more seeds


@DIVERGED
def judge(pairs: Sequence[Pair], sizes: tuple[int, ...], counted: bool = False) -> list[Judgement]:
    """Each pair is tested on its first `size` seeds, for each size in turn until it is resolved.

    `counted` says that this look will be remembered, and so make the next one stricter.
    """
    if not pairs:
        return []
    estimates = [[_estimate(pair, size) for size in sizes] for pair in pairs]
    p, directions = np.full((2, len(pairs), len(sizes)), np.nan)
    allowances = np.empty_like(p)
    for row, pair in enumerate(pairs):
        for column, estimate in enumerate(estimates[row]):
            if estimate:
                p[row, column] = estimate.p
                directions[row, column] = pair.variant.scoring.sign * np.sign(estimate.value)
            elif _obstacle(pair):
                p[row, column] = 1.0  # it still counts in the family, and holds up nobody
        earlier = np.array([DIRECTIONS[verdict] for verdict in pair.earlier], float)
        allowances[row] = allowance(earlier, directions[row])
    decided = decide(p, sizes, allowances)
    open_pairs = max(1, int((~decided.resolved).sum()))

    def judgement(row: int, pair: Pair) -> Judgement:
        look, wanted = decided.look[row], sizes[decided.wanted[row]]
        if reason := _obstacle(pair):
            return Judgement(wanted=sizes[0], reason=reason)
        if look < 0:
            return Judgement(wanted=wanted, reason=WAITING)
        found: Verdict = "better" if directions[row, look] > 0 else "worse"
        return Judgement(
            wanted=wanted,
            verdict=found if decided.resolved[row] else "unresolved",
            seeds=sizes[look],
            estimate=estimates[row][look],
            p=float(decided.p[row]),
            alpha=float(decided.alpha[row]),
            next_alpha=ALPHA * share_of_look(len(pair.earlier) + counted) / open_pairs,
        )

    return [judgement(row, pair) for row, pair in enumerate(pairs)]


def _estimate(pair: Pair, size: int) -> Estimate | None:
    sides = (pair.variant, pair.baseline)
    # Looks that came before a failure still count, since other verdicts may rest on them.
    if all(2 <= len(side.scored(size)) == len(side.seeds[:size]) for side in sides):
        return pair.estimate(size)
    return None


def _obstacle(pair: Pair) -> str | None:
    for side in (pair.variant, pair.baseline):
        if side.fault:
            return side.fault
        if side.is_spoilt:
            count = len(side.failures)
            return (
                f"{count} {'run' if count == 1 else 'runs'} of {side.name} failed, and no "
                "failure_score says what a failed run is worth"
            )
        if len(side.seeds) < 2:
            return f"{side.name} has only one seed, which cannot show how much seeds differ"
    return None
