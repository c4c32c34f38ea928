"""Gaussian kernels between the rows of two tables, and their leading singular vectors."""

import numpy as np
from scipy.sparse.linalg import LinearOperator, svds

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.progress import Progress
from tiepoint.algorithms.tables import squared_row_norms

MAX_KERNEL_CELLS = 250_000_000  # 2 GB, and as much again while the quantile is found
_DENSE_SIDE = 100  # up to here a full SVD is as quick as an iterative one
_ROUNDING = 1e-12  # of the largest squared distance: anything smaller is a distance of zero
_TOLERANCE = 1e-6  # SciPy squares it, so the vectors keep about twelve digits


def squared_distances(x: Floats, y: Floats) -> Floats:
    """All of them, by one matrix product. Precise if the tables are centred."""
    if len(x) * len(y) > MAX_KERNEL_CELLS:
        raise InputError(
            f"The tables are too large for memory: they need {len(x):,}×{len(y):,} distances and "
            f"the limit is {MAX_KERNEL_CELLS:,}. Use a sample of the rows."
        )
    left = np.column_stack([-2 * x, squared_row_norms(x), np.ones(len(x))])
    right = np.column_stack([y, np.ones(len(y)), squared_row_norms(y)])
    return left @ right.T


def squared_bandwidth(squared: Floats, quantile: float) -> float:
    """The square of that quantile of the distances."""
    position = quantile * (squared.size - 1)
    index = int(position)
    parted = np.partition(squared, index, axis=None)  # several times faster than np.quantile
    below, above = parted[index], parted[min(index + 1, parted.size - 1) :].min()
    if below <= _ROUNDING * parted[index:].max():
        raise InputError(
            f"So many rows are identical that the {quantile:g} quantile of their distances is "
            "zero. Remove the repeated rows, or use a higher quantile."
        )
    return float(np.interp(position - index, [0, 1], np.sqrt([below, above])) ** 2)


def into_kernel(squared: Floats, bandwidth_squared: float) -> Floats:
    """exp(−d²/h²), written over the squared distances."""
    squared *= -1 / bandwidth_squared
    return np.exp(squared, out=squared)


def leading_svd(matrix: Floats, count: int, progress: Progress) -> tuple[Floats, Floats, Floats]:
    """U, s and V for the `count` largest singular values, with signs that do not vary by run."""
    if min(matrix.shape) <= max(_DENSE_SIDE, 4 * count):
        u, singular, vt = np.linalg.svd(matrix, full_matrices=False)
    else:
        u, singular, vt = svds(_reporting(matrix, progress), count, tol=_TOLERANCE, rng=0)
    order = np.argsort(-singular)[:count]
    signs = np.sign(u[np.abs(u[:, order]).argmax(axis=0), order])
    return u[:, order] * signs, singular[order], vt[order].T * signs


def _reporting(matrix: Floats, progress: Progress) -> "LinearOperator[np.float64]":
    def multiply(vector: Floats) -> Floats:
        progress("Finding the components")
        return matrix @ vector

    return LinearOperator(matrix.shape, matvec=multiply, rmatvec=matrix.T.dot, dtype=np.float64)
