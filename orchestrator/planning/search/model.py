"""A Gaussian process over config, rung and seed.

A reading is the sum of the config's true score at that rung, the luck of its run, an offset of
its seed and an offset of its rung. The true score has a part from each dimension alone, a part
that dimensions of one kind have in common, a part from all of them together, and a part that no
other config shares. How strongly one rung foretells the next is fitted with the rest.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, lapack, solve_triangular
from scipy.optimize import minimize

from seedwise.orchestrator.planning.search.cube import Cube, Features
from seedwise.orchestrator.planning.search.evidence import Readings

# Priors, as centre and sd. Variances are logarithms; links between rungs are atanh(correlation).
JOINT, ALONE, COMMON = (0.1, 0.7), (0.3, 0.8), (-0.5, 1.0)
OWN, SEED, LUCK = (-3.0, 1.0), (-5.0, 1.5), (-3.3, 1.3)
RELEVANCE = (3.0, 2.3)  # the squared inverse length scale, times the number of dimensions
LINK, SCALE, RUNG_LUCK, LUCK_LINK = (1.5, 0.8), (0.0, 0.4), (0.7, 0.7), (0.4, 0.4)
OFFSET = 2.0  # the variance of a rung's mean
JITTER = 1e-5
ITERATIONS = 20


class Settings:
    """The model's parameters, unpacked from the vector that is fitted."""

    def __init__(self, vector: np.ndarray, dimensions: int) -> None:
        self.relevance = np.exp(vector[:dimensions]) / dimensions
        variances = np.exp(vector[dimensions : dimensions + 5])
        self.joint, self.alone, self.common, self.own, self.seed = variances
        self.signal, self.luck = _between_rungs(vector[dimensions + 5 :])


def _priors(dimensions: int, end: int) -> np.ndarray:
    rungs = [LUCK, LUCK_LINK, *[LINK] * end, *[SCALE] * end, *[RUNG_LUCK] * end]
    return np.array([*[RELEVANCE] * dimensions, JOINT, ALONE, COMMON, OWN, SEED, *rungs]).T


def _between_rungs(vector: np.ndarray) -> np.ndarray:
    """How true scores, and one run's luck, covary from rung to rung."""
    links, scales, lucks = vector[2:].reshape(3, -1)
    size = len(links) + 1
    signal = np.eye(size)
    for rung, link in enumerate(np.tanh(links)):
        signal[rung + 1, : rung + 1] = signal[: rung + 1, rung + 1] = (
            signal[rung, : rung + 1] * link
        )
    scale = np.exp(np.append(scales, 0))
    noise = np.exp((vector[0] + np.append(lucks, 0)) / 2)
    apart = np.abs(np.arange(size)[:, None] - np.arange(size))
    return np.array(
        [signal * np.outer(scale, scale), np.tanh(vector[1]) ** apart * np.outer(noise, noise)]
    )


def _stretched(cube: Cube, raw: Features, settings: Settings) -> Features:
    """Each dimension by its relevance."""
    root = np.sqrt(settings.relevance)
    share = np.sqrt(settings.relevance / settings.relevance.sum() * 3)
    return raw._replace(
        places=raw.places * root[cube.place_axes],
        effects=raw.effects * share[cube.effect_axes],
        common=raw.common * np.sqrt(3 / len(cube.axes)),
    )


