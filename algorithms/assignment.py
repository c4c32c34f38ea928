"""The assignment step of the clustering-matrix model, in any dimension."""

import numpy as np
from scipy.spatial import cKDTree

from tiepoint.algorithms.arrays import Floats, Indices


def nearest_rows(
    predicted: Floats, y: Floats, count: int = 1, within: float = np.inf
) -> tuple[Floats, Indices]:
    """Distances to, and indices of, the `count` rows of `predicted` nearest each row of `y`.

    Both are len(y) long for one row, and len(y)×count for more. Where no row is `within` reach,
    the distance is infinite.
    """
    distances, rows = quick_tree(predicted).query(y, count, distance_upper_bound=within)
    return np.asarray(distances), np.asarray(rows)


def quick_tree(rows: Floats) -> cKDTree:
    """Left unbalanced, which makes it quicker to build."""
    return cKDTree(rows, leafsize=16, balanced_tree=False, compact_nodes=False)
