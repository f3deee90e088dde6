"""Chooses the next move of a search: a new config, more steps for a paused run, or another seed."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from seedwise.orchestrator.history import Run
from seedwise.orchestrator.planning.search.cube import STRATA
from seedwise.orchestrator.planning.search.ledger import Ledger
from seedwise.orchestrator.planning.search.model import Settings
from seedwise.orchestrator.planning.search.proposals import Proposer
from seedwise.orchestrator.planning.search.race import Race, Ranked, Standing
from seedwise.orchestrator.spec.starts import misfits, place
from seedwise.search_spaces.space import Params, Point

OPENING = 1 + STRATA  # configs that are spread evenly before the model takes over
MIN_READ = 3  # configs that the model must have read by then
FORESIGHT = 0.3  # a pause is skipped if it foretells the end with less than this correlation
DOUBT, DOUBT_EVERY = 0.25, 3  # the sceptic's weight, and for which new configs it bids
DOUBT_BUDGETS = (10, 20)  # guarding against late crossings takes runs, so it sets in between these
SETTLED = 1e-3  # another seed must promise a larger gain than this
MAX_SEEDS = 12
LAST_RUNS = 3  # too few to follow up what exploring finds
STABLE_SEEDS = 3  # that a winner needs if the objective is about stability
KEEP_PAUSED, KEEP_ENDED = 8, 3  # checkpoints; there are at most twice as many

# Matrices this small only lose by threads, most of all while workers keep every core busy.
one_thread = ThreadpoolController().wrap(limits=1, user_api="blas")


class Move(NamedTuple):
    params: Params
    stop: int | None
    point: Point | None = None  # of a new config
    seed: int | None = None  # of a paused run; None for the config's next one


Offer = tuple[float, Callable[[], Move | None]]  # a gain, and how to get it


class Strategy:
    def __init__(self, ledger: Ledger) -> None:
        self.race, self._ledger = Race(ledger), ledger
        self._spec, self._arm = ledger.spec, ledger.arm
        self._proposer = Proposer(self.race)
        centre = self.race.cube.opening(0, self._spec.search_seed)
        middle = {a.name: a.coordinate(u) for a, u in zip(self.race.cube.axes, centre, strict=True)}
        placed = (
            (e, place(e, self._arm.space, lambda p: middle[p.name])) for e in self._spec.start
        )
        self._starts = {self._arm.config_id(c[1]): c for e, c in placed if not misfits(e, c[1])}
        self._listing = self._arm.space.configs() if self._arm.space.is_finite() else iter(())
        self._listed = next(self._listing, None)  # all configs before this one were proposed
        self._is_exhausted = False

    @one_thread
    def move(self, free: int) -> Move | None:
        """The best move that `free` steps can carry through to the end of its run."""
        ledger, evidence = self._ledger, self.race.evidence
        can_start = free >= ledger.length
        paused = [run for run in ledger.paused() if ledger.to_finish(run) <= free]
        if can_start and (move := self._opening_move(free)):
            return move
        for run in paused:
            if ledger.configs[run.config] not in evidence.read:
                return self._continued(run, None)
        if not evidence.read or not (can_start or paused):
            return self._restart() if can_start else None
        standing = self.race.standing()
        gains = standing.gains()
        offers: list[Offer] = []
        for run in paused:
            if (index := standing.place.get(ledger.configs[run.config])) is not None:
                offers.append((gains[index], lambda r=run: self._continued(r, standing.settings)))  # type: ignore[misc]
        if can_start:
            offers += self._seed_offers(standing, gains, free)
            if self._spec.objective.is_mean or free >= STABLE_SEEDS * ledger.length:
                offers += self._new_offers(standing, free, max((o[0] for o in offers), default=0))
                if not self._arm.space.is_finite():
                    # Once it has converged, all of the model's ideas may round to known configs.
                    offers.append((-math.inf, lambda: self._spread_move(free)))
        for _, take in sorted(offers, key=lambda offer: -offer[0]):
            if move := take():
                return move
        return (
            (self._unseen(free) or self._restart() or self._check(standing)) if can_start else None
        )

    @one_thread
    def winner(self) -> str | None:
        ranking = self._ranking(self.race.standing()) if self.race.evidence.read else []
        return ranking[0] if ranking else None

    @one_thread
    def worth_keeping(self, runs: list[Run], is_over: bool) -> list[Run]:
        ended = [run for run in runs if run.is_complete(self._arm.steps)]
        paused = [run for run in runs if not run.is_complete(self._arm.steps)]
        is_few = len(ended) <= 2 * KEEP_ENDED and len(paused) <= 2 * KEEP_PAUSED
        if (is_few and not is_over) or not self.race.evidence.read:
            return runs
        standing, configs = self.race.standing(), self._ledger.configs
        rank = {config: rank for rank, config in enumerate(self._ranking(standing))}
        ended.sort(key=lambda run: (rank.get(run.config, math.inf), run.seed))
        gain = dict(zip(standing.place, standing.gains().tolist(), strict=True))
        paused.sort(key=lambda run: (-gain.get(configs[run.config], math.inf), run.id))
        return ended[:KEEP_ENDED] + paused[: 1 if is_over else KEEP_PAUSED]

    def first_stop(self, free: int, settings: Settings | None = None) -> int | None:
        """A run that cannot pause is cut short only if the budget could also train it again."""
        stop = self._next_stop(0, settings)
        is_tight = self._ledger.can_pause is False and free < self._ledger.length + (stop or 0)
        return self._arm.steps if is_tight else stop

    def _ranking(self, standing: Standing) -> list[str]:
        """Configs by estimated true score, after those that were better tried and never failed."""
        evidence = self.race.evidence
        enough = 1 if self._spec.objective.is_mean else STABLE_SEEDS
        tried = np.array([min(evidence.finished[config], enough) for config in standing.place])
        order = np.lexsort((-standing.means, -tried, ~standing.sound, tried == 0))
        configs = standing.configs[order].tolist()
        return [
            self._ledger.names[config]
            for config in configs
            if evidence.finished[config] or config not in evidence.spoilt
        ]

    def _opening_move(self, free: int) -> Move | None:
        """The user's configs, then ours. Those trained to the end show whether curves cross."""
        ledger = self._ledger
        for config, (point, params) in self._starts.items():
            if config not in ledger.configs:
                return Move(params, self._arm.steps, point)
        number = len(ledger.configs) - len(self._starts)
        if self._is_exhausted or (number >= OPENING and len(self.race.evidence.read) >= MIN_READ):
            return None
        return self._spread_move(free)

    def _spread_move(self, free: int) -> Move | None:
        """The next of the evenly spread configs that is new."""
        ledger = self._ledger
        number = len(ledger.configs) - len(self._starts)
        for attempt in range(number, number + 4 * STRATA):
            row = self.race.cube.opening(attempt, self._spec.search_seed)
            point, params = self.race.cube.config(row)
            if self._arm.config_id(params) not in ledger.configs:
                in_full = np.interp(self._spec.budget, DOUBT_BUDGETS, (1, OPENING))
                is_full = not ledger.configs or (number < int(in_full) and in_full >= 2)
                return Move(params, self._arm.steps if is_full else self.first_stop(free), point)
        return self._unseen(free)

    def _seed_offers(self, standing: Standing, gains: np.ndarray, free: int) -> list[Offer]:
        ledger = self._ledger
        if self.race.evidence.is_noiseless():
            return []
        finished = np.array([self.race.evidence.finished[c] > 0 for c in standing.place])
        is_open = standing.sound & finished & (standing.seeds < MAX_SEEDS)
        gains = gains * is_open
        leader = np.lexsort((standing.means, standing.sound & finished))[-1]
        if is_open[leader] and standing.seeds[leader] < self._proof(free):
            gains[leader] = math.inf
        params = ledger.history.params[ledger.names[standing.configs[gains.argmax()]]]
        return [(gains.max(), lambda: Move(params, self._arm.steps))] * int(gains.max() > SETTLED)

    def _proof(self, free: int) -> int:
        """The seeds that whoever leads must have, whatever the model thinks of their worth."""
        if not self._spec.objective.is_mean:
            return max(round(math.sqrt(self._spec.budget)), STABLE_SEEDS)  # to show a spread
        # The model takes luck to be normal, and one run may have had far more than that.
        return 2 if 10 * free <= self._spec.budget * self._ledger.length else 1

    def _new_offers(self, standing: Standing, free: int, rival: float) -> list[Offer]:
        ledger, evidence = self._ledger, self.race.evidence
        if self._is_exhausted:
            return []
        state = [self._spec.search_seed, len(ledger.configs), len(evidence.readings.score)]
        random, stop = np.random.default_rng(state), self.first_stop(free, standing.settings)
        # A model that has found a plateau would never leave it, so every other config explores.
        explores = len(ledger.configs) % 2 == 0 and free >= LAST_RUNS * ledger.length
        found = standing.newcomers(random, refine=not explores)
        if explores:
            found = found._replace(rows=np.vstack([standing.outsiders(random).rows, found.rows]))
        offers = self._offer(standing, found, 1, stop)
        # Curves may cross later than any run has yet been followed. So a sceptic, who ignores
        # every early reading, bids for full runs too, and wins once the race has little to gain.
        doubt = float(np.interp(self._spec.budget, DOUBT_BUDGETS, (0, DOUBT)))
        rival = max([rival, *(offer[0] for offer in offers)])
        is_turn = len(ledger.configs) % DOUBT_EVERY == 0 and rival < doubt / 2
        if is_turn and stop != self._arm.steps and evidence.finished:
            sceptic = self.race.standing(sceptical=True)
            found = sceptic.newcomers(random, refine=False)
            offers += self._offer(sceptic, found, doubt, self._arm.steps)
        return offers

    def _offer(
        self,
        standing: Standing,
        newcomers: Ranked,
        weight: float,
        stop: int | None,
    ) -> list[Offer]:
        rows, gains = newcomers

        def take() -> Move | None:
            found = self._proposer.propose(standing, rows)
            return Move(found[1], stop, found[0]) if found else None

        return [(weight * gains[0], take)] if len(gains) else []

    def _unseen(self, free: int) -> Move | None:
        """The last few configs of a finite space, which random draws may miss."""
        while self._listed and self._arm.config_id(self._listed[1]) in self._ledger.configs:
            self._listed = next(self._listing, None)
            self._is_exhausted = self._listed is None
        if self._listed is None:
            return None
        return Move(self._listed[1], self.first_stop(free), self._listed[0])

    def _restart(self) -> Move | None:
        """With nothing else to do, a config that never reached the end gets a fresh run."""
        ledger, evidence = self._ledger, self.race.evidence
        busy = {segment.config for segment in ledger.in_flight()}
        for config, number in ledger.configs.items():
            if (
                not evidence.finished[number]
                and number not in evidence.spoilt
                and config not in busy
            ):
                return Move(ledger.history.params[config], self._arm.steps)
        return None

    def _check(self, standing: Standing) -> Move | None:
        """Before a search ends early, its two leaders show how noisy they are."""
        evidence = self.race.evidence
        for config in [] if evidence.is_noiseless() else self._ranking(standing)[:2]:
            number = self._ledger.configs[config]
            is_due = standing.seeds[standing.place[number]] < STABLE_SEEDS
            if is_due and len(standing.place) > 1 and number not in evidence.spoilt:
                return Move(self._ledger.history.params[config], self._arm.steps)
        return None

    def _continued(self, run: Run, settings: Settings | None) -> Move:
        stop = self._next_stop(run.reached, settings) if self._ledger.can_pause else self._arm.steps
        return Move(self._ledger.history.params[run.config], stop, seed=run.seed)

    def _next_stop(self, reached: int, settings: Settings | None) -> int | None:
        for step in self._ledger.pauses:
            rung = self._ledger.rungs.index(step)
            if step > reached and (settings is None or settings.foresight(rung) > FORESIGHT):
                return step
        return self._arm.steps
