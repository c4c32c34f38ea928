"""A few neighbouring spots that have moved as one, and so found no partner under the map."""

import math

import numpy as np

from tiepoint.algorithms.arrays import Floats, squared_lengths
from tiepoint.algorithms.transform import Transform
from tiepoint.vision.neighbours import nearest
from tiepoint.vision.overlap import hull_area

_AROUND = 16  # spots
_ALIKE = 0.15  # share of a miss
_FALSE_ALARMS = 0.002
_WAYS = np.array([math.comb(_AROUND - 1, count) for count in range(_AROUND)])


def moved_together(a: Floats, b: Floats, transform: Transform, reach: float) -> Floats | None:
    """Rows of (xa, ya, xb, yb). Spots have a partner if the map puts one within `reach`."""
    mapped = transform(a)
    is_lone, is_free = (nearest(x, y, 1)[0][:, 0] > reach for x, y in ((b, mapped), (mapped, b)))
    a, mapped, free = a[is_lone], mapped[is_lone], b[is_free]
    if min(len(a), len(free)) < 2:
        return None
    misses = free[nearest(free, mapped, 1)[1][:, 0]] - mapped
    squares, near = squared_lengths(misses), nearest(a, a, _AROUND)[1]
    gaps, rows = nearest(free, (mapped[near] + misses[:, None]).reshape(-1, 2), 1)
    is_found = gaps.reshape(near.shape) ** 2 < _ALIKE**2 * squares[:, None]
    # Beyond B's frame, many spots find the same one.
    found = np.sort(np.where(is_found, rows.reshape(near.shape), -1))
    others = np.maximum((np.diff(found, prepend=-1) > 0).sum(1) - 1, 0)
    # The chances that a free spot lies so near, and that so many others lie where they do.
    first = np.pi * squares * len(free) / max(hull_area(b), 1)
    by_chance = _WAYS[others] * (_ALIKE**2 * first) ** others
    is_group = (others > 0) & (len(a) * np.minimum(first, 1) * by_chance < _FALSE_ALARMS)
    if not is_group.any():
        return None
    # Any other lone spot needs only to find a partner by the nearest group's miss.
    expected = misses[is_group][nearest(a[is_group], a, 1)[1][:, 0]]
    gaps, rows = nearest(free, mapped + expected, 1)
    return np.hstack([a, free[rows[:, 0]]])[gaps[:, 0] ** 2 < _ALIKE**2 * squared_lengths(expected)]
