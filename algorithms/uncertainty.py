"""The standard error of a fitted map at each position, as a leverage."""

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.fitting import PARAMETERS, homography_jacobian
from tiepoint.algorithms.matrices import affine, apply, translation


def map_leverage(model: Model, matrix: Floats, fitted: Floats, at: Floats) -> Floats:
    """Variance of the map at positions `at` (m×2), per axis, in units of one pair's variance.

    `fitted` (n×2) are the A points that the map was fitted to. At those, this is their leverage.
    """
    centre = fitted.mean(0)
    size = np.sqrt(((fitted - centre) ** 2).sum(1).mean()) or 1.0
    local = translation(-apply(matrix, centre)) @ matrix @ affine(size * np.eye(2), centre)
    local /= local[2, 2]
    local[:2] /= np.linalg.norm(local[:2, :2]) or 1.0
    known, asked = (_parameter_jacobian(model, local, (p - centre) / size) for p in (fitted, at))
    covariance = np.linalg.pinv(known.T @ known, hermitian=True)
    leverage: Floats = ((asked @ covariance) * asked).sum(1).reshape(-1, 2).mean(1)
    return leverage


def _parameter_jacobian(model: Model, matrix: Floats, points: Floats) -> Floats:
    """How the mapped coordinates move with each of the model's parameters: 2n×p."""
    mapped, count = apply(matrix, points), PARAMETERS[model]
    if model in (Model.AFFINE, Model.HOMOGRAPHY):
        jacobian = homography_jacobian(matrix, points, mapped)
    else:
        jacobian = np.zeros((len(points), 2, 4))
        jacobian[:, :, :2] = np.eye(2)
        jacobian[:, :, 2], jacobian[:, :, 3] = mapped[:, ::-1] * [-1, 1], mapped
    return jacobian[:, :, :count].reshape(-1, count)