def _matern(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The Matérn 5/2 kernel, and its slope in the squared distance."""
    squared = a @ (-10 * b.T)
    squared += 5 * (a * a).sum(1)[:, None]
    squared += 5 * (b * b).sum(1)
    distance = np.sqrt(np.abs(squared))
    decay = np.exp(-distance)
    slope = (1 + distance) * decay
    return slope + squared * decay / 3, slope


class Likelihood:
    """The negative log posterior of the parameters, and its gradient."""

    def __init__(self, cube: Cube, rows: np.ndarray, readings: Readings, end: int) -> None:
        configs, index = np.unique(readings.config, return_inverse=True)
        self._cube, self._raw = cube, cube.features(rows[configs])
        self._scores = readings.score - self._raw.expected[index]
        self._configs = np.eye(len(configs))[index]
        self._index = index
        self._rung, self._rungs = readings.rung, np.eye(end + 1)[readings.rung]
        self._same_seed, self._same_run, self._same_rung = _relations(readings)
        self.centre, self._sd = _priors(len(cube.axes), end)

    def __call__(self, vector: np.ndarray) -> tuple[float, np.ndarray]:
        cube, dimensions, rungs = self._cube, len(self._cube.axes), self._rungs
        s = Settings(vector, dimensions)
        places, effects, common, _ = _stretched(cube, self._raw, s)
        joint, slope = _matern(places, places)
        alone, alike = effects @ effects.T, common @ common.T
        configs = s.joint * joint + s.alone * alone + s.common * alike + s.own * np.eye(len(joint))
        configs = configs[self._index][:, self._index]
        signal = rungs @ s.signal @ rungs.T
        covariance = signal * configs + rungs @ s.luck @ rungs.T * self._same_run
        covariance += s.seed * self._same_seed + OFFSET * self._same_rung
        factor = _factor(covariance)
        inverse = lapack.dpotri(factor, lower=True)[0]
        inverse = inverse + inverse.T - np.diag(inverse.diagonal())
        weights = inverse @ self._scores
        loss = weights @ self._scores / 2 + np.log(factor.diagonal()).sum()

        by_entry = (inverse - np.outer(weights, weights)) / 2
        by_pair = self._configs.T @ (by_entry * signal) @ self._configs
        by_distance = by_pair * slope * (-5 / 6 * s.joint)
        by_place = 2 * (by_distance.sum(1) @ places**2 - (places * (by_distance @ places)).sum(0))
        by_effect = s.alone * (effects * (by_pair @ effects)).sum(0)
        by_relevance = (
            np.bincount(cube.place_axes, by_place, dimensions)
            + np.bincount(cube.effect_axes, by_effect, dimensions)
            - by_effect.sum() * s.relevance / s.relevance.sum()
        )
        by_variance = [
            s.joint * np.vdot(by_pair, joint),
            by_effect.sum(),
            s.common * np.vdot(by_pair, alike),
            s.own * by_pair.trace(),
            s.seed * np.vdot(by_entry, self._same_seed),
        ]
        by_matrix = np.array([rungs.T @ (by_entry * m) @ rungs for m in (configs, self._same_run)])
        # The two small matrices are cheap enough to differentiate numerically.
        tail, here = vector[dimensions + 5 :], np.array([s.signal, s.luck])
        by_rung = [
            np.vdot(by_matrix, _between_rungs(tail + nudge) - here) / 1e-6
            for nudge in np.eye(len(tail)) * 1e-6
        ]
        surprise = (vector - self.centre) / self._sd
        gradient = np.concatenate([by_relevance, by_variance, by_rung]) + surprise / self._sd
        return loss + surprise @ surprise / 2, gradient

    def best(self) -> Settings:
        def whitened(steps: np.ndarray) -> tuple[float, np.ndarray]:
            loss, gradient = self(self.centre + steps * self._sd)
            return loss, gradient * self._sd

        found = minimize(
            whitened,
            np.zeros(len(self.centre)),
            jac=True,
            method="L-BFGS-B",
            bounds=[(-5, 5)] * len(self.centre),
            options={"maxfun": ITERATIONS, "ftol": 1e-3},
        )
        return Settings(self.centre + found.x * self._sd, len(self._cube.axes))


def _relations(readings: Readings) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    config, seed, rung = (
        column[:, None] == column for column in (readings.config, readings.seed, readings.rung)
    )
    return seed & rung, seed & config, rung


def _factor(covariance: np.ndarray) -> np.ndarray:
    covariance.flat[:: len(covariance) + 1] += JITTER
    return cholesky(covariance.T, lower=True, overwrite_a=True, check_finite=False)


class Belief(NamedTuple):
    """About some configs' true final scores."""

    mean: np.ndarray
    variance: np.ndarray
    explained: np.ndarray  # whitened covariances with the readings


class Posterior:
    """Readings with a score of NaN, which come last, are under way: they only remove doubt."""

    def __init__(
        self, cube: Cube, rows: np.ndarray, readings: Readings, settings: Settings
    ) -> None:
        self._cube, self.settings, self._rung = cube, settings, readings.rung
        self.configs, self._index = np.unique(readings.config, return_inverse=True)
        self._features = _stretched(cube, cube.features(rows[self.configs]), settings)
        self._prior = shared = self._kernel(self._features, self._features)
        shared.flat[:: len(shared) + 1] += settings.own
        same_seed, same_run, same_rung = _relations(readings)
        rung, by_reading = readings.rung, shared[self._index]
        covariance = settings.signal[rung][:, rung] * by_reading[:, self._index]
        covariance += settings.luck[rung][:, rung] * same_run
        covariance += settings.seed * same_seed + OFFSET * same_rung
        self._factor = _factor(covariance)
        expected = self._features.expected
        scores = self._whiten(np.nan_to_num(readings.score - expected[self._index]))
        self._scores = np.where(np.isnan(readings.score), 0, scores)
        self.known = self._belief(by_reading, expected, shared.diagonal())

    def at(self, rows: np.ndarray) -> Belief:
        """About configs that have no reading."""
        s = self.settings
        features = _stretched(self._cube, self._cube.features(rows), s)
        prior = s.joint + s.own + s.alone * (features.effects**2).sum(1)
        prior += s.common * (features.common**2).sum(1)
        cross = self._kernel(self._features, features)[self._index]
        return self._belief(cross, features.expected, prior)

    def covariance(self, index: int) -> np.ndarray:
        """Of the known configs with one of them."""
        explained = self.known.explained
        return self._prior[index] + OFFSET - explained[:, index] @ explained

    def _kernel(self, a: Features, b: Features) -> np.ndarray:
        s = self.settings
        kernel = s.joint * _matern(a.places, b.places)[0] + (s.alone * a.effects) @ b.effects.T
        return kernel + (s.common * a.common) @ b.common.T if a.common.size else kernel

    def _belief(self, cross: np.ndarray, expected: np.ndarray, prior: np.ndarray) -> Belief:
        signal = self.settings.signal
        at_end = self._rung == len(signal) - 1
        explained = self._whiten(cross * signal[self._rung, -1:] + OFFSET * at_end[:, None])
        variance = prior + OFFSET - np.einsum("ij,ij->j", explained, explained)
        return Belief(expected + self._scores @ explained, np.maximum(variance, 1e-12), explained)

    def _whiten(self, columns: np.ndarray) -> np.ndarray:
        return solve_triangular(self._factor, columns, lower=True, check_finite=False)
