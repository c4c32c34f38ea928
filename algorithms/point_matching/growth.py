"""Seed and grow: guided matching by EM, which admits points as their standard error allows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, Mask, squared_lengths
from tiepoint.algorithms.bend import Polynomial, monomials, most_terms
from tiepoint.algorithms.false_alarms import SIGNIFICANT
from tiepoint.algorithms.point_matching.cloud import Cloud
from tiepoint.algorithms.point_matching.em import EmStep, PointPrediction, em_step
from tiepoint.algorithms.point_matching.evidence import INSIDE, evidence_for

# Variances are in squared spacings of B.
_SAFE = 0.02  # the map's own variance at a point, up to which its nearest point means something
_LONGEST_LEAP = 0.3  # the same, for crossing a gap once nothing safe is left
_HOPELESS = 0.12
_SAME_PLACE = 0.3

POOL = 800  # a large set lends this many points near the seed, and as many from all over
_CURVATURE = 0.1  # of a strong perspective: the deformation at A's typical radius, as a share of it
_STEPS, _LONGEST_CYCLE = 50, 4
_PACE = 3  # the factor by which the admitted points may grow in one step
_CREEPING, _NEXT_TO_NONE = 1.2, 1.02  # such factors
_SECURE = 7.5  # the score that a map needs to leap
_LEAST_DEPTH = 0.05  # relative to the centre's; points at the horizon have no image
_CLEARLY_BETTER = 1.3  # evidence
_NUDGE = 1e-6


@dataclass(frozen=True, eq=False)
class PointHypothesis:
    """A smooth map between the clouds. It may curve, so as to follow perspective or distortion."""

    centre: Floats
    horizon: Floats | None
    polynomial: Polynomial
    variance: float
    """Of an inlier's residual, per axis."""
    density: float
    """Of B's points around the inliers."""
    share: float
    """Of A's points that land among B's, the share of inliers."""
    rows: Indices
    partners: Indices
    """With `rows`, the inliers among the points that were grown through."""
    inside: Indices
    """The points that were grown through and land among B's."""
    evidence: float
    """−log10 NFA."""

    @property
    def is_verified(self) -> bool:
        return self.evidence > SIGNIFICANT

    @property
    def is_affine(self) -> bool:
        return self.horizon is None and not self.polynomial.is_curved

    @property
    def is_mirrored(self) -> bool:
        return bool(np.linalg.det(self.polynomial.linear) < 0)

    @property
    def noise(self) -> float:
        """The variance in squared spacings."""
        return self.variance * self.density

    @property
    def blur(self) -> float:
        """The same as a seed sees it, being affine."""
        return self.noise

    def at(self, points: Floats) -> Floats:
        return self.polynomial.at(self._basis(points))

    def puts(self, points: Floats, targets: Floats, density: float | Floats) -> Mask:
        """Whether the map puts each point (…×d) so near its target that they would pair alike."""
        mapped = self.at(points.reshape(-1, points.shape[-1])).reshape(points.shape)
        return squared_lengths(mapped - targets) * density < _SAME_PLACE

    def jacobian(self, points: Floats) -> Floats:
        """The local linear map (n×d×d) at each point."""
        nudged = points + _NUDGE * np.eye(points.shape[1] + 1, points.shape[1])[:, None]
        moved = self.at(np.concatenate(nudged)).reshape(nudged.shape)
        return np.asarray((moved[:-1] - moved[-1]).transpose(1, 2, 0) / _NUDGE)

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


def grow(start: PointPrediction, a: Cloud, b: Cloud, noisiest: float) -> PointHypothesis | None:
    """The best state that the start leads to, as a leap across a gap can do harm as well as good.

    None if the map falls apart, or its variance in squared spacings passes `noisiest`.
    """
    pool, centre = _pool(start, a), a.points[start.rows[0]]
    offsets = _unforeshortened(a.points[pool] - centre, start.horizon)
    start, states = replace(start, rows=np.searchsorted(pool, start.rows)), []
    # Between two rounded sets many pairs coincide exactly, and would drive out the others.
    rounding = a.pixel_area and b.pixel_area / 6
    for step in _converged_steps(start, offsets, b, rounding, min(noisiest, _HOPELESS)):
        rows, inliers = pool[step.rows], step.probabilities > 0.5
        used_up = step.polynomial.terms + (start.horizon is not None)
        evidence = evidence_for(a, b, rows, step.partners, step.studentised_squares(), used_up)
        states.append(
            PointHypothesis(
                centre=centre,
                horizon=start.horizon,
                polynomial=step.polynomial,
                variance=step.variance,
                density=step.density,
                share=step.share,
                rows=rows[inliers],
                partners=step.partners[inliers],
                inside=rows[step.squares * step.density < INSIDE],
                evidence=evidence,
            )
        )
    return best_of(states) if states else None


def best_of(hypotheses: list[PointHypothesis]) -> PointHypothesis:
    """The first, unless a later one is clearly better: a few false pairs more always help a bit."""
    best = hypotheses[0]
    for other in hypotheses[1:]:
        if other.evidence > best.evidence + _CLEARLY_BETTER:
            best = other
    return best


def _converged_steps(
    start: PointPrediction, offsets: Floats, b: Cloud, least_variance: float, noisiest: float
) -> Iterator[EmStep]:
    """Alternate assignment and least squares, and yield each time that no safe point is left."""
    basis = monomials(offsets, most_terms(min(len(offsets), len(b)), b.dimensions))
    most_deformation = (_CURVATURE * squared_lengths(offsets)) ** 2
    last, inliers_before_leap = None, 0.0
    for done in range(_STEPS):
        now = em_step(start, basis, b, least_variance, last)
        if now is None or not now.noise < noisiest:
            return
        map_variance = now.map_variance(basis, most_deformation)
        rows = _admitted(now, map_variance)
        if done >= _STEPS - _LONGEST_CYCLE:  # a false pair can come and go for ever
            yield now
        elif last and now.has_converged(last) and len(rows) <= _CREEPING * len(now.rows):
            if now.inliers < inliers_before_leap + 1:
                return
            yield now
            inliers_before_leap, rows = now.inliers, _leap(now, map_variance, rows)
            if len(rows) <= _NEXT_TO_NONE * len(now.rows):
                return
        start, last = now.predict(rows, basis, map_variance), now


def _admitted(now: EmStep, map_variance: Floats) -> Indices:
    safe = np.flatnonzero(map_variance < max(_SAFE / now.noise, 1))
    most = _PACE * len(now.rows)
    return safe if len(safe) <= most else np.argpartition(map_variance, most)[:most]


def _leap(now: EmStep, map_variance: Floats, admitted: Indices) -> Indices:
    """The admitted points and the likeliest few beyond a gap, as between two clusters."""
    if now.score < _SECURE:
        return admitted
    beyond = np.argsort(map_variance)[len(admitted) : 2 * len(admitted)]
    return np.concatenate([admitted, beyond[now.leverage[beyond] * now.noise < _LONGEST_LEAP]])


def _pool(start: PointPrediction, a: Cloud) -> Indices:
    if len(a) <= 2 * POOL:
        return np.arange(len(a))
    near = a.nearest(a.points[start.rows[:1]], POOL)[0]
    return np.unique(np.concatenate([start.rows, near, a.shuffled[:POOL]]))


def _unforeshortened(offsets: Floats, horizon: Floats | None) -> Floats:
    """Offsets from which a homography with this horizon is an affine map."""
    if horizon is None:
        return offsets
    return np.asarray(offsets / np.maximum(1 + offsets @ horizon, _LEAST_DEPTH)[:, None])
