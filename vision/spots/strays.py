"""A few neighbouring spots that have moved as one, and so found no partner under the map."""

import numpy as np

from tiepoint.algorithms.arrays import Floats, squared_lengths
from tiepoint.algorithms.transform import Transform
from tiepoint.vision.neighbours import nearest
from tiepoint.vision.overlap import hull_area

_AROUND = 8  # spots
_ALIKE = 0.15  # share of a miss
_FALSE_ALARMS = 0.002


def moved_together(a: Floats, b: Floats, transform: Transform, reach: float) -> Floats | None:
    """Rows of (xa, ya, xb, yb). Spots have a partner if the map puts one within `reach`."""
    mapped = transform(a)
    is_lone, is_free = (nearest(x, y, 1)[0][:, 0] > reach for x, y in ((b, mapped), (mapped, b)))
    a, mapped, free = a[is_lone], mapped[is_lone], b[is_free]
    if min(len(a), len(free)) < 2:
        return None
    partners = free[nearest(free, mapped, 1)[1][:, 0]]
    # Beyond B's frame, all spots have the same nearest one.
    is_mutual = nearest(mapped, partners, 1)[1][:, 0] == np.arange(len(a))
    misses, near = partners - mapped, nearest(a, a, _AROUND)[1]
    squares = squared_lengths(misses)
    alike = squared_lengths(misses[near] - misses[:, None]) < _ALIKE**2 * squares[:, None]
    alike &= is_mutual[near] & is_mutual[:, None]
    others = np.maximum(alike.sum(1) - 1, 0)
    # The chances that a free spot lies so near, and that each other one lies where it does.
    first = np.pi * squares * len(free) / max(hull_area(b), 1)
    chance = np.minimum(first, 1) * (_AROUND * _ALIKE**2 * first) ** others
    is_group = (others > 0) & (len(a) * chance < _FALSE_ALARMS)
    if not is_group.any():
        return None
    # Any other lone spot needs only to find a partner by the nearest group's miss.
    expected = misses[is_group][nearest(a[is_group], a, 1)[1][:, 0]]
    gaps, rows = nearest(free, mapped + expected, 1)
    return np.hstack([a, free[rows[:, 0]]])[gaps[:, 0] ** 2 < _ALIKE**2 * squared_lengths(expected)]
