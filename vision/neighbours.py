"""Nearest neighbours by OpenCV's k-d tree.

It is twice as quick as SciPy's, and loading SciPy takes longer than matching two photographs.
"""

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices

_ONE_EXACT_TREE: dict[str, bool | int | float | str] = {"algorithm": 4, "leaf_max_size": 16}


def nearest(known: Floats, points: Floats, count: int) -> tuple[Floats, Indices]:
    """Distances to, and rows of, the known points nearest each point: n×count, or all there are."""
    shape = len(points), min(count, len(known))
    if not all(shape):
        return np.empty(shape), np.empty(shape, np.intp)
    tree = cv2.flann.Index(known.astype(np.float32), _ONE_EXACT_TREE)
    rows, squares = tree.knnSearch(points.astype(np.float32), shape[1])
    return np.sqrt(squares, dtype=float), np.asarray(rows, np.intp)
