"""LevSort, from Pananjady, Wainwright and Courtade, "Denoising Linear Models with Permuted Data".

A row's leverage score is unchanged by an invertible linear map, so sorting the scores of A and of
Y = Π·A·X pairs their rows.
"""

import numpy as np
from numpy.typing import ArrayLike

from tiepoint.algorithms.arrays import Floats, Indices
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.regression import Regression, as_table, regress

_EPSILON = float(np.finfo(float).eps)


def leverage_scores(m: ArrayLike) -> Floats:
    """diag(U·Uᵀ) of an n×d table, over its numerical rank: n scores that sum to that rank."""
    return _scores_and_rank(as_table(m, "The table"))[0]


def levsort(a: ArrayLike, y: ArrayLike) -> Regression:
    """Solve y = a[rows] @ coefficients exactly, or say which of the paper's conditions fails."""
    a, y = as_table(a, "A"), as_table(y, "Y")
    if len(a) != len(y):
        raise InputError(f"LevSort needs equal sizes, but A has {len(a)} rows and Y has {len(y)}.")
    (scores_a, rank_a), (scores_y, rank_y) = _scores_and_rank(a), _scores_and_rank(y)
    if rank_a != rank_y:
        raise InputError(f"LevSort needs equal ranks, but A has rank {rank_a} and Y has {rank_y}.")
    found = regress(a, y, pair_by_rank(scores_a, scores_y))
    if np.linalg.norm(y - a[found.rows] @ found.coefficients) > 1e-8 * np.linalg.norm(y):
        raise InputError("LevSort needs distinct leverage scores and no noise.")
    return found


def pair_by_rank(scores_a: Floats, scores_y: Floats) -> Indices:
    """For each row of Y, the row of A whose score has the same rank."""
    rows = np.empty(len(scores_y), np.intp)
    rows[np.argsort(scores_y)] = np.argsort(scores_a)
    return rows


def _scores_and_rank(table: Floats) -> tuple[Floats, int]:
    u, singular, _ = np.linalg.svd(table, full_matrices=False)
    rank = int((singular > singular[0] * max(table.shape) * _EPSILON).sum())
    return np.einsum("ij,ij->i", u[:, :rank], u[:, :rank]), rank
