"""Bare homogeneous matrices, for the searches' inner loops and for changes of coordinates.

A matrix is (d+1)×(d+1) for points of d coordinates. A map that leaves a search is a `Transform`.
"""

import numpy as np
from numpy.typing import ArrayLike

from tiepoint.algorithms.arrays import Floats


def apply(matrix: Floats, points: Floats) -> Floats:
    """Map points (…×d) through a matrix."""
    mapped: Floats = points @ matrix[:-1, :-1].T + matrix[:-1, -1]
    if not is_affine(matrix) or matrix[-1, -1] != 1:
        mapped /= depth(matrix, points)[..., None]
    return mapped


def depth(matrix: Floats, points: Floats) -> Floats:
    """The homogeneous coordinate of each mapped point. Its sign changes at the horizon."""
    return np.asarray(points @ matrix[-1, :-1] + matrix[-1, -1])


def is_affine(matrix: Floats) -> bool:
    return not any(matrix[-1, :-1].tolist())


def jacobian(matrix: Floats, at: Floats) -> Floats:
    """The local linear map (…×d×d) at points (…×d)."""
    linear = matrix[:-1, :-1] - apply(matrix, at)[..., None] * matrix[-1, :-1]
    return np.asarray(linear / depth(matrix, at)[..., None, None])


def affine(linear: Floats, shift: ArrayLike) -> Floats:
    matrix = np.eye(len(linear) + 1)
    matrix[:-1, :-1], matrix[:-1, -1] = linear, shift
    return matrix


def translation(shift: ArrayLike) -> Floats:
    return affine(np.eye(np.size(shift)), shift)


def with_z(matrix: Floats, step: float = 1.0) -> Floats:
    """A map of the plane (3×3) as one of space, which multiplies z by `step`."""
    whole = np.diag([1, 1, step, 1.0])
    whole[np.ix_([0, 1, 3], [0, 1, 3])] = matrix
    return whole


def without_z(matrix: Floats) -> Floats:
    """What a map of space (4×4) does to x and y where z is 0."""
    return matrix[np.ix_([0, 1, 3], [0, 1, 3])]


def inverse_2x2(linear: Floats) -> Floats:
    """For thousands at once (…×2×2), where NumPy's general routine takes ten times as long."""
    adjugate = linear[..., ::-1, ::-1].mT * np.array([[1, -1], [-1, 1]])
    return np.asarray(adjugate / determinant_2x2(linear)[..., None, None])


def determinant_2x2(linear: Floats) -> Floats:
    return np.asarray(linear[..., 0, 0] * linear[..., 1, 1] - linear[..., 0, 1] * linear[..., 1, 0])
