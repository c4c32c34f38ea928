"""From a seed to the whole overlap: EM on the points whose leverage makes them safe to admit."""

from dataclasses import dataclass

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices
from tiepoint.algorithms.bend import Polynomial, fit_polynomial, monomials, most_terms
from tiepoint.algorithms.clustering_matrix import pair_probabilities, steadiness
from tiepoint.algorithms.model_choice import squared_lengths
from tiepoint.algorithms.point_matching.cloud import Cloud
from tiepoint.algorithms.point_matching.evidence import INSIDE, PROOF, log_false_alarms

# Variances are in squared spacings of B.
_SAFE = 0.02  # the map's own variance at a point, up to which its nearest point means something
_HOPELESS = 0.12
_LEAST_VARIANCE = 1e-8
_POOL = 800  # a large set lends this many points near the seed, and as many from all over
_STEP = 1e-6
_ROUNDS = 40
_FEWEST_PAIRS = 3.5


@dataclass(frozen=True, eq=False)
class Start:
    """Where a first map puts some rows of A, and the variance of each prediction."""

    rows: Indices
    predicted: Floats
    spread: Floats


@dataclass(frozen=True, eq=False)
class Growth:
    """A smooth map between the clouds. It may curve, so as to follow perspective or distortion."""

    centre: Floats
    polynomial: Polynomial
    variance: float
    density: float
    share: float
    """Of A's points that land among B's, the share with a partner."""
    rows: Indices
    partners: Indices
    """With `rows`, the likely pairs among the points that were grown through."""
    log_false_alarms: float

    @property
    def is_proven(self) -> bool:
        return self.log_false_alarms < PROOF

    def at(self, points: Floats) -> Floats:
        return self.polynomial.at(monomials(points - self.centre, self.polynomial.terms))

    def slopes(self, points: Floats) -> Floats:
        """The local linear map (n×2×2) at each point."""
        here = self.at(points)
        return np.stack([self.at(points + step) - here for step in _STEP * np.eye(2)], -1) / _STEP

    def reach(self, points: Floats) -> tuple[Indices, Floats]:
        """The points at which the map can be trusted, and where it puts them."""
        basis = monomials(points - self.centre, self.polynomial.terms)
        rows = _safe(self.polynomial.leverage(basis), self.variance * self.density)
        return rows, self.polynomial.at(basis).take(rows, 0)


def grow(start: Start, a: Cloud, b: Cloud) -> Growth | None:
    """Alternate assignment and least squares until no point joins. None if the map falls apart."""
    pool, centre = _pool(start, a), a.points[start.rows[0]]
    basis = monomials(a.points[pool] - centre, most_terms(min(len(pool), len(b))))
    ready: Indices = np.searchsorted(pool, start.rows)
    predicted, spread = start.predicted, start.spread
    share, count, variance = 0.5, 0.0, 0.0
    for _ in range(_ROUNDS):
        if not np.isfinite(predicted).all():
            return None
        misses, partners = b.closest(predicted)
        densities = b.density(partners)
        weights = pair_probabilities(misses, spread, share, densities, partners)
        last_count, last_variance, count = count, variance, float(weights.sum())
        if not count > _FEWEST_PAIRS:
            return None
        density = count / float(weights @ (1 / densities))
        floor = _LEAST_VARIANCE / density
        pull, targets = weights * steadiness(misses, spread), b.points[partners]
        pull *= count / pull.sum()
        known = basis.take(ready, 1)
        polynomial = fit_polynomial(known, targets, pull, floor)
        everywhere, leverage = polynomial.at(basis), polynomial.leverage(basis)
        misses = squared_lengths(targets - everywhere[ready])
        freedom = 2 * max(count - polynomial.terms, 0.5)
        variance = float(pull @ misses) / freedom + floor
        if variance * density > _HOPELESS:
            return None
        share = (count + 1) / (max(int(np.count_nonzero(misses * densities < INSIDE)), count) + 2)
        grown, ready = ready, _safe(leverage, variance * density)
        if _is_settled(count, last_count, variance, last_variance) and len(ready) <= 1.02 * len(
            grown
        ):
            break
        predicted = everywhere[ready]
        spread = variance * (1 + 4 / freedom) * (1 + leverage[ready])
    # Each miss is judged as if its own pair had been left out of the fit.
    honest = misses / np.maximum(1 - pull * leverage[grown], 0.05)
    alarms = log_false_alarms(a, b, pool[grown], partners, honest, polynomial.terms)
    likely = weights > 0.5
    rows = pool[grown[likely]]
    return Growth(centre, polynomial, variance, density, share, rows, partners[likely], alarms)


def _is_settled(count: float, last_count: float, variance: float, last_variance: float) -> bool:
    return count < 1.01 * last_count + 0.2 and 0.8 < variance / last_variance < 1.1


def _safe(leverage: Floats, variance: float) -> Indices:
    return np.flatnonzero(leverage < max(_SAFE / variance, 1))


def _pool(start: Start, a: Cloud) -> Indices:
    if len(a) <= 2 * _POOL:
        return np.arange(len(a))
    near = a.nearest(a.points[start.rows[:1]], _POOL)[0]
    return np.unique(np.concatenate([start.rows, near, a.shuffled[:_POOL]]))
