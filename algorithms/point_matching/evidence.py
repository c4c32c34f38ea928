"""The null model for point sets: how well would a map between unrelated ones do?"""

import math

import numpy as np

from tiepoint.algorithms.arrays import BALL, Floats, Indices, Mask, first_of_each
from tiepoint.algorithms.false_alarms import binomial_evidence
from tiepoint.algorithms.point_matching.cloud import CLOSE, Cloud, Complexes, squared
from tiepoint.algorithms.point_matching.spatial.chance import (
    ALL_BUT_SURE,
    expected_in_space,
    without_gaps,
)
from tiepoint.algorithms.point_matching.spatial.grain import excess_share

INSIDE = 1.5  # squared spacings from the nearest point, within which lie 99% of a set's positions
_LEAST_CHANCE = 1e-4  # however close a hit, it is no rarer than this
_TWINS = 0.04  # squared spacings within which two points are no independent witnesses
_LINE_LIKE = 0.93  # |Σd²| / Σ|d|² of a point's nearest neighbours: 1 on a line, 0 if round
_DIRECTIONS = 30


def evidence_for(
    a: Cloud, b: Cloud, rows: Indices, partners: Indices, squares: Floats, terms: int
) -> float:
    """−log10 NFA of a map that leaves `rows` of A with these squared residuals to `partners`.

    The test is a contrario, at the best of all inlier thresholds. Chance is measured by B's density
    around each partner, so that clusters gain nothing by overlapping. Each partner counts once, and
    the map's `terms` use up as many pairs.
    """
    inside = np.flatnonzero(squares * b.density(partners) < 2 * INSIDE)
    partners = partners[inside]
    expected = _expected_by_chance(a, b, rows[inside], partners, squares[inside])
    order = np.argsort(expected)
    expected = expected[order[first_of_each(partners[order])]][terms:]
    if not len(expected):
        return -math.inf
    chances = np.clip(-np.expm1(-expected), _LEAST_CHANCE, ALL_BUT_SURE)
    trials, inliers = len(partners) - terms, np.arange(1, len(chances) + 1)
    log_tests = math.log10(trials) + log_maps(a, b, terms)
    return binomial_evidence(trials, inliers, chances, log_tests)


def log_maps(a: Cloud, b: Cloud, terms: int) -> float:
    """d + 1 pairs fix an affine map. Each further term bends it to one of a few nearby points."""
    fixing = a.dimensions + 1
    affine = math.log10(math.comb(len(a), fixing) * math.perm(len(b), fixing))
    return affine + (terms - fixing) * math.log10(CLOSE * min(len(a), len(b)))


def _expected_by_chance(
    a: Cloud, b: Cloud, rows: Indices, partners: Indices, squares: Floats
) -> Floats:
    """How many points of an unrelated B would lie within each residual, on the sternest view."""
    offsets = b.neighbour_offsets(partners)
    lengths = squared(offsets) + 1e-30
    # Once one of two twins has hit one of two twins, the other is bound to land close.
    by_twin = _has_twin(a, rows) * squares / lengths[:, 0]
    if b.dimensions == 3:
        return np.maximum(expected_in_space(b, partners, squares), by_twin**1.5)
    # Rounded coordinates coincide exactly as often as a pixel holds a point.
    in_plane = b.density(partners) * np.maximum(np.pi * squares, b.pixel_area)
    # Points that keep their distance, as nuclei do, leave fewer gaps to miss in.
    in_plane = np.where(4 * squares < lengths[:, 0], without_gaps(in_plane), in_plane)
    # A line laid on a line has only one dimension to miss in.
    on_line = np.abs((offsets * offsets).sum(1)) > _LINE_LIKE * lengths.sum(1)
    in_line = np.maximum(on_line, share_in_rows(offsets)) * offsets.shape[1]
    # Evenly spaced along it, as letters are, its points leave no gaps to miss in.
    along_line = without_gaps(in_line * np.sqrt(squares / lengths[:, -1]))
    return np.asarray(np.maximum(in_plane, np.maximum(along_line, by_twin)))


def share_in_rows(offsets: Complexes) -> float:
    """The share of all neighbours that lie in one direction, beyond what chance would put there."""
    directions = (np.angle(offsets).ravel() / np.pi * _DIRECTIONS + _DIRECTIONS).astype(int)
    counts = np.bincount(directions % _DIRECTIONS, minlength=_DIRECTIONS)
    most = int((counts + np.roll(counts, 1) + np.roll(counts, -1)).max())
    return excess_share(most, 3 / _DIRECTIONS, directions.size)


def _has_twin(a: Cloud, rows: Indices) -> Mask:
    """Whether an earlier point lies much closer than the spacing."""
    rings = a.rings(rows, CLOSE + 1)
    gaps = squared(a.offsets(rings[:, 1:], rings[:, :1]))
    close = gaps < gaps[:, -1:] * (_TWINS * (BALL[a.dimensions] / CLOSE) ** (2 / a.dimensions))
    return np.asarray((close & (rings[:, 1:] < rings[:, :1])).any(1))
