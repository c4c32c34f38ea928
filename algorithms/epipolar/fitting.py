"""The fundamental matrix and the main plane of a list of pairs, of which many may be false."""

import math
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, squared_lengths
from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.epipolar.geometry import algebraic_errors, homogeneous, sampson_distances
from tiepoint.algorithms.errors import FitError
from tiepoint.algorithms.fitting import fit, homography_jacobian
from tiepoint.algorithms.matrices import affine, apply
from tiepoint.algorithms.robust import sample_consensus, truncated_squares
from tiepoint.algorithms.transform import Projective

FREEDOM = 7
"""Of a fundamental matrix: any seven pairs suit one."""
OFF_PLANE = 3.0
"""Tolerances by which a pair must miss a plane to show depth."""

_BATCH, _MOST_SAMPLES = 100, 6000
_MISSED = 1e-3  # the accepted chance that no sample was all inliers
_SCORED = 250  # pairs that are enough to rank the samples
_PLANE_SAMPLES = 150
_WIDENINGS = (2.0, 1.5, 1.0, 1.0)  # of the tolerance, round by round


def find_fundamental(
    a: Floats, b: Floats, tolerance: float, samples: int = _MOST_SAMPLES
) -> tuple[Floats, Projective]:
    """The matrix that most of n ≥ 8 pairs suit to within `tolerance`, and their main plane.

    A sample from one plane suits all of that plane, whatever its epipole. So the epipole is also
    sought among the pairs off the plane alone, as in DEGENSAC (Chum, Werner and Matas, 2005).
    """
    best = _consensus(a, b, tolerance, FREEDOM, samples, lambda rows: _seven_point(a, b, rows))
    best = refit_fundamental(best, a, b, tolerance)
    inliers = sampson_distances(best, a, b) < tolerance
    inliers |= inliers.sum() < FREEDOM
    plane = main_plane(a[inliers], b[inliers], tolerance)
    off = ~(squared_lengths(b - plane(a)) < (OFF_PLANE * tolerance) ** 2)
    if off.sum() >= 2:
        lines = np.cross(homogeneous(a[off]) @ plane.matrix.T, homogeneous(b[off]))

        def through(rows: Indices) -> Floats:
            epipoles = np.cross(lines[rows[:, 0]], lines[rows[:, 1]])
            return np.cross(epipoles[:, None], plane.matrix.T).mT

        other = _consensus(a[off], b[off], tolerance, 2, samples, through)
        both = np.stack([best, refit_fundamental(other, a, b, tolerance)])
        best = both[truncated_squares(tolerance)(sampson_distances(both, a, b) ** 2).argmin()]
    return best, plane


def refit_fundamental(start: Floats, a: Floats, b: Floats, tolerance: float) -> Floats:
    """The matrix near `start` of least Sampson distances, under Tukey's weights. Its norm is 1."""
    to_a, to_b, design = _normalised(a, b)
    fundamental = start
    for widening in _WIDENINGS:
        errors, slopes = algebraic_errors(fundamental, a, b)
        roots = np.maximum(1 - (errors / (slopes * 1.5 * widening * tolerance)) ** 2, 0)
        if np.count_nonzero(roots) <= FREEDOM:
            break
        rows = design * (roots * slopes.mean() / slopes)[:, None]
        unit = np.linalg.inv(to_b).T @ fundamental @ np.linalg.inv(to_a)
        fundamental = to_b.T @ _least_of_rank_two(rows.T @ rows, unit) @ to_a
    return np.asarray(fundamental / np.linalg.norm(fundamental))


