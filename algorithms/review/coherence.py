"""Which pairs move as their neighbours do: a first guess at the true ones, under any model."""

from itertools import combinations

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, Mask, squared_lengths
from tiepoint.algorithms.assignment import nearest_rows

_NEIGHBOURS = 12
_SUPPORT = 3  # neighbours on a local map, besides the two that fix it
_STRAIN = 0.06  # share of a neighbour's distance by which it may miss that map
_THIN = 0.2  # the sine of an angle too narrow to fix a map
_DENSEST = 4  # one pair in so many


def find_coherent(a: Floats, b: Floats) -> tuple[Mask, Indices]:
    """The pairs that share an affine map with their neighbours, and those that have the closest.

    Neighbours are near in A and in B at once. True pairs lie on a surface in that space of four
    dimensions, and false ones are spread through it.
    """
    joint = np.hstack([points / (points.std(0).mean() or 1) for points in (a, b)])
    distances, near = nearest_rows(joint, joint, _NEIGHBOURS + 1)
    densest = np.argsort(distances[:, _SUPPORT])[: max(len(a) // _DENSEST, _NEIGHBOURS)]
    in_a, in_b = (points[near[:, 1:]] - points[:, None] for points in (a, b))
    support = _support_in_space if a.shape[1] == 3 else _support_in_the_plane
    return support(in_a, in_b) >= _SUPPORT, densest


def _support_in_space(in_a: Floats, in_b: Floats) -> Indices:
    """How many more neighbours (n×k×3) lie on the best map through three of the nearest."""
    slack, support = _STRAIN**2 * squared_lengths(in_b), np.zeros(len(in_a), int)
    for three in combinations(range(_NEIGHBOURS // 2), 3):
        mapped = in_a @ np.linalg.pinv(in_a[:, three]) @ in_b[:, three]
        support = np.maximum(support, (squared_lengths(mapped - in_b) < slack).sum(1) - 3)
    return support


def _support_in_the_plane(offsets_a: Floats, offsets_b: Floats) -> Indices:
    in_a, in_b = offsets_a @ [1, 1j], offsets_b @ [1, 1j]
    slack, support = _STRAIN * np.abs(in_b), np.zeros(len(in_a), int)
    areas = (in_a.conj()[:, :, None] * in_a[:, None]).imag
    for i, j in combinations(range(_NEIGHBOURS), 2):
        area = areas[:, i, j, None]
        is_wide = np.abs(area) > _THIN * np.abs(in_a[:, [i]] * in_a[:, [j]])
        mapped = areas[:, :, j] * in_b[:, [i]] + areas[:, i] * in_b[:, [j]]
        agree = is_wide & (np.abs(mapped - area * in_b) < np.abs(area) * slack)
        support = np.maximum(support, agree.sum(1) - 2)
    return support
