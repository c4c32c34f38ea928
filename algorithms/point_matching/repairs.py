"""Restarts for a map that is right in one part of the field only, as in LO-RANSAC."""

from collections.abc import Iterator

import numpy as np

from tiepoint.algorithms.arrays import Indices, rms_length
from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.fitting import flat_models
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.model_choice import choose_model
from tiepoint.algorithms.point_matching.cloud import Cloud
from tiepoint.algorithms.point_matching.em import TIGHT, PointPrediction
from tiepoint.algorithms.point_matching.growth import PointHypothesis, best_of, grow
from tiepoint.algorithms.robust import least_median_residuals

PROMISING = 4.3  # evidence that a map may lack and still be repaired, and that a repair must add
_REPAIRS = 3
_FEW = 25  # pairs, among which two false ones can hide each other
SPARSE = 0.45  # share of inliers
NEARLY_ALL = 0.9
_CLEARLY_LESS = 0.5  # of the map's variance, that a trimmed fit must beat to be worth growing
_FEWEST_FOR_PERSPECTIVE = 9
_SAMPLES = 48  # if a third of the pairs are false, all are spoilt once in 40,000 times


def grow_and_repair(
    start: PointPrediction, a: Cloud, b: Cloud, noisiest: float = np.inf
) -> PointHypothesis | None:
    """`grow`, then restart for as long as that improves the map a great deal."""
    best = grow(start, a, b, noisiest)
    if best is None or best.evidence < -PROMISING:
        return best
    for _ in range(_REPAIRS):
        others = [grow(again, a, b, noisiest) for again in _restarts(best, a, b) if again]
        last, best = best, best_of([best, *filter(None, others)])
        if best.evidence < last.evidence + PROMISING:
            break
    return best


def _restarts(found: PointHypothesis, a: Cloud, b: Cloud) -> Iterator[PointPrediction | None]:
    """Each is tried only on the symptoms that call for it, so a clean map costs none."""
    is_curved, is_loose = found.polynomial.is_curved, found.noise > TIGHT
    if is_curved or is_loose or len(found.rows) < _FEW:
        to_beat = np.inf if is_curved else _CLEARLY_LESS * found.variance
        yield _trimmed(found.rows, found.partners, a, b, to_beat)
    if is_loose and found.share < SPARSE:  # among much clutter, a wide gate keeps itself wide
        yield narrowed(found, a, found.variance / 8)


def narrowed(found: PointHypothesis, a: Cloud, variance: float) -> PointPrediction:
    """The same map with a narrower gate."""
    rows = np.r_[found.rows[:1], np.setdiff1d(found.inside, found.rows[:1])]
    return PointPrediction(rows, found.at(a.points[rows]), np.full(len(rows), variance))


def join(
    first: PointHypothesis, second: PointHypothesis, a: Cloud, b: Cloud
) -> PointHypothesis | None:
    """One map in perspective through the pairs of two that hold in separate parts, if one fits."""
    rows, partners = np.r_[first.rows, second.rows], np.r_[first.partners, second.partners]
    if are_rivals(rows, partners):
        return None
    start = _trimmed(rows, partners, a, b, np.inf)
    whole = grow_and_repair(start, a, b) if start else None
    if whole is None or whole.evidence <= max(first.evidence, second.evidence):
        return None
    return whole if len(whole.rows) > NEARLY_ALL * len(rows) else None


def are_rivals(rows: Indices, partners: Indices) -> bool:
    """Whether two maps claim the same points, given their pairs together."""
    return min(len(np.unique(rows)), len(np.unique(partners))) < NEARLY_ALL * len(rows)


def _trimmed(
    rows: Indices, partners: Indices, a: Cloud, b: Cloud, to_beat: float
) -> PointPrediction | None:
    """From the half of the pairs that best fit one flat map, if their squares beat `to_beat`.

    This sheds false pairs, and in perspective it reaches much farther than a polynomial can.
    """
    if len(rows) < _FEWEST_FOR_PERSPECTIVE:
        return None
    from_a, targets = a.points[rows], b.points[partners]
    *_, richest = flat_models(a.dimensions)
    squares = least_median_residuals(richest, from_a, targets, _SAMPLES)
    better = np.argsort(squares)[: len(rows) // 2 + 3]
    if not squares[better[len(better) * 2 // 3]] < to_beat:
        return None
    offsets, targets = from_a[better] - from_a[better[0]], targets[better]
    model, matrix = choose_model(offsets, targets)
    positions = apply(matrix, offsets)
    variances = np.full(len(better), rms_length(targets - positions) ** 2 + 1e-30)
    horizon = matrix[2, :2] / matrix[2, 2] if model == Model.HOMOGRAPHY else None
    return PointPrediction(rows[better], positions, variances, horizon)
