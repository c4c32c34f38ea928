"""One round of growth's EM: assign the admitted points, then refit the map."""

from dataclasses import dataclass

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, squared_lengths
from tiepoint.algorithms.bend import Polynomial, fit_polynomial
from tiepoint.algorithms.clustering_matrix import pair_likelihoods, steadiness
from tiepoint.algorithms.point_matching.cloud import Cloud
from tiepoint.algorithms.point_matching.evidence import INSIDE

# Variances are in squared spacings of B.
TIGHT = 5e-4  # too small to hide false pairs or any perspective
_NOISY = 0.004  # from here on, a point's partner is often not the nearest
_LEAST_VARIANCE = 1e-8
_FEWEST_PAIRS = 3.5
_MOST_INFLUENCE = 1 - 1e-9


@dataclass(frozen=True, eq=False)
class Start:
    """Where a map puts some rows of A, and the variance of each prediction."""

    rows: Indices
    predicted: Floats
    spread: Floats
    horizon: Floats | None = None
    """For a map in perspective, how depth changes with the offset from the first row."""


@dataclass(frozen=True, eq=False)
class Round:
    polynomial: Polynomial
    leverage: Floats
    """At every point of the pool. The other arrays have an entry for each of `rows`."""
    rows: Indices
    partners: Indices
    chances: Floats
    """The probability that each row's nearest point is its partner."""
    misses: Floats
    pulls: Floats
    """Each row's weight in the fit."""
    residuals: Floats
    count: float
    variance: float
    density: float
    share: float
    score: float
    """Log likelihood ratio, against chance, of the predictions that the round began with."""

    @property
    def noise(self) -> float:
        """The variance in squared spacings."""
        return self.variance * self.density

    def is_like(self, last: "Round") -> bool:
        # Among clutter the variance falls slowly, and stopping early would keep false pairs.
        least = 0.88 if self.noise > TIGHT else 0.5
        return self.count < 1.01 * last.count + 0.2 and least < self.variance / last.variance < 1.1

    def doubt(self, basis: Floats, most_bend: Floats) -> Floats:
        """The map's variance at each point, in noise variances, if the point had no say in it.

        That is the leverage, and more where no pairs show that the map does not curve.
        """
        squared_scale = squared_lengths(self.polynomial.coefficients[1:3]).sum() / 2
        curving = self.polynomial.leverage_of_next_degree(basis)
        doubt = self.leverage + np.minimum(curving, most_bend * squared_scale / self.variance)
        doubt[self.rows] /= 1 - self._influence()
        return np.asarray(doubt)

    def honest_misses(self) -> Floats:
        """The squared misses, without the part that the fit took away by following each pair."""
        return self.misses / np.maximum(1 - self._influence(), 0.05)

    def next_start(self, rows: Indices, basis: Floats, doubt: Floats) -> Start:
        """Predict each row without its own pair, so that a false pair cannot vouch for itself."""
        predicted, spread = self.polynomial.at(basis), 1 + doubt
        freedom = 2 * max(self.count - self.polynomial.terms, 1.5)
        gain = 1 / (1 - self._influence())
        predicted[self.rows] -= (gain - 1)[:, None] * self.residuals
        own = self.pulls * gain * squared_lengths(self.residuals) / (self.variance * freedom)
        spread[self.rows] *= np.maximum(1 - own, 0.1)
        return Start(rows, predicted[rows], spread[rows] * (self.variance * (1 + 8 / freedom)))

    def _influence(self) -> Floats:
        return np.minimum(self.pulls * self.leverage[self.rows], _MOST_INFLUENCE)


def fit_round(ready: Start, basis: Floats, b: Cloud, last: Round | None) -> Round | None:
    """`ready.rows` are columns of `basis`. None if too few pairs are left to fix a map."""
    if not np.isfinite(ready.predicted).all():
        return None
    is_noisy = last is not None and last.noise > _NOISY
    partners = b.nearest(ready.predicted, 3 if is_noisy else 1)
    targets, densities = b.points.take(partners, 0), b.density(partners[:, 0]).astype(float)
    misses, spread = squared_lengths(targets - ready.predicted[:, None]), ready.spread[:, None]
    share = last.share if last else 0.5
    odds = pair_likelihoods(misses, spread) * (share / (1 - share) / densities)[:, None]
    totals = 1 + odds.sum(1)
    chances = odds / totals[:, None]
    count = float(chances.sum())
    if not count > _FEWEST_PAIRS:
        return None

    weights = chances * steadiness(misses, spread) + 1e-300
    weights *= count / weights.sum()
    pulls = weights.sum(1)
    means = (
        np.einsum("ij,ijk->ik", weights, targets) / pulls[:, None] if is_noisy else targets[:, 0]
    )
    density = count / float(pulls @ (1 / densities))
    known, floor = basis.take(ready.rows, 1), _LEAST_VARIANCE / density
    polynomial = fit_polynomial(known, means, pulls, floor)
    fitted = polynomial.at(known)
    misses = squared_lengths(targets - fitted[:, None])
    inside = int(np.count_nonzero(misses[:, 0] * densities < INSIDE))
    return Round(
        polynomial=polynomial,
        leverage=polynomial.leverage(basis),
        rows=ready.rows,
        partners=partners[:, 0],
        chances=chances[:, 0],
        misses=misses[:, 0],
        pulls=pulls,
        residuals=means - fitted,
        count=count,
        variance=float(np.vdot(weights, misses)) / (2 * max(count - polynomial.terms, 0.5)) + floor,
        density=density,
        share=(count + 1) / (max(inside, count) + 2),
        score=float(np.log(totals * (1 - share)).sum()),
    )
