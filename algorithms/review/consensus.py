"""Which of a list of pairs agree on one map, when any of them may be a person's slip."""

import math
from dataclasses import dataclass

import numpy as np

from tiepoint.algorithms.arrays import Floats, Mask, squared_lengths
from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.fitting import flat_models
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.model_choice import fit_or_choose
from tiepoint.algorithms.robust import least_median_residuals
from tiepoint.algorithms.uncertainty import map_leverage

_FALSE_OUTLIERS = 0.01  # expected number of sound pairs that are rejected, per list
_SAMPLES = 200  # with half the pairs wrong, all are spoilt less than once in 10⁵ times
_SPARE = 2  # pairs beyond an affine map's; with fewer, any one could be the wrong one
_MANY = 200  # from here on, no single pair has the leverage to matter
_ROUNDS = 8
_FAR_TIGHTER = 4


@dataclass(frozen=True, eq=False)
class Consensus:
    model: Model
    matrix: Floats
    inliers: Mask
    noise: float
    """The inliers' standard deviation per axis; 0 if the fit uses them up."""


def find_consensus(
    a: Floats, b: Floats, slack: float, start: tuple[Model, Floats] | None = None
) -> Consensus:
    """A forward search: fit the half of least median residual, then admit the pairs it predicts.

    A pair (a[i], b[i]) within `slack` of the map, in B's units, is always an inlier. `start` is a
    model and map known to be right.
    """
    fewest = a.shape[1] + 1 + _SPARE
    if len(a) < fewest:
        return _fitted(Model.AUTO, a, b, np.ones(len(a), bool))
    if start:
        return _forward_search(start[0], _squared_residuals(start[1], a, b), a, b, slack)

    def search(model: Model) -> Consensus:
        squares = least_median_residuals(model, a, b, _SAMPLES)
        return _forward_search(Model.AUTO, squares, a, b, slack)

    found = search(Model.AFFINE)
    if found.noise <= slack or len(a) <= fewest or a.shape[1] == 3:
        return found
    # Perspective looks like noise to an affine map, and a slip can hide in that noise.
    steep = search(Model.HOMOGRAPHY)
    return steep if _FAR_TIGHTER * steep.noise < found.noise else found


def outlier_limit(count: int, freedom: float, dimensions: int) -> float:
    """The squared residual, in estimated variances, that `count` sound pairs seldom reach."""
    from scipy.special import fdtri

    return dimensions * float(fdtri(dimensions, freedom, 1 - _FALSE_OUTLIERS / count))


def _forward_search(model: Model, squares: Floats, a: Floats, b: Floats, slack: float) -> Consensus:
    half = (len(a) + a.shape[1] + 2) // 2
    # The best half alone would understate the noise, so start from a few times its reach.
    reach = np.sqrt(np.partition(squares, half - 1)[half - 1]) * (2 if len(a) < _MANY else 4)
    found = _fitted(model, a, b, squares <= max(reach, slack) ** 2)
    for _ in range(_ROUNDS):
        inliers = found.inliers | _predicted_by(found, a, b, slack)
        if inliers.sum() == found.inliers.sum():
            break
        found = _fitted(model, a, b, inliers)
    return found


def _squared_residuals(matrix: Floats, a: Floats, b: Floats) -> Floats:
    return squared_lengths(apply(matrix, a) - b)


def _fitted(model: Model, a: Floats, b: Floats, inliers: Mask) -> Consensus:
    a, b = a[inliers], b[inliers]
    model, matrix = fit_or_choose(model, a, b)
    freedom = a.size - flat_models(a.shape[1])[model]
    noise = math.sqrt(_squared_residuals(matrix, a, b).sum() / freedom) if freedom else 0.0
    return Consensus(model, matrix, inliers, noise)


def _predicted_by(found: Consensus, a: Floats, b: Floats, slack: float) -> Mask:
    """An F test of each pair's residual against the noise and the map's standard error there."""
    freedom = a[found.inliers].size - flat_models(a.shape[1])[found.model]
    if freedom == 0:
        return np.ones(len(a), bool)
    limit = outlier_limit(len(a), freedom, a.shape[1]) * found.noise**2
    squares = _squared_residuals(found.matrix, a, b)
    if len(a) < _MANY:
        squares /= 1 + map_leverage(found.model, found.matrix, a[found.inliers], a)
    return squares <= max(limit, slack**2)
