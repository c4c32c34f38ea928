"""Least-squares fits of the flat models, from a translation to a homography."""

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.errors import FitError
from tiepoint.algorithms.matrices import affine, apply, translation

PARAMETERS = {
    Model.TRANSLATION: 2,
    Model.RIGID: 3,
    Model.SIMILARITY: 4,
    Model.AFFINE: 6,
    Model.HOMOGRAPHY: 8,
}
_FLAT = 1e-12  # ratio of variances below which points lie on a line


def pairs_needed(model: Model) -> int:
    return (PARAMETERS[model] + 1) // 2


def fit(model: Model, a: Floats, b: Floats, weights: Floats | None = None) -> Floats:
    """The least-squares map from a to b (both n×2). Raises FitError if they do not fix one."""
    if len(a) < pairs_needed(model):
        raise FitError(f"The {model} model needs {pairs_needed(model)} pairs; there are {len(a)}.")
    share = np.full(len(a), 1 / len(a)) if weights is None else weights / weights.sum()
    centre_a, centre_b = share @ a, share @ b
    if model == Model.TRANSLATION:
        return translation(centre_b - centre_a)
    a, b = a - centre_a, b - centre_b
    weighted = a.T * share
    spread, cross = weighted @ a, (weighted @ b).T
    if model in (Model.RIGID, Model.SIMILARITY):
        linear = _procrustes(spread, cross, keep_size=model == Model.RIGID)
        return affine(linear, centre_b - linear @ centre_a)
    (xx, xy), (_, yy) = spread.tolist()
    determinant = xx * yy - xy * xy
    if not determinant > _FLAT * (xx + yy) ** 2:
        raise FitError(f"The pairs lie on one line, which does not fix the {model} model.")
    if model == Model.AFFINE:
        linear = cross @ np.array([[yy, -xy], [-xy, xx]]) / determinant
        return affine(linear, centre_b - linear @ centre_a)
    matrix = translation(centre_b) @ _homography(a, b, share) @ translation(-centre_a)
    return matrix / (abs(matrix[2, 2]) or 1)


def _procrustes(spread: Floats, cross: Floats, keep_size: bool) -> Floats:
    """Procrustes analysis of either handedness, from the 2×2 moments of A, and of B with A."""
    (p, q), (r, s) = cross.tolist()
    direct, mirrored = complex(p + s, r - q), complex(p - s, r + q)
    # Pairs on one line fit either handedness equally well: then assume no mirror.
    handedness, rotation = (
        (-1, mirrored) if abs(mirrored) > abs(direct) * (1 + 1e-9) else (1, direct)
    )
    if rotation == 0:
        raise FitError("The pairs all start or end at one point, which fixes no turn.")
    rotation /= abs(rotation) if keep_size else spread[0, 0] + spread[1, 1]
    return np.array(
        [[rotation.real, -handedness * rotation.imag], [rotation.imag, handedness * rotation.real]]
    )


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
    """How each mapped point (n×2) moves with the matrix's first eight entries: n×2×8."""
    scaled = np.column_stack([a, np.ones(len(a))]) / (a @ matrix[2, :2] + matrix[2, 2])[:, None]
    jacobian = np.zeros((len(a), 2, 8))
    jacobian[:, 0, :3] = jacobian[:, 1, 3:6] = scaled
    jacobian[:, :, 6:] = -mapped[:, :, None] * scaled[:, None, :2]
    return jacobian
