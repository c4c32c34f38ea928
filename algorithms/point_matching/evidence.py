"""How many maps this good two unrelated sets would give: the number of false alarms."""

import math

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, Mask
from tiepoint.algorithms.point_matching.cloud import CLOSE, Cloud, squared
from tiepoint.algorithms.point_matching.rows import share_in_rows

PROOF = math.log(1e-3)
INSIDE = 1.5  # squared spacings from the nearest point, within which lie 99% of a set's positions
_AFFINE_TERMS = 3
_LEAST_CHANCE = 1e-4  # however close a hit, it alone proves no more than this
_TWINS = 0.04  # squared spacings within which two points are no independent witnesses
_LINE_POINTS = 7
_ALL_BUT_SURE = 0.999
_LINE_LIKE = 0.93  # |Σd²| / Σ|d|² of a point's nearest neighbours: 1 on a line, 0 if round


def log_false_alarms(
    a: Cloud, b: Cloud, rows: Indices, partners: Indices, misses: Floats, terms: int
) -> float:
    """The log of a bound for a map that puts `rows` of A at squared `misses` from `partners`.

    Chance is measured by B's density around each partner, so that clusters prove nothing by
    overlapping. Each partner counts once, and the map's `terms` use up as many pairs.
    """
    inside = np.flatnonzero(misses * b.density(partners) < 2 * INSIDE)
    partners = partners[inside]
    expected = _expected_by_chance(a, b, rows[inside], partners, misses[inside])
    order = np.argsort(expected)
    firsts = np.sort(np.unique(partners[order], return_index=True)[1])
    chances = np.clip(-np.expm1(-expected[order[firsts]][terms:]), _LEAST_CHANCE, _ALL_BUT_SURE)
    if not len(chances):
        return math.inf
    trials, hits = len(partners) - terms, np.arange(1, len(chances) + 1)
    log_tails = np.log((trials + 1 - hits) / hits).cumsum() + hits * np.log(chances)
    # Past its likeliest term, a binomial tail is at most a falling geometric series.
    fall = chances / (1 - chances) * (trials - hits) / (hits + 1)
    series = (trials - hits) * np.log1p(-chances) - np.log1p(-fall)
    log_tails += np.where(fall < 1, np.minimum(series, 0), 0)
    return float(log_tails.min()) + math.log(trials) + _log_maps(len(a), len(b), terms)


def _log_maps(count_a: int, count_b: int, terms: int) -> float:
    """Three pairs fix an affine map. Each further term bends it to one of a few nearby points."""
    affine = math.log(math.comb(count_a, _AFFINE_TERMS) * math.perm(count_b, _AFFINE_TERMS))
    return affine + (terms - _AFFINE_TERMS) * math.log(CLOSE * min(count_a, count_b))


def _expected_by_chance(
    a: Cloud, b: Cloud, rows: Indices, partners: Indices, misses: Floats
) -> Floats:
    """How many points of an unrelated B would lie within each miss, on the sternest view."""
    offsets = b.z[b.rings(partners, _LINE_POINTS)[:, 1:]] - b.z[partners, None]
    lengths = squared(offsets) + 1e-30
    # Rounded coordinates coincide exactly as often as a pixel holds a point.
    in_plane = b.density(partners) * np.maximum(np.pi * misses, b.pixel_area)
    # A line laid on a line has only one dimension to miss in.
    on_line = np.abs((offsets * offsets).sum(1)) > _LINE_LIKE * lengths.sum(1)
    in_line = np.maximum(on_line, share_in_rows(offsets)) * offsets.shape[1]
    # Evenly spaced along it, as letters are, its points leave no gaps to miss in.
    along_line = -np.log1p(-np.minimum(in_line * np.sqrt(misses / lengths[:, -1]), _ALL_BUT_SURE))
    # Once one of two twins has hit one of two twins, the other is bound to land close.
    by_twin = _has_twin(a, rows) * misses / lengths[:, 0]
    return np.asarray(np.maximum(in_plane, np.maximum(along_line, by_twin)))


def _has_twin(a: Cloud, rows: Indices) -> Mask:
    """Whether an earlier point lies much closer than the spacing."""
    rings = a.rings(rows, CLOSE + 1)
    gaps = squared(a.z[rings[:, 1:]] - a.z[rings[:, :1]])
    close = gaps < gaps[:, -1:] * (_TWINS * np.pi / CLOSE)
    return np.asarray((close & (rings[:, 1:] < rings[:, :1])).any(1))
