"""A few neighbouring spots that have moved as one, and so found no partner under the map."""

import numpy as np

from tiepoint.algorithms.arrays import Floats, squared_lengths
from tiepoint.algorithms.transform import Transform
from tiepoint.vision.neighbours import nearest

_AROUND, _TOGETHER = 8, 4  # spots
_ALIKE = 0.15  # share of a miss; by chance, one in a hundred is so like another


def moved_together(a: Floats, b: Floats, transform: Transform, reach: float) -> Floats | None:
    """Rows of (xa, ya, xb, yb). Spots have a partner if the map puts one within `reach`."""
    mapped = transform(a)
    is_lone = nearest(b, mapped, 1)[0][:, 0] > reach
    if is_lone.sum() < _TOGETHER or not len(free := b[nearest(mapped, b, 1)[0][:, 0] > reach]):
        return None
    partners = free[nearest(free, mapped, 1)[1][:, 0]]
    # Beyond B's frame, all spots have the same nearest one.
    lone = np.flatnonzero(is_lone)
    is_lone[lone] = lone[nearest(mapped[lone], partners[lone], 1)[1][:, 0]] == lone
    misses, near = partners - mapped, nearest(a, a[is_lone], _AROUND)[1]
    own = misses[is_lone, None]
    alike = is_lone[near] & (squared_lengths(misses[near] - own) < _ALIKE**2 * squared_lengths(own))
    is_group = alike.sum(1) >= _TOGETHER
    rows = np.unique(near[is_group][alike[is_group]])
    return np.hstack([a[rows], partners[rows]]) if len(rows) else None
