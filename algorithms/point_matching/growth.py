"""From a seed to the whole overlap: EM on the points whose leverage makes them safe to admit."""

from dataclasses import dataclass, replace

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices
from tiepoint.algorithms.bend import Polynomial, fit_polynomial, monomials, most_terms
from tiepoint.algorithms.clustering_matrix import pair_likelihoods, steadiness
from tiepoint.algorithms.model_choice import squared_lengths
from tiepoint.algorithms.point_matching.cloud import Cloud
from tiepoint.algorithms.point_matching.evidence import INSIDE, PROOF, log_false_alarms

# Variances are in squared spacings of B.
_SAFE = 0.02  # the map's own variance at a point, up to which its nearest point means something
_NOISY = 0.004  # from here on, a point's partner is often not the nearest
_HOPELESS = 0.12
_LEAST_VARIANCE = 1e-8
_POOL = 800  # a large set lends this many points near the seed, and as many from all over
_CURVATURE = 0.1  # of a strong perspective: the bend at A's typical radius, as a share of it
_STEP = 1e-6
_ROUNDS = 40
_PACE = 3  # the factor by which the admitted points may grow in one round
_SECURE, _SETBACKS = 20.0, 2  # below this score, a map may fail to improve only so often
_PROMISING = 10.0  # log false alarms
_REPAIRS = 3
_PATCH = 17
_PATCHY = 1.8  # times the variance that pairs strewn at random would show between patches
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
    inside: Indices
    """The points that were grown through and land among B's."""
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


@dataclass(frozen=True, eq=False)
class _Round:
    """One round of EM on some rows of the pool."""

    rows: Indices
    partners: Indices
    weights: Floats
    """The probability that each row's nearest point is its partner."""
    misses: Floats
    polynomial: Polynomial
    count: float
    variance: float
    density: float
    share: float
    score: float
    """Log likelihood ratio of the last round's predictions against chance."""


def grow(start: Start, a: Cloud, b: Cloud, noisiest: float = _HOPELESS) -> Growth | None:
    """The map that the start leads to, or None if it falls apart or passes `noisiest`."""
    noisiest = min(noisiest, _HOPELESS)
    best = _spread(start, a, b, noisiest)
    for _ in range(_REPAIRS):
        core = _sound_core(best, a, b) if best and best.log_false_alarms < _PROMISING else None
        again = core and _spread(core, a, b, noisiest)
        if not (best and again and again.log_false_alarms < best.log_false_alarms - 1):
            break
        best = again
    return best


def _spread(start: Start, a: Cloud, b: Cloud, noisiest: float) -> Growth | None:
    """Alternate assignment and least squares until no more points join."""
    pool, centre = _pool(start, a), a.points[start.rows[0]]
    offsets = a.points[pool] - centre
    basis = monomials(offsets, most_terms(min(len(pool), len(b))))
    most_bend = (_CURVATURE * squared_lengths(offsets)) ** 2
    ready = replace(start, rows=np.searchsorted(pool, start.rows))
    last, setbacks = None, 0
    for _ in range(_ROUNDS):
        now = _refit(ready, basis, b, last)
        if now is None or not now.variance * now.density < noisiest:
            return None
        setbacks += bool(last and now.score < min(last.score + 1, _SECURE))
        if setbacks > _SETBACKS:
            return None
        leverage = now.polynomial.leverage(basis)
        # The map may curve where it has no pairs yet, by more than its own leverage admits.
        doubt = leverage + np.minimum(
            now.polynomial.leverage_of_next_degree(basis),
            most_bend * (squared_lengths(now.polynomial.coefficients[1:3]).mean() / now.variance),
        )
        rows = _safe(doubt, now.variance * now.density)
        if last and _is_settled(last, now) and len(rows) <= 1.02 * len(now.rows):
            break
        if len(rows) > (most := _PACE * len(now.rows)):
            rows = np.argpartition(doubt, most)[:most]
        spread = now.variance * (1 + 2 / now.count) * (1 + doubt[rows])
        ready, last = Start(rows, now.polynomial.at(basis)[rows], spread), now
    assert now is not None
    # Each miss is judged as if its own pair had been left out of the fit.
    honest = now.misses / np.maximum(1 - now.weights * leverage[now.rows], 0.05)
    alarms = log_false_alarms(a, b, pool[now.rows], now.partners, honest, now.polynomial.terms)
    likely = now.weights > 0.5
    pairs = pool[now.rows[likely]], now.partners[likely]
    inside = pool[now.rows[now.misses * now.density < INSIDE]]
    return Growth(
        centre, now.polynomial, now.variance, now.density, now.share, *pairs, inside, alarms
    )


