"""Least-squares fits of the flat models, from a translation to a homography."""

import math

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.errors import FitError
from tiepoint.algorithms.matrices import affine, apply, depth, translation

PARAMETERS = {
    Model.TRANSLATION: 2,
    Model.RIGID: 3,
    Model.SIMILARITY: 4,
    Model.AFFINE: 6,
    Model.HOMOGRAPHY: 8,
}
_IN_SPACE = {Model.TRANSLATION: 3, Model.RIGID: 6, Model.SIMILARITY: 7, Model.AFFINE: 12}
_FLAT = 1e-12  # ratio of variances below which points lie on a line
_SPANS = "at one point", "on one line", "in one plane"


def flat_models(dimensions: int) -> dict[Model, int]:
    """Those that a matrix holds, simplest first, with their numbers of parameters."""
    return PARAMETERS if dimensions == 2 else _IN_SPACE


def pairs_needed(model: Model, dimensions: int = 2) -> int:
    if dimensions == 3 and model == Model.RIGID:  # two pairs leave the turn about their line open
        model = Model.SIMILARITY
    return -(-flat_models(dimensions)[model] // dimensions)


def fit(model: Model, a: Floats, b: Floats, weights: Floats | None = None) -> Floats:
    """The least-squares map from a to b (both n×d). Raises FitError if they do not fix one."""
    dimensions = a.shape[1]
    if model not in flat_models(dimensions):
        raise FitError(f"There is no {model} model in three dimensions.")
    if len(a) < (needed := pairs_needed(model, dimensions)):
        raise FitError(f"The {model} model needs {needed} pairs; there are {len(a)}.")
    share = np.full(len(a), 1 / len(a)) if weights is None else weights / weights.sum()
    centre_a, centre_b = share @ a, share @ b
    if model == Model.TRANSLATION:
        return translation(centre_b - centre_a)
    a, b = a - centre_a, b - centre_b
    weighted = a.T * share
    spread, cross = weighted @ a, (weighted @ b).T
    if not math.isfinite(spread.sum() + cross.sum()):
        raise FitError("The pairs have missing coordinates, or no weight.")
    if model in (Model.RIGID, Model.SIMILARITY):
        linear = _procrustes(spread, cross, keep_size=model == Model.RIGID)
        return affine(linear, centre_b - linear @ centre_a)
    least, *_, most = np.linalg.eigvalsh(spread)
    if not least > _FLAT * most:
        raise FitError(
            f"The pairs lie {_SPANS[dimensions - 1]}, which does not fix the {model} model."
        )
    if model == Model.AFFINE:
        linear = np.linalg.solve(spread, cross.T).T
        return affine(linear, centre_b - linear @ centre_a)
    matrix = translation(centre_b) @ _homography(a, b, share) @ translation(-centre_a)
    return matrix / (abs(matrix[2, 2]) or 1)


def _procrustes(spread: Floats, cross: Floats, keep_size: bool) -> Floats:
    """Of either handedness, from the moments of A, and of B with A (Umeyama, 1991)."""
    left, singular, right = np.linalg.svd(cross)
    if not singular[-2] > _FLAT * singular[0]:
        raise FitError(f"The pairs lie {_SPANS[len(cross) - 2]}, which fixes no turn about it.")
    # Pairs that a mirror can hold fit either handedness equally well: then assume no mirror.
    if singular[-1] < 1e-9 * singular[0] and np.linalg.det(left @ right) < 0:
        left[:, -1] *= -1
    scale = 1 if keep_size else singular.sum() / spread.trace()
    return np.asarray(scale * left @ right)


@np.errstate(all="ignore")  # a point on the horizon gives infinities, which end in a FitError
def _homography(a: Floats, b: Floats, share: Floats) -> Floats:
    """Gauss-Newton on the distances in B, started from the algebraic fit. a and b are centred."""
    size_a, size_b = (np.sqrt(share @ (p * p).sum(1)) or 1 for p in (a, b))
    a, b = a / size_a, b / size_b
    matrix, target, mapped = np.diag([0.0, 0.0, 1.0]), b, b
    for _ in range(8):
        rows = homography_jacobian(matrix, a, mapped).reshape(-1, 8)
        weighted = rows.T * np.repeat(share, 2)
        normal = weighted @ rows
        extremes = np.linalg.eigvalsh(normal)[[0, -1]] if np.isfinite(normal).all() else (0, 1)
        if not extremes[0] > _FLAT * extremes[1]:
            raise FitError("A homography needs four pairs with no three on one line.")
        step = np.linalg.solve(normal, weighted @ target.ravel())
        matrix.flat[:8] += step
        if np.abs(step).max() < 1e-7:
            break
        mapped = apply(matrix, a)
        target = b - mapped
    return np.asarray(np.diag([size_b, size_b, 1]) @ matrix @ np.diag([1 / size_a, 1 / size_a, 1]))


def homography_jacobian(matrix: Floats, a: Floats, mapped: Floats) -> Floats:
    """How each mapped point (n×d) moves with all the matrix's entries but the last: n×d×p."""
    count, dimensions = a.shape
    scaled = np.column_stack([a, np.ones(count)]) / depth(matrix, a)[:, None]
    jacobian = np.zeros((count, dimensions, matrix.size - 1))
    for axis in range(dimensions):
        jacobian[:, axis, axis * len(matrix) : (axis + 1) * len(matrix)] = scaled
    jacobian[:, :, -dimensions:] = -mapped[:, :, None] * scaled[:, None, :-1]
    return jacobian
