"""Coordinates that were rounded to a grid, as whole pixels are."""

import numpy as np

from tiepoint.algorithms.arrays import Floats

_FEWEST, _SAMPLE = 5, 2000  # points
_ARITHMETIC = 1e-9  # share of the extent
_FILLED = 0.5  # share of the cells, from which on the points are a lattice rather than rounded


def pixel_area(points: Floats) -> float:
    """Of the grid's cell, or 0 if there is no grid. Rounding adds a twelfth of it to a variance.

    In space it is the face of a cube as large as the cell.
    """
    if len(points) < _FEWEST:
        return 0.0
    ordered = np.sort(points[:: 1 + len(points) // _SAMPLE], axis=0)
    gaps, extent = np.diff(ordered, axis=0), ordered[-1] - ordered[0]
    steps = np.where(gaps > _ARITHMETIC * extent, gaps, np.inf).min(0)
    multiples = gaps / steps
    is_grid = steps.max() < np.inf and np.abs(multiples - np.rint(multiples)).max() < 0.01
    is_rounded = is_grid and len(points) < _FILLED * (extent / steps + 1).prod()
    return float(steps.prod() ** (2 / len(steps))) if is_rounded else 0.0
