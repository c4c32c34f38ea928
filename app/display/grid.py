"""A square grid as a map bends it, to show the deformation."""

import math

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.transform import Transform

_SQUARE = 24  # screen pixels: the least side of the grid's squares
_PIECES = 2  # straight ones, to each side of a square
_MOST_LINES = 80  # each way


def grid_segments(to_screen: Transform, bounds: Floats, size: Floats) -> Floats:
    """Rows of (x0, y0, x1, y1) on a screen of that size, for a square grid within the bounds."""
    rim = np.mgrid[0:1:5j, 0:1:5j].reshape(2, -1).T * size
    rim = rim[to_screen.inverse.is_valid(rim)]
    seen = to_screen.inverse(rim).clip(*bounds) if len(rim) else bounds
    low, high = seen.min(0), seen.max(0)
    if not (high > low).all():
        return np.empty((0, 4))
    side = max(_SQUARE / to_screen.flat.scale_at(seen.mean(0)), (high - low).max() / _MOST_LINES)
    side = 2.0 ** math.ceil(math.log2(side))
    first, last = np.floor(low / side) - 1, np.ceil(high / side) + 1
    segments: list[Floats] = [np.empty((0, 4))]
    for axis in (0, 1):
        lines = side * np.arange(first[axis], last[axis] + 1)
        lines = lines[(lines >= bounds[0, axis]) & (lines <= bounds[1, axis])]
        if not len(lines):  # the bounds lie between two
            continue
        along = side * np.arange(first[1 - axis], last[1 - axis] + 0.1, 1 / _PIECES)
        along = np.unique(along.clip(*bounds[:, 1 - axis]))
        points = np.roll(np.dstack(np.meshgrid(lines, along)), axis, axis=2)
        with np.errstate(all="ignore"):
            places = to_screen(points)
        near = to_screen.is_valid(points) & (
            np.abs(places - size / 2) < size / 2 + 2 * _SQUARE
        ).all(2)
        segments.append(np.dstack([places[:-1], places[1:]])[near[:-1] & near[1:]])
    return np.vstack(segments)
