"""The standard error of a fitted map at each position, as a leverage."""

from itertools import combinations

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.fitting import flat_models, homography_jacobian
from tiepoint.algorithms.matrices import affine, apply, translation


def map_leverage(model: Model, matrix: Floats, fitted: Floats, at: Floats) -> Floats:
    """Variance of the map at positions `at` (m×d), per axis, in units of one pair's variance.

    `fitted` (n×d) are the A points that the map was fitted to. At those, this is their leverage.
    """
    centre, dimensions = fitted.mean(0), fitted.shape[1]
    size = np.sqrt(((fitted - centre) ** 2).sum(1).mean()) or 1.0
    local = translation(-apply(matrix, centre)) @ matrix @ affine(size * np.eye(dimensions), centre)
    local /= local[-1, -1]
    local[:-1] /= np.linalg.norm(local[:-1, :-1]) or 1.0
    known, asked = (_parameter_jacobian(model, local, (p - centre) / size) for p in (fitted, at))
    covariance = np.linalg.pinv(known.T @ known, hermitian=True)
    leverage: Floats = ((asked @ covariance) * asked).sum(1).reshape(-1, dimensions).mean(1)
    return leverage


def _parameter_jacobian(model: Model, matrix: Floats, points: Floats) -> Floats:
    """How the mapped coordinates move with each of the model's parameters: (n·d)×p."""
    mapped, axes = apply(matrix, points), np.eye(points.shape[1])
    count = flat_models(len(axes))[model]
    if model == Model.HOMOGRAPHY:
        return homography_jacobian(matrix, points, mapped).reshape(-1, count)
    moves: list[Floats] = [np.broadcast_to(axis, points.shape) for axis in axes]
    if model == Model.AFFINE:
        moves += [np.outer(along, axis) for along in points.T for axis in axes]
    else:  # a turn in each plane of two axes, and then the scale
        moves += [mapped @ (np.outer(u, v) - np.outer(v, u)) for u, v in combinations(axes, 2)]
        moves.append(mapped)
    return np.stack(moves[:count], -1).reshape(-1, count)
