"""The spot that a person means by a rough click in a stack."""

import numpy as np

from tiepoint.algorithms.arrays import Floats, Pixels, lengths_of
from tiepoint.algorithms.progress import silent
from tiepoint.vision.volumes.spots import find_spots

_ROOM = np.array([40, 40, 20])  # voxels beyond the radius, for the filters and a large nucleus


def snap_in_stack(stack: Pixels, at: Floats, radius: float) -> Floats | None:
    """The centre of the nearest spot within `radius` of (x, y, z), if there is one."""
    if not np.isfinite(at).all():
        return None
    size = np.array(stack.shape[2::-1])
    low, high = (np.clip(at + side * (_ROOM + radius), 0, size).astype(int) for side in (-1, 1))
    if (high - low).min() < 3:
        return None
    block = np.asarray(stack[tuple(map(slice, low[::-1], high[::-1]))])
    spots = find_spots(block, None, None, silent)[0] + low
    distances = lengths_of(spots - at)
    return np.asarray(spots[distances.argmin()]) if (distances <= radius).any() else None
