"""Random sample consensus."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, squared_lengths
from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.fitting import flat_models, homography_jacobian, pairs_needed

Cost = Callable[[Floats], Floats]
"""From squared residuals (samples×n) to a cost for each sample."""

_RIDGE = 1e-12  # of each diagonal entry, so that a degenerate sample gives a poor map and no error
_BATCH = 100  # samples
_MISSED = 1e-3  # the accepted chance that no sample was all inliers
_SCORED = 200  # pairs that are enough to rank the samples' maps


def sample_consensus(
    design: Floats, targets: Floats, cost: Cost, samples: int, drawn_from: Indices
) -> Floats:
    """RANSAC: of the parameters through random minimal samples, those of least cost.

    Pair i says that design[i] (d×p) @ parameters = targets[i] (d). The draws are always the same.
    """
    count, dimensions, parameters = design.shape
    picks = drawn_from[_draws(samples, len(drawn_from), -(-parameters // dimensions))]
    rows = design[picks].reshape(samples, -1, parameters)
    normal = rows.mT @ rows
    normal += _RIDGE * (normal + _RIDGE) * np.eye(parameters)
    fits = np.linalg.solve(normal, rows.mT @ targets[picks].reshape(samples, -1, 1))[..., 0]
    predicted = (fits @ design.reshape(-1, parameters).T).reshape(samples, count, dimensions)
    return np.asarray(fits[cost(squared_lengths(predicted - targets)).argmin()])


def adaptive_consensus(
    count: int,
    size: int,
    solve: Callable[[Indices], Floats],
    distances: Callable[[Floats, Indices], Floats],
    tolerance: float,
    most: int,
    polish: Callable[[Floats], Floats] = lambda matrix: matrix,
) -> Floats:
    """MSAC for any 3×3 model, for as long as a better one is likely. The draws are always the same.

    `solve` gives the matrices through samples (m×size) of the `count` pairs, and `distances` how
    far some pairs are from each matrix. The best of each batch is given to `polish`.
    """
    rng, scored = np.random.default_rng(0), _scored(count)
    cost = truncated_squares(tolerance)
    best: Floats = np.eye(3)
    least, drawn, needed = math.inf, 0, float(most)
    while drawn < min(needed, most):
        drawn += _BATCH
        if not len(matrices := solve(rng.integers(count, size=(_BATCH, size)))):
            continue
        leader = polish(matrices[cost(distances(matrices, scored) ** 2).argmin()])
        gaps = distances(leader[None], scored)
        if (own := cost(gaps**2)[0]) < least:
            best, least = leader, own
            clean = (gaps < tolerance / 2).mean() ** size  # a sample of poor inliers is no use
            needed = -math.log(_MISSED) / max(clean, 1e-12)
    return best


def least_median_residuals(model: Model, a: Floats, b: Floats, samples: int) -> Floats:
    """Each pair's squared residual under the affine map or homography of least median of squares.

    The method is Rousseeuw's (1984).
    """
    middle = (min(len(a), _SCORED) + pairs_needed(model, a.shape[1]) + 1) // 2 - 1
    return least_cost_residuals(
        model, a, b, lambda squares: np.partition(squares, middle)[:, middle], samples
    )


def least_cost_residuals(model: Model, a: Floats, b: Floats, cost: Cost, samples: int) -> Floats:
    """The same for any cost. Residuals are algebraic, and close to the true ones."""
    size_a, size_b = (np.ptp(points, axis=0).max() or 1 for points in (a, b))
    a, b = (a - a.mean(0)) / size_a, (b - b.mean(0)) / size_b
    dimensions = a.shape[1]
    origin = np.diag(np.eye(dimensions + 1)[-1])
    design = homography_jacobian(origin, a, b)[..., : flat_models(dimensions)[model]]
    scored = _scored(len(a))
    best = sample_consensus(
        design[scored],
        b[scored],
        lambda squares: cost(squares * size_b**2),
        samples,
        np.arange(len(scored)),
    )
    return squared_lengths(design @ best - b) * size_b**2


def truncated_squares(threshold: float) -> Cost:
    """MSAC's cost (Torr and Zisserman, 2000): no residual counts for more than the threshold."""
    return lambda squares: np.minimum(squares, threshold**2).sum(1)


def _scored(count: int) -> Indices:
    return np.linspace(0, count - 1, min(count, _SCORED)).astype(int)


@lru_cache
def _draws(samples: int, population: int, size: int) -> Indices:
    keys = np.random.default_rng(0).random((samples, population))
    return keys.argpartition(size - 1)[:, :size].copy()
