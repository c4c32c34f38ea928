"""The plane on which most pairs lie, and which pairs stand out from it."""

from contextlib import suppress

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, Mask, lengths_of, squared_lengths
from tiepoint.algorithms.bend import monomials
from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.epipolar.geometry import homogeneous, rescaled, unit_scaling
from tiepoint.algorithms.errors import FitError
from tiepoint.algorithms.fitting import fit
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.robust import adaptive_consensus
from tiepoint.algorithms.transform import Projective

OFF_PLANE = 2.5
"""Tolerances by which a pair must miss a plane to show depth."""

_SAMPLES = 300
_WIDENINGS = (3.0, 1.5)  # of the tolerance, round by round
_COLLINEAR = 1e-6
_CUBIC = 10  # terms
_MOST_DISTORTION = 0.015  # share of the pairs' extent


def main_plane(fundamental: Floats, a: Floats, b: Floats, tolerance: float) -> Projective:
    """The homography that most of the pairs follow. With the fundamental matrix, three fix one."""
    to_a, to_b = unit_scaling(a), unit_scaling(b)
    from_a, from_b = homogeneous(apply(to_a, a)), homogeneous(apply(to_b, b))
    unit = rescaled(fundamental, to_a, to_b)
    epipole = np.linalg.svd(unit)[0][:, 2]
    # Each plane's matrix is base + epipole·vᵀ, and each pair on it says that v·a = its height.
    base, lines = np.cross(epipole, unit.T).T, np.cross(from_b, epipole)
    heights = -(np.cross(from_b, from_a @ base.T) * lines).sum(1) / (squared_lengths(lines) + 1e-30)

    def through(rows: Indices) -> Floats:
        rows = rows[np.abs(np.linalg.det(from_a[rows])) > _COLLINEAR]
        normals = np.linalg.solve(from_a[rows], heights[rows, None])
        return np.asarray(np.linalg.inv(to_b) @ (base + epipole[:, None] * normals.mT) @ to_a)

    def distances(matrices: Floats, rows: Indices) -> Floats:
        mapped = matrices @ homogeneous(a[rows]).T
        misses = mapped[:, :2] / (mapped[:, 2:] + 1e-300) - b[rows].T
        return lengths_of(misses.mT)

    matrix = adaptive_consensus(len(a), 3, through, distances, 2 * tolerance, _SAMPLES)
    centre = a.mean(0)
    with suppress(FitError):
        for widening in _WIDENINGS:
            on = squared_lengths(b - apply(matrix, a)) < (widening * tolerance) ** 2
            matrix, centre = fit(Model.HOMOGRAPHY, a[on], b[on]), a[on].mean(0)
    return Projective(matrix).facing(centre)


def plane_distances(plane: Projective, a: Floats, b: Floats) -> Floats:
    """How far each pair must move, at both ends together, to lie on the plane."""
    return shared_lengths(plane, a, b - plane(a))


def shared_lengths(plane: Projective, a: Floats, misses: Floats) -> Floats:
    """Sampson's distances for misses in B: less where the plane magnifies A, and so its noise."""
    return _lengths(_metric(plane, a), misses)


def stands_out(plane: Projective, a: Floats, b: Floats, tolerance: float) -> Mask:
    """Which pairs miss the plane by more than noise, and than a lens's distortion could make them.

    Radial distortion moves points along lines through one centre, just as depth does.
    """
    misses, least, metric = b - plane(a), OFF_PLANE * tolerance, _metric(plane, a)
    is_slight = squared_lengths(misses) < (_MOST_DISTORTION * np.ptp(b, axis=0).max()) ** 2
    on = _lengths(metric, misses) < least
    basis = monomials(apply(unit_scaling(a), a), _CUBIC)
    for _ in range(4 if on.sum() > 4 * _CUBIC else 0):
        if not (doubtful := is_slight & ~on).any():
            break
        known = basis * on
        distortion = basis.T @ np.linalg.lstsq(known @ basis.T, known @ misses)[0]
        on |= doubtful & (_lengths(metric, misses - distortion) < least)
    return ~on


def _metric(plane: Projective, a: Floats) -> Floats:
    """The entries xx, xy and yy (3×n) of the inverse covariance of each pair's miss."""
    (p, q), (r, s) = plane.jacobian(a).transpose(1, 2, 0)
    xx, xy, yy = 1 + p * p + q * q, p * r + q * s, 1 + r * r + s * s
    return np.asarray(np.array([yy, -xy, xx]) / (xx * yy - xy**2))


def _lengths(metric: Floats, misses: Floats) -> Floats:
    (xx, xy, yy), (x, y) = metric, misses.T
    return np.asarray(np.sqrt(np.abs(xx * x * x + 2 * xy * x * y + yy * y * y)))