def main_plane(a: Floats, b: Floats, tolerance: float) -> Projective:
    """The homography that most of the pairs follow."""
    (to_a, to_b, _), scored = _normalised(a, b), _evenly(len(a))
    unit_a, unit_b = apply(to_a, a[scored]), apply(to_b, b[scored])
    design = homography_jacobian(np.diag([0.0, 0.0, 1.0]), unit_a, unit_b)
    cost = truncated_squares(2 * tolerance * to_b[0, 0])
    entries = sample_consensus(design, unit_b, cost, _PLANE_SAMPLES, np.arange(len(scored)))
    matrix = np.linalg.inv(to_b) @ np.append(entries, 1).reshape(3, 3) @ to_a
    centre = a.mean(0)
    with suppress(FitError):
        for widening in _WIDENINGS[:2]:
            on = squared_lengths(b - apply(matrix, a)) < (widening * tolerance) ** 2
            matrix, centre = fit(Model.HOMOGRAPHY, a[on], b[on]), a[on].mean(0)
    return Projective(matrix).facing(centre)


def _consensus(
    a: Floats, b: Floats, tolerance: float, size: int, most: int, solve: Callable[[Indices], Floats]
) -> Floats:
    """MSAC, for as long as a better matrix is likely. The draws are always the same."""
    rng, scored = np.random.default_rng(0), _evenly(len(a))
    best, least, drawn, needed = np.eye(3), math.inf, 0, float(most)
    while drawn < min(needed, most):
        drawn += _BATCH
        matrices = solve(rng.integers(len(a), size=(_BATCH, size)))
        matrices = matrices[matrices.any((1, 2))]
        distances = sampson_distances(matrices, a[scored], b[scored]) if len(matrices) else None
        if (
            distances is not None
            and (costs := truncated_squares(tolerance)(distances**2)).min() < least
        ):
            best, least = matrices[costs.argmin()], costs.min()
            clean = (distances[costs.argmin()] < tolerance).mean() ** size
            needed = -math.log(_MISSED) / max(clean, 1e-12)
    return best


def _seven_point(a: Floats, b: Floats, rows: Indices) -> Floats:
    """The one or three matrices of rank two through each sample of seven pairs."""
    to_a, to_b, design = _normalised(a, b)
    # Two arbitrary equations pick a basis of the null space; a trace of noise parts repeated rows.
    arbitrary = np.random.default_rng(0).normal(size=(9, 9))
    systems = np.tile(arbitrary, (len(rows), 1, 1))
    systems[:, :FREEDOM] = design[rows] + 1e-9 * arbitrary[:FREEDOM]
    first, second = np.linalg.inv(systems).transpose(2, 0, 1)[FREEDOM:].reshape(2, -1, 3, 3)
    roots = np.linalg.eigvals(np.linalg.solve(second + 1e-12 * np.eye(3), first))
    matrices = first[:, None] - roots.real[..., None, None] * second[:, None]
    return np.asarray(to_b.T @ matrices[roots.imag == 0] @ to_a)


def _least_of_rank_two(moments: Floats, start: Floats) -> Floats:
    """The f of least f·moments·f among those that keep the determinant zero, to first order.

    Cutting the rank after a free fit would spoil it, most of all where one plane dominates.
    """
    left, _, right = np.linalg.svd(start)
    tangents = np.kron(left, right.T)[:, :-1]
    best = tangents @ np.linalg.eigh(tangents.T @ moments @ tangents)[1][:, 0]
    left, values, right = np.linalg.svd(best.reshape(3, 3))
    return np.asarray(left[:, :2] * values[:2] @ right[:2])


def _normalised(a: Floats, b: Floats) -> tuple[Floats, Floats, Floats]:
    """Hartley's scaling of each side, and the n×9 equations of the scaled pairs."""
    scales = [1 / (math.sqrt(points.var(0).mean()) or 1) for points in (a, b)]
    to_a, to_b = (
        affine(s * np.eye(2), -s * p.mean(0)) for s, p in zip(scales, (a, b), strict=True)
    )
    design = homogeneous(apply(to_b, b))[:, :, None] * homogeneous(apply(to_a, a))[:, None]
    return to_a, to_b, design.reshape(-1, 9)


def _evenly(count: int) -> Indices:
    return np.linspace(0, count - 1, min(count, _SCORED)).astype(int)
