"""From a seed to the whole overlap: EM on the points whose leverage makes them safe to admit."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, Mask, squared_lengths
from tiepoint.algorithms.bend import Polynomial, monomials, most_terms
from tiepoint.algorithms.point_matching.cloud import Cloud
from tiepoint.algorithms.point_matching.evidence import INSIDE, PROOF, log_false_alarms
from tiepoint.algorithms.point_matching.rounds import Round, Start, fit_round

# Variances are in squared spacings of B.
_SAFE = 0.02  # the map's own variance at a point, up to which its nearest point means something
_LONGEST_LEAP = 0.3  # the same, for crossing a gap once nothing safe is left
_HOPELESS = 0.12
_SAME_PLACE = 0.3

POOL = 800  # a large set lends this many points near the seed, and as many from all over
_CURVATURE = 0.1  # of a strong perspective: the bend at A's typical radius, as a share of it
_ROUNDS, _LONGEST_CYCLE = 50, 4
_PACE = 3  # the factor by which the admitted points may grow in one round
_CREEPING, _NEXT_TO_NONE = 1.2, 1.02  # such factors
_SECURE, _SETBACKS = 15.0, 2  # below this score, a map may fail to improve only so often
_LEAST_DEPTH = 0.05  # relative to the centre's; points at the horizon have no image
_CLEARLY_BETTER = 3.0  # log false alarms
_STEP = 1e-6


@dataclass(frozen=True, eq=False)
class Growth:
    """A smooth map between the clouds. It may curve, so as to follow perspective or distortion."""

    centre: Floats
    horizon: Floats | None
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

    @property
    def is_affine(self) -> bool:
        return self.horizon is None and not self.polynomial.is_curved

    @property
    def noise(self) -> float:
        """The variance in squared spacings."""
        return self.variance * self.density

    def at(self, points: Floats) -> Floats:
        return self.polynomial.at(self._basis(points))

    def puts(self, points: Floats, targets: Floats, density: float | Floats) -> Mask:
        """Whether the map puts each point (…×2) so near its target that they would pair alike."""
        mapped = self.at(points.reshape(-1, 2)).reshape(points.shape)
        return squared_lengths(mapped - targets) * density < _SAME_PLACE

    def slopes(self, points: Floats) -> Floats:
        """The local linear map (n×2×2) at each point."""
        moved = self.at((points + _STEP * np.eye(3, 2)[:, None]).reshape(-1, 2)).reshape(3, -1, 2)
        return np.asarray((moved[:2] - moved[2]).transpose(1, 2, 0) / _STEP)

    def leverage(self, points: Floats) -> Floats:
        return self.polynomial.leverage(self._basis(points))

    def reach(self, points: Floats) -> tuple[Indices, Floats]:
        """The points at which the map can be trusted, and where it puts them."""
        basis = self._basis(points)
        limit = max(_SAFE / self.noise, 1)
        rows = np.flatnonzero(self.polynomial.leverage(basis) < limit)
        return rows, self.polynomial.at(basis).take(rows, 0)

    def _basis(self, points: Floats) -> Floats:
        return monomials(
            _unforeshortened(points - self.centre, self.horizon), self.polynomial.terms
        )


def grow(start: Start, a: Cloud, b: Cloud, noisiest: float) -> Growth | None:
    """The best state that the start leads to, as a leap across a gap can do harm as well as good.

    None if the map falls apart, or its variance in squared spacings passes `noisiest`.
    """
    pool, centre = _pool(start, a), a.points[start.rows[0]]
    offsets = _unforeshortened(a.points[pool] - centre, start.horizon)
    ready = replace(start, rows=np.searchsorted(pool, start.rows))
    growths = []
    for state in _resting_states(ready, offsets, b, min(noisiest, _HOPELESS)):
        rows, likely = pool[state.rows], state.chances > 0.5
        used_up = state.polynomial.terms + (start.horizon is not None)
        alarms = log_false_alarms(a, b, rows, state.partners, state.honest_misses(), used_up)
        growths.append(
            Growth(
                centre=centre,
                horizon=start.horizon,
                polynomial=state.polynomial,
                variance=state.variance,
                density=state.density,
                share=state.share,
                rows=rows[likely],
                partners=state.partners[likely],
                inside=rows[state.misses * state.density < INSIDE],
                log_false_alarms=alarms,
            )
        )
    return best_of(growths) if growths else None


def best_of(growths: list[Growth]) -> Growth:
    """The first, unless a later one is clearly better: a few false pairs more always help a bit."""
    best = growths[0]
    for growth in growths[1:]:
        if growth.log_false_alarms < best.log_false_alarms - _CLEARLY_BETTER:
            best = growth
    return best


def _resting_states(ready: Start, offsets: Floats, b: Cloud, noisiest: float) -> Iterator[Round]:
    """Alternate assignment and least squares, and yield each time that no safe point is left."""
    basis = monomials(offsets, most_terms(min(len(offsets), len(b))))
    most_bend = (_CURVATURE * squared_lengths(offsets)) ** 2
    last, setbacks, rested_at = None, 0, 0.0
    for done in range(_ROUNDS):
        now = fit_round(ready, basis, b, last)
        if now is None or not now.noise < noisiest:
            return
        setbacks += bool(last and now.score < min(last.score + 1, _SECURE))
        if setbacks > _SETBACKS and now.noise > _SAFE / 10:
            return
        doubt = now.doubt(basis, most_bend)
        rows = _admitted(now, doubt)
        if done >= _ROUNDS - _LONGEST_CYCLE:  # a false pair can come and go for ever
            yield now
        elif last and now.is_like(last) and len(rows) <= _CREEPING * len(now.rows):
            if now.count < rested_at + 1:  # the last leap gained nothing
                return
            yield now
            rested_at, rows = now.count, _leap(now, doubt, rows)
            if len(rows) <= _NEXT_TO_NONE * len(now.rows):
                return
        ready, last = now.next_start(rows, basis, doubt), now


def _admitted(now: Round, doubt: Floats) -> Indices:
    safe = doubt < max(_SAFE / now.noise, 1)
    most = _PACE * len(now.rows)
    return np.flatnonzero(safe) if safe.sum() <= most else np.argpartition(doubt, most)[:most]


def _leap(now: Round, doubt: Floats, admitted: Indices) -> Indices:
    """The admitted points and the likeliest few beyond a gap, as between two clusters."""
    if now.score < _SECURE / 2 or len(admitted) == len(doubt):
        return admitted
    order = np.argsort(doubt)[: 2 * len(admitted)]
    beyond = order[len(admitted) :]
    return np.concatenate([admitted, beyond[now.leverage[beyond] * now.noise < _LONGEST_LEAP]])


def _pool(start: Start, a: Cloud) -> Indices:
    if len(a) <= 2 * POOL:
        return np.arange(len(a))
    near = a.nearest(a.points[start.rows[:1]], POOL)[0]
    return np.unique(np.concatenate([start.rows, near, a.shuffled[:POOL]]))


def _unforeshortened(offsets: Floats, horizon: Floats | None) -> Floats:
    """Offsets from which a homography with this horizon is an affine map."""
    if horizon is None:
        return offsets
    return np.asarray(offsets / np.maximum(1 + offsets @ horizon, _LEAST_DEPTH)[:, None])
