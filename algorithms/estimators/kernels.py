"""Gaussian kernels between the rows of two tables, and their leading singular vectors."""

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.progress import Progress
from tiepoint.algorithms.tables import EPSILON, squared_row_norms

_MAX_KERNEL_CELLS = 250_000_000  # 2 GB
_DENSE_SIDE = 100  # up to here a full SVD is as quick as an iterative one
_ROUNDING = 1e-12  # of the largest squared distance: anything smaller is a distance of zero
_TOLERANCE = 1e-10  # of each squared singular value, for the residual of its vector
_BLOCK = 16  # vectors at a time, which cost about three times as much as one
_SAMPLE = 100_000
_MARGIN = 0.01  # six standard errors of that sample's quantiles
_CACHED = 2**17  # values that stay in the processor's cache


def squared_distances(x: Floats, y: Floats) -> Floats:
    """All of them, by one matrix product. Precise if the tables are centred."""
    if len(x) * len(y) > _MAX_KERNEL_CELLS:
        raise InputError(
            f"The tables are too large for memory: they need {len(x):,}×{len(y):,} distances and "
            f"the limit is {_MAX_KERNEL_CELLS:,}. Use a sample of the rows."
        )
    left = np.column_stack([-2 * x, squared_row_norms(x), np.ones(len(x))])
    right = np.column_stack([y, np.ones(len(y)), squared_row_norms(y)])
    return left @ right.T


def squared_bandwidth(squared: Floats, quantile: float) -> float:
    """The square of that quantile of the distances."""
    position = quantile * (squared.size - 1)
    index = int(position)
    below, above = _ranked(squared.ravel(), np.minimum([index, index + 1], squared.size - 1))
    if below <= _ROUNDING * squared.max():
        raise InputError(
            f"So many rows are identical that the {quantile:g} quantile of their distances is "
            "zero. Remove the repeated rows, or use a higher quantile."
        )
    return float(np.interp(position - index, [0, 1], np.sqrt([below, above])) ** 2)


def _ranked(values: Floats, ranks: Indices) -> Floats:
    """The values of those ranks. A sample brackets them, so that few are copied and ordered."""
    sample = np.random.default_rng(0).choice(values, min(_SAMPLE, len(values)))
    shares = ranks[[0, -1]] / len(values) + [-_MARGIN, _MARGIN]
    bracket = np.quantile(sample, shares.clip(0, 1))
    low, high = np.where((shares > 0) & (shares < 1), bracket, [-np.inf, np.inf])
    lower, inside = 0, []
    for part in np.array_split(values, len(values) // _CACHED + 1):
        lower += int(np.count_nonzero(is_lower := part < low))
        inside.append(part[is_lower ^ (part <= high)])
    if lower <= ranks[0] and ranks[-1] < lower + sum(map(len, inside)):
        values, ranks = np.concatenate(inside), ranks - lower
    return np.partition(values, ranks)[ranks]


def into_kernel(squared: Floats, bandwidth_squared: float) -> Floats:
    """exp(−d²/h²), written over the squared distances."""
    squared *= -1 / bandwidth_squared
    return np.exp(squared, out=squared)


def leading_svd(matrix: Floats, count: int, progress: Progress) -> tuple[Floats, Floats, Floats]:
    """U, s and V for the `count` largest singular values, with signs that do not vary by run."""
    if min(matrix.shape) <= max(_DENSE_SIDE, 4 * count):
        u, singular, vt = np.linalg.svd(matrix, full_matrices=False)
    elif matrix.shape[0] >= matrix.shape[1]:
        u, singular, vt = _block_lanczos(matrix, count, progress)
    else:
        v, singular, ut = _block_lanczos(matrix.T, count, progress)
        u, vt = ut.T, v.T
    signs = np.sign(u[np.abs(u[:, :count]).argmax(axis=0), range(count)])
    return u[:, :count] * signs, singular[:count], vt[:count].T * signs


def _block_lanczos(tall: Floats, count: int, progress: Progress) -> tuple[Floats, Floats, Floats]:
    """U, s and Vᵀ. ARPACK takes one vector at a time, and so waits for the memory."""
    side = tall.shape[1]
    block = np.random.default_rng(0).normal(size=(max(_BLOCK, count), side))
    basis, images, gram = np.empty((0, side)), np.empty((0, len(tall))), np.empty((0, 0))
    while True:
        progress("Finding the components")
        block = block[: side - len(basis)]
        for _ in range(2):  # one pass leaves rounding errors that grow
            block = np.linalg.qr((block - block @ basis.T @ basis).T)[0].T
        basis, images = np.vstack([basis, block]), np.vstack([images, image := block @ tall.T])
        gram = np.vstack([np.pad(gram, ((0, 0), (0, len(block)))), image @ images.T])
        values, vectors = np.linalg.eigh(gram)  # of its lower triangle
        values, vectors = values[-count:], vectors[:, -count:].T
        block = image @ tall
        block -= block @ basis.T @ basis
        residuals = np.linalg.norm(vectors[:, -len(block) :] @ block, axis=1)
        if len(basis) == side or (residuals <= _TOLERANCE * values + EPSILON * values[-1]).all():
            u, singular, turn = np.linalg.svd((vectors @ images).T, full_matrices=False)
            return u, singular, turn @ vectors @ basis