def _sound_core(growth: Growth, a: Cloud, b: Cloud) -> Start | None:
    """A fresh start from the best-matched part, if the map holds there and fails elsewhere.

    A few false pairs far out can pin a map in a partly right state, which no round of EM leaves.
    """
    inside = growth.inside
    if len(inside) < 2 * _PATCH or not len(growth.rows):
        return None
    if len(a) <= 2 * _POOL:
        rings = a.rings(inside, _PATCH)
    else:
        rings = inside[Cloud(a.points[inside]).rings(np.arange(len(inside)), _PATCH)]
    paired, counted = np.zeros(len(a)), np.zeros(len(a))
    counted[inside] = paired[growth.rows] = 1
    hits, tries = (paired * counted)[rings].sum(1), counted[rings].sum(1)
    share = hits.sum() / tries.sum()
    excess = hits - share * tries
    if excess @ excess <= _PATCHY * (share * (1 - share) + 0.02) * tries.sum():
        return None
    rows = a.rings(inside[[excess.argmax()]], 2 * _PATCH)[0]
    return Start(rows, growth.at(a.points[rows]), np.full(len(rows), growth.variance))


def _refit(ready: Start, basis: Floats, b: Cloud, last: _Round | None) -> _Round | None:
    if not np.isfinite(ready.predicted).all():
        return None
    is_noisy = last is not None and last.variance * last.density > _NOISY
    partners = b.nearest(ready.predicted, 3 if is_noisy else 1)
    targets, densities = b.points.take(partners, 0), b.density(partners[:, 0]).astype(float)
    misses, spread = squared_lengths(targets - ready.predicted[:, None]), ready.spread[:, None]
    share = last.share if last else 0.5
    odds = pair_likelihoods(misses, spread) * (share / (1 - share) / densities)[:, None]
    totals = 1 + odds.sum(1)
    chances, score = odds / totals[:, None], float(np.log(totals * (1 - share)).sum())
    weights = chances.sum(1)
    count = float(weights.sum())
    if not count > _FEWEST_PAIRS:
        return None

    density = count / float(weights @ (1 / densities))
    pulls = chances * steadiness(misses, spread)
    pulls *= count / pulls.sum()
    pull = pulls.sum(1)
    means = np.einsum("ij,ijk->ik", pulls, targets) / pull[:, None] if is_noisy else targets[:, 0]
    known, floor = basis.take(ready.rows, 1), _LEAST_VARIANCE / density
    polynomial = fit_polynomial(known, means, pull, floor)
    misses = squared_lengths(targets - polynomial.at(known)[:, None])
    variance = float(np.vdot(pulls, misses)) / (2 * max(count - polynomial.terms, 0.5)) + floor
    inside = int(np.count_nonzero(misses[:, 0] * densities < INSIDE))
    share = (count + 1) / (max(inside, count) + 2)
    nearest = partners[:, 0], chances[:, 0], misses[:, 0]
    return _Round(ready.rows, *nearest, polynomial, count, variance, density, share, score)


def _is_settled(last: _Round, now: _Round) -> bool:
    return now.count < 1.01 * last.count + 0.2 and 0.8 < now.variance / last.variance < 1.05


def _safe(leverage: Floats, variance: float) -> Indices:
    return np.flatnonzero(leverage < max(_SAFE / variance, 1))


def _pool(start: Start, a: Cloud) -> Indices:
    if len(a) <= 2 * _POOL:
        return np.arange(len(a))
    near = a.nearest(a.points[start.rows[:1]], _POOL)[0]
    return np.unique(np.concatenate([start.rows, near, a.shuffled[:_POOL]]))
