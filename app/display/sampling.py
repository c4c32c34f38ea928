"""Which of many points to draw, at what scale, and which lie under the pointer."""

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, Mask

_LEVELS = 8  # the finest grid has 256 × 256 cells
_SCRAMBLE = 40503  # 2¹⁶ over the golden ratio: consecutive numbers land far apart


def spread_order(points: Floats, numbers: Indices | None = None) -> Indices:
    """The rows of finite points (n×2), in an order whose every beginning covers them evenly.

    Ties go by the points' `numbers`, so the sample stays put when other points come and go.
    """
    numbers = np.arange(len(points)) if numbers is None else numbers
    rows = np.argsort((numbers * _SCRAMBLE).astype(np.uint16), kind="stable")
    rows = rows[np.isfinite(points[:, 0] + points[:, 1])[rows]]
    if not len(rows):
        return rows
    x, y = (_cells(points[:, axis][rows]) for axis in (0, 1))
    coarsest = np.full(len(rows), _LEVELS + 1, np.uint8)
    leaders = np.arange(len(rows))
    for level in range(_LEVELS, -1, -1):
        shift = _LEVELS - level
        cell = (x[leaders] >> shift << level) | (y[leaders] >> shift)
        first = np.empty(4**level, np.intp)
        first[cell[::-1]] = leaders[::-1]
        leaders = leaders[first[cell] == leaders]
        coarsest[leaders] = level
    return rows[np.argsort(coarsest, kind="stable")]


def _cells(values: Floats) -> Indices:
    scale = (2**_LEVELS - 1) / (np.ptp(values) or 1)
    return np.asarray((values - values.min()) * scale).astype(np.intp)


def inside(points: Floats, box: Floats) -> Mask:
    """Which points (n×d) lie in the box that has these two opposite corners (2×d)."""
    within = np.ones(len(points), bool)
    for along, (low, high) in zip(points.T, np.sort(box, axis=0).T.tolist(), strict=True):
        within &= (along >= low) & (along <= high)
    return within


def nearest(points: Floats, to: Floats, reach: float) -> int | None:
    """The row of the closest of the points (n×2), if it is within reach."""
    distances = np.hypot(*(points - to).T)
    close = np.flatnonzero(distances <= reach)
    return int(close[distances[close].argmin()]) if len(close) else None
