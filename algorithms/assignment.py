"""The assignment step of the clustering-matrix model, in any dimension."""

import numpy as np
from scipy.spatial import KDTree

from tiepoint.algorithms.arrays import Floats, Indices


def nearest_rows(predicted: Floats, y: Floats, count: int = 1) -> tuple[Floats, Indices]:
    """Distances to, and indices of, the `count` rows of `predicted` nearest each row of `y`.

    Both are len(y) long for one row, and len(y)×count for more.
    """
    distances, rows = KDTree(predicted, balanced_tree=False, compact_nodes=False).query(y, count)
    return np.asarray(distances), np.asarray(rows)
