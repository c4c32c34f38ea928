"""The epipolar geometry of a list of pairs, of which many may be false."""

from functools import partial

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, squared_lengths
from tiepoint.algorithms.epipolar.geometry import (
    FREEDOM,
    EpipolarGeometry,
    algebraic_errors,
    homogeneous,
    rescaled,
    sampson_distances,
    unit_scaling,
)
from tiepoint.algorithms.epipolar.planes import main_plane, stands_out
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.robust import adaptive_consensus

_MOST_SAMPLES = 4000
_WIDENINGS = (2.0, 1.3, 1.0)  # of the tolerance, round by round
_ON_PLANE = 0.1  # the say of a pair on the main plane in where the epipole lies


def find_geometry(
    a: Floats, b: Floats, tolerance: float, samples: int = _MOST_SAMPLES
) -> EpipolarGeometry:
    """The matrix that most of n ≥ 8 pairs suit to within `tolerance`, and their main plane.

    A sample from one plane suits all of that plane, whatever its epipole. So the epipole is also
    sought among the pairs off the plane alone, as in DEGENSAC (Chum, Werner and Matas, 2005).
    """

    def distances(among: Indices, matrices: Floats, rows: Indices) -> Floats:
        return sampson_distances(matrices, a[among[rows]], b[among[rows]])

    solve, score = partial(_seven_point, *_normalised(a, b)), partial(distances, np.arange(len(a)))
    refit = partial(refit_fundamental, a=a, b=b, tolerance=tolerance)
    best = adaptive_consensus(len(a), FREEDOM, solve, score, tolerance, samples, refit)
    plane = main_plane(best, a, b, tolerance)
    if (off := stands_out(plane, a, b, tolerance)).sum() >= 2:
        lines = np.cross(homogeneous(a[off]) @ plane.matrix.T, homogeneous(b[off]))

        def through(rows: Indices) -> Floats:
            epipoles = np.cross(lines[rows[:, 0]], lines[rows[:, 1]])
            return np.cross(epipoles[epipoles.any(1), None], plane.matrix.T).mT

        score = partial(distances, np.flatnonzero(off))
        other = adaptive_consensus(len(lines), 2, through, score, tolerance, samples)
        both = np.stack([best, refit(other)])
        costs = np.minimum(sampson_distances(both, a, b), tolerance) ** 2
        best = both[(costs @ np.where(off, 1, _ON_PLANE)).argmin()]
    return EpipolarGeometry(best, plane)


def refit_fundamental(start: Floats, a: Floats, b: Floats, tolerance: float) -> Floats:
    """The matrix near `start` of least Sampson distances, under Tukey's weights. Its norm is 1."""
    to_a, to_b, design = _normalised(a, b)
    fundamental = start
    for widening in _WIDENINGS:
        errors, slopes = algebraic_errors(fundamental, a, b)
        roots = 1 - np.minimum(np.abs(errors) / (slopes * 1.5 * widening * tolerance), 1) ** 2
        if np.count_nonzero(roots) <= FREEDOM:
            break
        rows = design * (roots / np.maximum(slopes / slopes.mean(), 1e-3))[:, None]
        unit = rescaled(fundamental, to_a, to_b)
        fundamental = to_b.T @ _least_of_rank_two(rows.T @ rows, unit) @ to_a
    sign = np.sign(fundamental.flat[np.abs(fundamental).argmax()])  # or rounding would choose it
    return np.asarray(sign * fundamental / np.linalg.norm(fundamental))


def leverages_of(fundamental: Floats, a: Floats, b: Floats) -> Floats:
    """The share of each pair's miss from the others' lines that a least-squares fit absorbs."""
    to_a, to_b, design = _normalised(a, b)
    slopes = algebraic_errors(fundamental, a, b)[1]
    rows = design / slopes[:, None] @ _tangents(rescaled(fundamental, to_a, to_b))
    return squared_lengths(np.linalg.svd(rows, full_matrices=False)[0][:, :FREEDOM])


def _seven_point(to_a: Floats, to_b: Floats, design: Floats, rows: Indices) -> Floats:
    """The one or three matrices of rank two through each sample of seven pairs."""
    # Two arbitrary equations pick a basis of the null space; a trace of noise parts repeated rows.
    arbitrary = np.random.default_rng(0).normal(size=(9, 9))
    systems = np.tile(arbitrary, (len(rows), 1, 1))
    systems[:, :FREEDOM] = design[rows] + 1e-7 * arbitrary[:FREEDOM]
    first, second = np.linalg.inv(systems).transpose(2, 0, 1)[FREEDOM:].reshape(2, -1, 3, 3)
    roots = np.linalg.eigvals(np.linalg.solve(second + 1e-12 * np.eye(3), first))
    matrices = first[:, None] - roots.real[..., None, None] * second[:, None]
    return np.asarray(to_b.T @ matrices[roots.imag == 0] @ to_a)


def _least_of_rank_two(moments: Floats, start: Floats) -> Floats:
    """The f of least f·moments·f among those that keep the determinant zero, to first order.

    Cutting the rank after a free fit would spoil it, most of all where one plane dominates.
    """
    tangents = _tangents(start)
    best = tangents @ np.linalg.eigh(tangents.T @ moments @ tangents)[1][:, 0]
    left, values, right = np.linalg.svd(best.reshape(3, 3))
    return np.asarray(left[:, :2] * values[:2] @ right[:2])


def _tangents(matrix: Floats) -> Floats:
    """9×8: the directions in which a matrix of rank two keeps that rank."""
    left, _, right = np.linalg.svd(matrix)
    return np.asarray(np.einsum("ik,lj->ijkl", left, right).reshape(9, 9)[:, :-1])


def _normalised(a: Floats, b: Floats) -> tuple[Floats, Floats, Floats]:
    """The scaling of each side, and the n×9 equations of the scaled pairs."""
    to_a, to_b = unit_scaling(a), unit_scaling(b)
    design = homogeneous(apply(to_b, b))[:, :, None] * homogeneous(apply(to_a, a))[:, None]
    return to_a, to_b, design.reshape(-1, 9)
