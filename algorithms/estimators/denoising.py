"""The two denoisers of Pananjady, Wainwright and Courtade, which need neither A nor the pairing.

Π·A·X has the low rank of A whatever Π is, so both work on the singular values of Y alone.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.tables import as_table, require_decomposable, require_variation

_THRESHOLD = 1.1  # times σ(√n + √m), the largest singular value of pure noise
_PENALTY = 2.1  # times 1/√n + 1/√m
_MIN_SIDE = 3  # two columns of points have rank 2, which leaves no room for noise alone


@dataclass(frozen=True, eq=False)
class Denoised:
    table: Floats
    sigma: float
    """The noise level of one entry: as given, or as found."""
    rank: int
    """How many singular values were kept."""
    singular_values: Floats
    """Of the input, largest first; with its columns centred if `denoise` found the noise level."""
    threshold: float


def svt(y: ArrayLike, sigma: float) -> Floats:
    """Singular value thresholding of y (n×m), whose entries have noise of deviation `sigma`."""
    return hard_threshold(as_wide_table(y), sigma).table


def sqrt_lasso(y: ArrayLike) -> Floats:
    """The M that minimises ‖y − M‖_F + λ‖M‖_*. Its rank is under 1/λ², so y must be large."""
    return soft_threshold(as_wide_table(y)).table


def as_wide_table(y: ArrayLike) -> Floats:
    table = as_table(y, "Y")
    if min(table.shape) < _MIN_SIDE:
        raise InputError(
            f"Y is {len(table):,}×{table.shape[1]:,}, and a denoiser needs at least {_MIN_SIDE} "
            "rows and columns: with fewer, the signal fills every direction that the noise does. "
            "Use a wide table, such as points tracked through several frames."
        )
    require_decomposable(table, "Y")
    require_variation(table, "Y")
    return table


def noise_threshold(sigma: float, shape: tuple[int, ...]) -> float:
    return _THRESHOLD * sigma * float(np.sqrt(shape).sum())


def hard_threshold(table: Floats, sigma: float) -> Denoised:
    if not 0 <= sigma < np.inf:
        raise InputError(f"The noise level sigma must be zero or more, and finite, not {sigma}.")
    u, singular, vt = np.linalg.svd(table, full_matrices=False)
    threshold = noise_threshold(sigma, table.shape)
    rank = int(np.count_nonzero(singular >= threshold))
    return Denoised(u[:, :rank] * singular[:rank] @ vt[:rank], sigma, rank, singular, threshold)


def soft_threshold(table: Floats) -> Denoised:
    penalty = _PENALTY * float((1 / np.sqrt(table.shape)).sum())
    if penalty >= 1:
        raise InputError(
            f"Y has too few rows or columns for the square-root LASSO, which turns every "
            f"{len(table):,}×{table.shape[1]:,} table into zeros. Use thresholding instead."
        )
    u, singular, vt = np.linalg.svd(table, full_matrices=False)
    threshold = _lasso_threshold(singular, penalty)
    rank = int(np.count_nonzero(singular > threshold))
    denoised = u[:, :rank] * (singular[:rank] - threshold) @ vt[:rank]
    sigma = float(bulk_levels(singular, table.shape)[rank])
    return Denoised(denoised, sigma, rank, singular, threshold)


def bulk_levels(singular: Floats, shape: tuple[int, ...]) -> Floats:
    """For each rank k, the noise level if every singular value after the first k is noise."""
    ranks = np.arange(len(singular))
    levels: Floats = _tail_norms(singular) / np.sqrt((shape[0] - ranks) * (shape[1] - ranks))
    return levels


def _lasso_threshold(singular: Floats, penalty: float) -> float:
    """The first τ_k = λ·√(Σ_{i>k} sᵢ² / (1 − kλ²)) that is not under s_{k+1}.

    One always exists here: λ² > 1/min(n, m), and the last k with kλ² < 1 has τ_k ≥ s_{k+1}.
    """
    slack = 1 - np.arange(len(singular)) * penalty**2
    count = np.count_nonzero(slack > 0)
    thresholds = penalty * _tail_norms(singular)[:count] / np.sqrt(slack[:count])
    return float(thresholds[np.argmax(singular[:count] <= thresholds)])


def _tail_norms(singular: Floats) -> Floats:
    norms: Floats = np.hypot.accumulate(singular[::-1])[::-1]
    return norms
