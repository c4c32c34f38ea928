"""Coordinates that were rounded to a grid, as whole pixels are."""

import numpy as np

from tiepoint.algorithms.arrays import Floats

_FEWEST, _SAMPLE = 5, 2000  # points
_ARITHMETIC = 1e-9  # share of the extent
_FILLED = 0.5  # share of the cells, from which on the points are a lattice rather than rounded


def grid_steps(points: Floats) -> Floats:
    """Along each axis, the step of which all coordinates are multiples; zeros if there is none."""
    if len(points) < _FEWEST:
        return np.zeros(points.shape[1])
    ordered = np.sort(points[:: 1 + len(points) // _SAMPLE], axis=0)
    steps = np.diff(ordered, axis=0)
    steps[steps <= _ARITHMETIC * (ordered[-1] - ordered[0])] = np.inf
    least = steps.min(0)
    multiples = np.where(steps < np.inf, steps, 0) / least
    is_grid = np.abs(multiples - np.rint(multiples)).max() < 0.01 and least.max() < np.inf
    return np.asarray(least if is_grid else np.zeros_like(least))


def rounding_variance(points: Floats) -> float:
    """Per axis, which no noise can be less than, however many points coincide exactly."""
    steps = grid_steps(points)
    if not steps.any() or len(points) > _FILLED * (np.ptp(points, axis=0) / steps + 1).prod():
        return 0.0
    return float(np.mean(steps**2)) / 12
