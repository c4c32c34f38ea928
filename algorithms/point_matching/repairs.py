"""Second starts for a map that is right in one part of the field only."""

import numpy as np

from tiepoint.algorithms.arrays import Indices
from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.clustering_matrix import steadiness
from tiepoint.algorithms.errors import FitError
from tiepoint.algorithms.model_choice import choose_model, squared_lengths
from tiepoint.algorithms.point_matching.cloud import Cloud
from tiepoint.algorithms.point_matching.growth import POOL, Growth, grow
from tiepoint.algorithms.point_matching.rounds import Start
from tiepoint.algorithms.transform import apply, fit

_PROMISING = 10.0  # log false alarms
_REPAIRS = 3
_PATCH = 17
_PATCHY = 1.8  # times the variance that pairs strewn at random would show between patches
_SHOWS_CURVES = 30  # pairs with which growth notices perspective by itself
_REWEIGHTINGS = 3


def grow_and_repair(start: Start, a: Cloud, b: Cloud, noisiest: float) -> Growth | None:
    growth = grow(start, a, b, noisiest)
    if growth is None or growth.log_false_alarms > _PROMISING:
        return growth
    for _ in range(_REPAIRS):
        starts = [_sound_core(growth, a)]
        if starts[0] or growth.polynomial.is_curved or len(growth.rows) < _SHOWS_CURVES:
            starts.append(_in_perspective(growth.rows, growth.partners, a, b))
        others = [other for start in starts if start and (other := grow(start, a, b, noisiest))]
        best = min([growth, *others], key=lambda other: other.log_false_alarms)
        if best.log_false_alarms > growth.log_false_alarms - _PROMISING:
            return best
        growth = best
    return growth


def join(first: Growth, second: Growth, a: Cloud, b: Cloud) -> Growth | None:
    """One map in perspective through the pairs of two that hold in separate parts, if one fits."""
    rows, partners = np.r_[first.rows, second.rows], np.r_[first.partners, second.partners]
    if min(len(np.unique(rows)), len(np.unique(partners))) < 0.9 * len(rows):
        return None
    start = _in_perspective(rows, partners, a, b)
    whole = start and grow_and_repair(start, a, b, np.inf)
    least = min(first.log_false_alarms, second.log_false_alarms)
    is_whole = whole and whole.log_false_alarms < least and len(whole.rows) > 0.9 * len(rows)
    return whole if is_whole else None


def _in_perspective(rows: Indices, partners: Indices, a: Cloud, b: Cloud) -> Start | None:
    """A start from the homography through the pairs, if they call for one.

    It reaches much farther than a polynomial, which can only follow perspective from close by.
    """
    if not len(rows):
        return None
    offsets, targets = a.points[rows] - a.points[rows[0]], b.points[partners]
    model, matrix = choose_model(offsets, targets)
    if model != Model.HOMOGRAPHY:
        return None
    for _ in range(_REWEIGHTINGS):
        misses = squared_lengths(targets - apply(matrix, offsets))
        variance = float(np.median(misses)) + 1e-30
        try:
            matrix = fit(model, offsets, targets, steadiness(misses, variance) ** 2)
        except FitError:
            return None
    spread = np.full(len(rows), variance)
    return Start(rows, apply(matrix, offsets), spread, matrix[2, :2] / matrix[2, 2])


def _sound_core(growth: Growth, a: Cloud) -> Start | None:
    """A fresh start from the best-matched part, if the map holds there and fails elsewhere.

    A few false pairs far out can pin a map in a partly right state, which no round of EM leaves.
    """
    inside = growth.inside
    if len(inside) < 2 * _PATCH or not len(growth.rows):
        return None
    if len(a) <= 2 * POOL:
        rings = a.rings(inside, _PATCH)
    else:
        rings = inside[Cloud(a.points[inside]).rings(np.arange(len(inside)), _PATCH)]
    paired, counted = np.zeros(len(a), bool), np.zeros(len(a), bool)
    counted[inside] = paired[growth.rows] = True
    hits, tries = (paired & counted)[rings].sum(1), counted[rings].sum(1)
    share = hits.sum() / tries.sum()
    excess = hits - share * tries
    if excess @ excess <= _PATCHY * (share * (1 - share) + 0.02) * tries.sum():
        return None
    rows = a.rings(inside[[excess.argmax()]], 2 * _PATCH)[0]
    return Start(rows, growth.at(a.points[rows]), np.full(len(rows), growth.variance))
