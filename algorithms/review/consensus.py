"""Which of a list of pairs agree on one map, when any of them may be a person's slip."""

import math
from dataclasses import dataclass

import numpy as np

from tiepoint.algorithms.arrays import Floats, Mask, squared_lengths
from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.fitting import PARAMETERS, homography_jacobian, pairs_needed
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.model_choice import fit_or_choose
from tiepoint.algorithms.uncertainty import map_leverage

_FALSE_ACCUSATIONS = 0.01  # expected number of sound pairs that are doubted, per list
_SAMPLES = 200  # with half the pairs wrong, all are spoilt less than once in 10⁵ times
_JUDGES = 200  # pairs on which a sample's map is scored
_FEWEST_TO_DOUBT = 5  # with fewer, any one of the pairs could be the wrong one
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
    """Fit the best half of the pairs, then admit each pair that it predicts.

    A pair within `slack` of the map always agrees. `start` is a model and map known to be right.
    """
    if len(a) < _FEWEST_TO_DOUBT:
        return _fitted(Model.AUTO, a, b, np.ones(len(a), bool))
    if start:
        return _grown(start[0], _squared_misses(start[1], a, b), a, b, slack)
    found = _grown(Model.AUTO, _misses_of_best_sample(Model.AFFINE, a, b), a, b, slack)
    if found.noise <= slack or len(a) <= _FEWEST_TO_DOUBT:
        return found
    # Perspective looks like noise to an affine map, and a slip can hide in that noise.
    steep = _grown(Model.AUTO, _misses_of_best_sample(Model.HOMOGRAPHY, a, b), a, b, slack)
    return steep if _FAR_TIGHTER * steep.noise < found.noise else found


def _grown(model: Model, misses: Floats, a: Floats, b: Floats, slack: float) -> Consensus:
    half = (len(a) + 4) // 2
    # The best half alone would understate the noise, so start from a few times its reach.
    reach = np.sqrt(np.partition(misses, half - 1)[half - 1]) * (2 if len(a) < _MANY else 4)
    found = _fitted(model, a, b, misses <= max(reach, slack) ** 2)
    for _ in range(_ROUNDS):
        inliers = found.inliers | _predicted_by(found, a, b, slack)
        if inliers.sum() == found.inliers.sum():
            break
        found = _fitted(model, a, b, inliers)
    return found


def _squared_misses(matrix: Floats, a: Floats, b: Floats) -> Floats:
    return squared_lengths(apply(matrix, a) - b)


def _misses_of_best_sample(model: Model, a: Floats, b: Floats) -> Floats:
    """Least median of squares over the maps through as few pairs as fix the model."""
    rng, needed = np.random.default_rng(0), pairs_needed(model)
    size_a, size_b = (np.ptp(points, axis=0).max() or 1 for points in (a, b))
    a, b = (a - a.mean(0)) / size_a, (b - b.mean(0)) / size_b
    # In these rows a map is linear in its entries, and the misses are about the true ones.
    rows = homography_jacobian(np.diag([0.0, 0.0, 1.0]), a, b)[..., : PARAMETERS[model]]
    judges = rng.permutation(len(a))[:_JUDGES]
    samples = judges[rng.random((_SAMPLES, len(judges))).argpartition(needed)[:, :needed]]
    equations = rows[samples].reshape(_SAMPLES, 2 * needed, -1)
    maps = (np.linalg.pinv(equations) @ b[samples].reshape(_SAMPLES, -1, 1))[..., 0]
    misses = squared_lengths(np.moveaxis(rows[judges] @ maps.T, 2, 0) - b[judges])
    middle = (len(judges) + needed + 1) // 2 - 1
    best = maps[np.partition(misses, middle)[:, middle].argmin()]
    return squared_lengths(rows @ best - b) * size_b**2


def _fitted(model: Model, a: Floats, b: Floats, inliers: Mask) -> Consensus:
    a, b = a[inliers], b[inliers]
    model, matrix = fit_or_choose(model, a, b)
    freedom = 2 * len(a) - PARAMETERS[model]
    noise = math.sqrt(_squared_misses(matrix, a, b).sum() / freedom) if freedom else 0.0
    return Consensus(model, matrix, inliers, noise)


def _predicted_by(found: Consensus, a: Floats, b: Floats, slack: float) -> Mask:
    """An F test of each pair's miss against the noise and the map's own uncertainty there."""
    freedom = 2 * int(found.inliers.sum()) - PARAMETERS[found.model]
    if freedom == 0:
        return np.ones(len(a), bool)
    limit = freedom * ((len(a) / _FALSE_ACCUSATIONS) ** (2 / freedom) - 1) * found.noise**2
    misses = _squared_misses(found.matrix, a, b)
    if len(a) < _MANY:
        misses /= 1 + map_leverage(found.model, found.matrix, a[found.inliers], a)
    return misses <= max(limit, slack**2)
