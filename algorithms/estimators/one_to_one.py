"""The assignment step of the permutation model: each row is used exactly once."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from tiepoint.algorithms.arrays import Floats, Indices, Mask
from tiepoint.algorithms.assignment import nearest_rows
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.leverage_sort import pair_by_rank

_ALWAYS_WHOLE = 1000  # rows; the optimal assignment takes cubic time
_MAX_CONTESTED = 5000
_RIVALS = 4  # nearest rows that a contested row may take from their owners


def assign_one_to_one(predicted: Floats, y: Floats) -> Indices:
    """For each row of `y`, its own row of `predicted`, with the least sum of squared distances.

    In a long table, rows far from any contest simply keep their nearest partner.
    """
    if y.shape[1] == 1:
        return pair_by_rank(predicted[:, 0], y[:, 0])
    rows = nearest_rows(predicted, y)[1]
    claims = np.bincount(rows, minlength=len(y))
    if claims.all():
        return rows
    open_y = np.ones(len(y), bool) if len(y) <= _ALWAYS_WHOLE else _near(predicted, rows, claims)
    if np.count_nonzero(open_y) > _MAX_CONTESTED:
        raise InputError(
            f"Too many rows compete for the same partners: {np.count_nonzero(open_y):,}, and the "
            f"limit is {_MAX_CONTESTED:,}. The clustering estimator has no such limit."
        )
    open_a = np.setdiff1d(np.arange(len(y)), rows[~open_y])
    costs = cdist(y[open_y], predicted[open_a], "sqeuclidean")
    rows[open_y] = open_a[linear_sum_assignment(costs)[1]]
    return rows


def _near(predicted: Floats, rows: Indices, claims: Indices) -> Mask:
    """The rows of `y` whose nearest partner is contested, or lies next to a contest."""
    disputed = nearest_rows(predicted, predicted[claims != 1], _RIVALS)[1]
    return np.isin(rows, disputed) | (claims[rows] > 1)
