"""Chooses the next move of a search: a new config, more steps for a paused run, or another seed."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from seedwise.orchestrator.history import Run
from seedwise.orchestrator.planning.search.cube import STRATA
from seedwise.orchestrator.planning.search.ledger import Ledger
from seedwise.orchestrator.planning.search.pace import Pace
from seedwise.orchestrator.planning.search.proposals import Proposer
from seedwise.orchestrator.planning.search.race import Race, Standing
from seedwise.orchestrator.spec.starts import misfits, place
from seedwise.search_spaces.space import Params, Point

OPENING = 1 + STRATA  # configs that are spread evenly before the model takes over
MIN_READ = 3  # configs that the model must have read by then
IN_FULL = (5, 10, 20), (1, 2, OPENING)  # by budget, how many of them are trained to the end
LITTLE_GAIN = 0.1  # when the best new config promises less, the search looks elsewhere too
ELSEWHERE = 4  # with one new config in so many
DOUBT_BUDGET, DOUBT_SHARE = 12, 0.6  # from this budget on, a sceptic gets up to this share
SETTLED = 1e-3  # another seed must promise a larger gain than this
MAX_SEEDS = 12
FOLLOW_UP_RUNS = 3  # with less left, what exploring finds could not be followed up
STABLE_SEEDS = 3  # that a winner needs if the objective is about stability
KEEP_PAUSED, KEEP_ENDED = 8, 3  # checkpoints; there are at most twice as many

# Matrices this small only lose by threads, most of all while workers keep every core busy.
one_thread = ThreadpoolController().wrap(limits=1, user_api="blas")


class Move(NamedTuple):
    params: Params
    stop: int | None
    point: Point | None = None  # of a new config
    seed: int | None = None  # of a paused run; None for the config's next one


Offer = tuple[float, Callable[[], Move | None]]  # an index, and how to take it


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
                return self._continued(run, Pace(ledger, ledger.pauses))
        if not evidence.read or not (can_start or paused):
            return self._restart() if can_start else None
        standing = self.race.standing()
        is_open = self._is_open(standing) & can_start
        if move := self._proof(standing, is_open, free):
            return move
        pace = Pace(ledger, standing.pauses)
        offers = self._known_offers(standing, pace, paused, is_open)
        # A stable winner needs several seeds, so the last runs are kept for those.
        room = free - (0 if self._spec.objective.is_mean else (STABLE_SEEDS - 1) * ledger.length)
        stop = pace.turn(room, {pace.after(run.reached) for run in paused} & offers.keys())
        if pace.should_wait(room, stop):
            return None
        turn = offers.get(stop, [])
        if room >= ledger.length and (stop == pace.stops[0] or not paused):
            turn = turn + self._new_offers(standing, pace, free)
        move = _best(turn) or _best([offer for each in offers.values() for offer in each])
        if move or not can_start:
            return move
        return self._unseen(free) or self._restart() or self._check(standing)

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
        index = dict(zip(standing.place, standing.prospects().gittins(standing.price), strict=True))
        unread = {configs[run.config] for run in paused} - self.race.evidence.read
        index |= dict.fromkeys(unread, math.inf)
        # The model leaves out pauses that have misled, but may come to trust them again.
        scores = self.race.evidence.readings
        latest = dict(zip(scores.config.tolist(), scores.score.tolist(), strict=True))
        paused.sort(key=lambda run: (-latest.get(configs[run.config], 0), run.id))
        paused.sort(key=lambda run: -index.get(configs[run.config], -math.inf))
        return ended[:KEEP_ENDED] + paused[: 1 if is_over else KEEP_PAUSED]

    def first_stop(self, free: int, pauses: list[int] | None = None) -> int | None:
        """A run that cannot pause is cut short only if the budget could also train it again."""
        stop = next(iter(self._ledger.pauses if pauses is None else pauses), self._arm.steps)
        is_tight = self._ledger.can_pause is False and free < self._ledger.length + (stop or 0)
        return self._arm.steps if is_tight else stop

    def _ranking(self, standing: Standing) -> list[str]:
        """Configs by estimated true score, after those that were better tried and never failed."""
        evidence = self.race.evidence
        enough = 1 if self._spec.objective.is_mean else STABLE_SEEDS
        tried = np.minimum(standing.finished, enough)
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
                is_full = not ledger.configs or number < int(np.interp(self._spec.budget, *IN_FULL))
                return Move(params, self._arm.steps if is_full else self.first_stop(free), point)
        return self._unseen(free)

    def _proof(self, standing: Standing, is_open: np.ndarray, free: int) -> Move | None:
        """The seeds that whoever leads must have, whatever the model thinks of their worth."""
        leader = np.lexsort((standing.means, standing.sound & (standing.finished > 0)))[-1]
        if not self._spec.objective.is_mean:
            seeds = max(round(math.sqrt(self._spec.budget)), STABLE_SEEDS)  # to show a spread
        else:
            # The model takes luck to be normal, and one run may have had far more than that. But
            # a paused run that looks better still needs the last of the budget more.
            is_late = 10 * free <= self._spec.budget * self._ledger.length
            seeds = 2 if is_late and leader == standing.means.argmax() else 1
        if is_open[leader] and standing.seeds[leader] < seeds:
            return self._another_seed(standing.configs[leader], self._arm.steps)
        return None

    def _is_open(self, standing: Standing) -> np.ndarray:
        """Which configs could use another seed."""
        is_open = standing.sound & (standing.finished > 0) & (standing.seeds < MAX_SEEDS)
        return is_open & (not self.race.evidence.is_noiseless())

    def _known_offers(
        self, standing: Standing, pace: Pace, paused: list[Run], is_open: np.ndarray
    ) -> dict[int, list[Offer]]:
        """Paused runs and the best further seed, by the stop that each would go to."""
        prospects = standing.prospects()
        indices = prospects.gittins(standing.price)
        offers: dict[int, list[Offer]] = {}
        for run in paused:
            if (place := standing.place.get(self._ledger.configs[run.config])) is not None:
                offer = indices[place], partial(self._continued, run, pace)
                offers.setdefault(pace.after(run.reached), []).append(offer)
        is_useful = is_open & (prospects.gain() > SETTLED)
        if is_useful.any():
            best = np.where(is_useful, indices, -np.inf).argmax()
            take = partial(self._another_seed, standing.configs[best], self._arm.steps)
            offers.setdefault(pace.stops[-1], []).append((indices[best], take))
        return offers

    def _new_offers(self, standing: Standing, pace: Pace, free: int) -> list[Offer]:
        """The best config of which the model knows nothing."""
        ledger, evidence = self._ledger, self.race.evidence
        state = [self._spec.search_seed, len(ledger.configs), len(evidence.readings.score)]
        random = np.random.default_rng(state)
        rows, prospects = standing.newcomers(random)
        looks_elsewhere = False
        if prospects.gain()[:1].sum() < LITTLE_GAIN and free >= FOLLOW_UP_RUNS * ledger.length:
            if self._owes_full_run(pace):
                standing, looks_elsewhere = self.race.standing(sceptical=True), True
            else:
                looks_elsewhere = (len(ledger.configs) + 1) % ELSEWHERE == 0
        if looks_elsewhere:  # a model that has found a plateau would never leave it
            rows = np.vstack([standing.outsiders(random), rows])
        stop = self.first_stop(free, standing.pauses)

        def propose() -> Move | None:
            found = self._proposer.propose(standing, rows)
            return Move(found[1], stop, found[0]) if found else None

        offers: list[Offer] = [(index, propose) for index in prospects.gittins(standing.price)[:1]]
        if not looks_elsewhere and (overlooked := standing.overlooked(random)):
            offers.append((overlooked[1], partial(self._revived, overlooked[0], stop)))
        if not self._arm.space.is_finite():
            # Once it has converged, all of the model's ideas may round to known configs.
            offers.append((-math.inf, partial(self._spread_move, free)))
        return offers

    def _owes_full_run(self, pace: Pace) -> bool:
        """Curves may cross later than most runs are followed, and only full runs can show that.

        So a sceptic, who ignores every early reading, gets as many of them as a search without
        early stopping would spend on its opening and on looking elsewhere.
        """
        budget = self._spec.budget
        if budget < DOUBT_BUDGET or len(pace.stops) == 1 or not self.race.evidence.finished:
            return False
        return pace.unraced + 1 <= min(OPENING + budget / ELSEWHERE, DOUBT_SHARE * budget)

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

    def _continued(self, run: Run, pace: Pace) -> Move:
        stop = pace.after(run.reached)
        params = self._ledger.history.params[run.config]
        return Move(params, self._arm.steps if stop == pace.stops[-1] else stop, seed=run.seed)

    def _another_seed(self, config: int, stop: int | None) -> Move:
        return Move(self._ledger.history.params[self._ledger.names[config]], stop)

    def _revived(self, config: int, stop: int | None) -> Move:
        """A stopped run goes on if it still can, and otherwise another seed takes its place."""
        name = self._ledger.names[config]
        seed = next((run.seed for run in self._ledger.paused() if run.config == name), None)
        return self._another_seed(config, stop)._replace(seed=seed)


def _best(offers: list[Offer]) -> Move | None:
    ranked = sorted(offers, key=lambda offer: -offer[0])
    return next((move for _, take in ranked if (move := take())), None)
