"""The exact maximum-likelihood rows, for the few problems in which they can be had."""

from collections.abc import Iterable
from itertools import combinations_with_replacement, permutations
from math import comb, factorial

import numpy as np
from scipy.linalg import qr

from tiepoint.algorithms.arrays import Floats, Indices
from tiepoint.algorithms.leverage_sort import pair_by_rank
from tiepoint.algorithms.tables import column_basis, squared_row_norms

_MAX_ORDERED = 8  # rows of Y, all 8! orders of which are held in memory
_MAX_SELECTIONS = 4000  # each costs a decomposition
_MAX_TRIALS = 20_000_000  # selections times orders: about a second


def exact_permutation(basis: Floats, y: Floats) -> Indices | None:
    """The best permutation, given an orthonormal basis of A; None if it is out of reach."""
    if len(y) == basis.shape[1]:
        return np.arange(len(y))  # every order fits exactly
    if basis.shape[1] == y.shape[1] == 1:
        either_sign = [pair_by_rank(sign * basis[:, 0], y[:, 0]) for sign in (1, -1)]
        return max(either_sign, key=lambda rows: abs(basis[rows, 0] @ y[:, 0]))
    return _best_of(basis, y, [tuple(range(len(y)))]) if len(y) <= _MAX_ORDERED else None


def exact_clustering(basis: Floats, y: Floats) -> Indices | None:
    """The best rows with repeats allowed; None if they are out of reach."""
    if len(y) <= basis.shape[1]:
        return qr(basis.T, mode="r", pivoting=True)[1][: len(y)]  # independent rows fit exactly
    if len(y) > _MAX_ORDERED:
        return None
    selections = comb(len(basis) + len(y) - 1, len(y))
    if selections > _MAX_SELECTIONS or selections * factorial(len(y)) > _MAX_TRIALS:
        return None
    return _best_of(basis, y, combinations_with_replacement(range(len(basis)), len(y)))


def _best_of(a: Floats, y: Floats, selections: Iterable[tuple[int, ...]]) -> Indices:
    """Try each selection of A's rows against every order of Y's; the best explains most of Y."""
    orders = np.array(list(permutations(range(len(y)))))
    compact = np.linalg.qr(y.T).R.T  # the same inner products in at most n columns
    reordered = compact[orders].transpose(0, 2, 1).reshape(-1, len(y))
    most, rows = -1.0, np.empty(len(y), np.intp)
    for selection in selections:
        projected = (reordered @ column_basis(a[list(selection)]).u).reshape(len(orders), -1)
        explained = squared_row_norms(projected)
        if explained.max() > most:
            most, rows[orders[explained.argmax()]] = explained.max(), selection
    return rows
