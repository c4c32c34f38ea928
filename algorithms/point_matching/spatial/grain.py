"""Whether points in space lie in parallel layers, as slices do, or in parallel rows."""

import math
from typing import NamedTuple

import numpy as np

from tiepoint.algorithms.arrays import Floats, lengths_of, squared_lengths

_CANDIDATES = 128
_ALIGNED = math.radians(8)
_SURE = 6  # deviations of a count; most neighbours are counted from both ends


class Grain(NamedTuple):
    """The shares of all neighbours that line up, beyond what chance would give."""

    in_layers: float
    in_rows: float
    along: Floats
    """The direction of the rows."""


def grain_of(offsets: Floats) -> Grain:
    """From some points to their nearest neighbours: n×k×3."""
    units = offsets / np.sqrt(squared_lengths(offsets) + 1e-30)[..., None]
    normals = np.cross(units[:, :-1], units[:, 1:]).reshape(-1, 3)[:_CANDIDATES]
    lengths = lengths_of(normals)
    units, sine, cosine = units.reshape(-1, 3), math.sin(_ALIGNED), math.cos(_ALIGNED)
    in_layers = np.count_nonzero(np.abs(normals @ units.T) < sine * lengths[:, None], axis=1)
    is_along = np.abs(cosines := units[:_CANDIDATES] @ units.T) > cosine
    best = np.count_nonzero(is_along, axis=1).argmax()
    along = (cosines[best] * is_along[best]) @ units
    return Grain(
        excess_share(int(in_layers.max()), sine, len(units)),
        excess_share(int(is_along[best].sum()), 1 - cosine, len(units)),
        along / np.linalg.norm(along),
    )


def excess_share(count: int, chance: float, total: int) -> float:
    """The share of so many neighbours that line up, if clearly more than chance would have."""
    even = chance * total
    return (count - even) / (total - even) if count > even + _SURE * (math.sqrt(even) + 1) else 0.0
