"""Second starts for a map that is right in one part of the field only."""

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, squared_lengths
from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.fitting import homography_jacobian
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.model_choice import choose_model
from tiepoint.algorithms.point_matching.cloud import Cloud
from tiepoint.algorithms.point_matching.growth import POOL, Growth, best_of, grow
from tiepoint.algorithms.point_matching.rounds import TIGHT, Start

_PROMISING = 10.0  # log false alarms
_REPAIRS = 3
_PATCH = 17
_PATCHY = 1.8  # times the variance that pairs strewn at random would show between patches
_FEW = 25  # pairs, among which two false ones can hide each other
_SPARSE = 0.45  # share with partners
_NEARLY_ALL = 0.9
_CLEARLY_LESS = 0.5  # of the map's variance, that a trimmed fit must beat to be worth growing
_FEWEST_FOR_PERSPECTIVE = 9
_FOURS = 48  # if a third of the pairs are false, all are spoilt once in 40,000 times


def grow_and_repair(start: Start, a: Cloud, b: Cloud, noisiest: float) -> Growth | None:
    """`grow`, then second starts for as long as they improve the map a great deal."""
    growth = grow(start, a, b, noisiest)
    if growth is None or growth.log_false_alarms > _PROMISING:
        return growth
    for _ in range(_REPAIRS):
        others = [grow(again, a, b, noisiest) for again in _second_starts(growth, a, b)]
        best = best_of([growth, *filter(None, others)])
        if best.log_false_alarms > growth.log_false_alarms - _PROMISING:
            return best
        growth = best
    return growth


def _second_starts(growth: Growth, a: Cloud, b: Cloud) -> list[Start]:
    """Each repair is tried only on the symptoms that call for it, so a clean map costs none."""
    starts = [core := _sound_core(growth, a)]
    is_suspect = core is not None or growth.polynomial.is_curved
    if is_suspect or growth.noise > TIGHT or len(growth.rows) < _FEW:
        to_beat = np.inf if is_suspect else _CLEARLY_LESS * growth.variance
        starts.append(_from_better_half(growth.rows, growth.partners, a, b, to_beat))
    if growth.share < _SPARSE and growth.noise > TIGHT:
        starts.append(_narrowed(growth, a))
    return [start for start in starts if start]


def join(first: Growth, second: Growth, a: Cloud, b: Cloud) -> Growth | None:
    """One map in perspective through the pairs of two that hold in separate parts, if one fits."""
    rows, partners = np.r_[first.rows, second.rows], np.r_[first.partners, second.partners]
    if min(len(np.unique(rows)), len(np.unique(partners))) < _NEARLY_ALL * len(rows):
        return None
    start = _from_better_half(rows, partners, a, b, np.inf)
    whole = grow_and_repair(start, a, b, np.inf) if start else None
    least = min(first.log_false_alarms, second.log_false_alarms)
    is_whole = (
        whole and whole.log_false_alarms < least and len(whole.rows) > _NEARLY_ALL * len(rows)
    )
    return whole if is_whole else None


def _from_better_half(
    rows: Indices, partners: Indices, a: Cloud, b: Cloud, to_beat: float
) -> Start | None:
    """A start from the half of the pairs that best fit one homography, if they beat `to_beat`.

    This sheds false pairs, and in perspective it reaches much farther than a polynomial can.
    """
    if len(rows) < _FEWEST_FOR_PERSPECTIVE:
        return None
    from_a, targets = a.points[rows], b.points[partners]
    try:
        misses = _misses_of_best_four(from_a - from_a.mean(0), targets - targets.mean(0))
    except np.linalg.LinAlgError:
        return None
    better = np.argsort(misses)[: len(rows) // 2 + 3]
    if not misses[better[len(better) * 2 // 3]] < to_beat:
        return None
    offsets, targets = from_a[better] - from_a[better[0]], targets[better]
    model, matrix = choose_model(offsets, targets)
    predicted = apply(matrix, offsets)
    spread = np.full(len(better), squared_lengths(targets - predicted).mean() + 1e-30)
    horizon = matrix[2, :2] / matrix[2, 2] if model == Model.HOMOGRAPHY else None
    return Start(rows[better], predicted, spread, horizon)


def _misses_of_best_four(a: Floats, b: Floats) -> Floats:
    """Least median of squares over homographies through four pairs. a and b are centred."""
    fours = np.random.default_rng(0).random((_FOURS, len(a))).argpartition(4)[:, :4]
    equations = homography_jacobian(np.diag([0.0, 0.0, 1.0]), a, b)[fours].reshape(-1, 8, 8)
    entries = np.linalg.solve(equations + 1e-12 * np.eye(8), b[fours].reshape(-1, 8, 1))[..., 0]
    matrices = np.column_stack([entries, np.ones(_FOURS)]).reshape(-1, 3, 3)
    x, y, depth = (matrices @ np.vstack([a.T, np.ones(len(a))])).swapaxes(0, 1)
    misses = (x / depth - b[:, 0]) ** 2 + (y / depth - b[:, 1]) ** 2
    middle = len(a) // 2 + 2
    return np.asarray(misses[np.argsort(np.partition(misses, middle)[:, middle])[0]])


def _narrowed(growth: Growth, a: Cloud) -> Start:
    """The same map with a narrow gate: among much clutter, a wide one can keep itself wide."""
    rows = np.r_[growth.rows[:1], np.setdiff1d(growth.inside, growth.rows[:1])]
    return Start(rows, growth.at(a.points[rows]), np.full(len(rows), growth.variance / 8))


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
