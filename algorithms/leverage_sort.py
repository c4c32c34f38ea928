"""LevSort, from Pananjady, Wainwright and Courtade, "Denoising Linear Models with Permuted Data".

A row's leverage score is unchanged by an invertible linear map, so sorting the scores of A and of
Y = Π·A·X pairs their rows. The theorem's conditions are checked in `levsort_conditions`.
"""

import numpy as np
from numpy.typing import ArrayLike

from tiepoint.algorithms import levsort_conditions as conditions
from tiepoint.algorithms.arrays import Floats, Indices
from tiepoint.algorithms.regression import Regression, as_tables, least_squares, require_equal_sizes
from tiepoint.algorithms.tables import as_table, column_basis, require_decomposable


def leverage_scores(m: ArrayLike) -> Floats:
    """diag(U·Uᵀ) of an n×d table, over its numerical rank: n scores that sum to that rank."""
    table = as_table(m, "The table")
    require_decomposable(table, "The table")
    return column_basis(table).leverage


def levsort(a: ArrayLike, y: ArrayLike) -> Regression:
    """Solve y = a[rows] @ coefficients exactly, for a (n×d) and y (n×m).

    Raises InputError, naming the condition, on unequal sizes, lost rank, tied scores or noise.
    """
    a, y = as_tables(a, y)
    require_equal_sizes(a, y, "LevSort")

    # 1. Compute the leverage scores of both tables.
    basis_a = column_basis(a)
    basis_y = column_basis(y, basis_a.rank)
    conditions.require_same_rank(basis_a, basis_y)
    scores_a, scores_y = basis_a.leverage, basis_y.leverage

    # 2. Sort them, and pair the rows of equal rank.
    rows = pair_by_rank(scores_a, scores_y)
    ranking = conditions.Ranking(a, basis_a, scores_a, scores_y)
    ranking.require_no_ties()

    # 3. X = (Π·A)⁺·Y, from the pairs whose order rounding cannot have changed.
    sure = ranking.sure_pairs(rows)
    coefficients, rank = least_squares(a[rows[sure]], y[sure])
    ranking.require_fixed_map(rank)
    exact = conditions.ExactFit(a, coefficients, basis_y, scores_y)
    exact.narrow_to(rows[sure], y[sure])
    _settle_near_ties(exact, y, rows)
    return Regression(rows, coefficients, certified=True)


def pair_by_rank(scores_a: Floats, scores_y: Floats) -> Indices:
    """For each row of Y, the row of A whose score has the same rank."""
    rows = np.empty(len(scores_y), np.intp)
    rows[np.argsort(scores_y)] = np.argsort(scores_a)
    return rows


def _settle_near_ties(exact: conditions.ExactFit, y: Floats, rows: Indices) -> None:
    """Among a million scores, rounding swaps a few. Their mapped values tell those rows apart."""
    wrong = exact.misfits(rows, y)
    for column in range(y.shape[1]):
        mapped = exact.mapped(rows[wrong])
        rows[wrong] = rows[wrong][pair_by_rank(mapped[:, column], y[wrong, column])]
        wrong = wrong[exact.misfits(rows[wrong], y[wrong])]
    if len(wrong):
        raise conditions.noise_error()
