"""A map as ITK's cubic B-spline holds it: coefficients on a grid that overhangs the domain."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tiepoint.algorithms.arrays import Floats, lengths_of

_MESHES = (8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256)  # cells along the longer side
_MOST_CELLS_IN_SPACE = 48
_RUN_IN = 6  # further nodes on each side, over which the prefilter forgets its boundary


@dataclass(frozen=True, eq=False)
class BSpline:
    origin: Floats
    spacing: Floats
    coefficients: Floats
    """2×rows×columns, or 3×slices×rows×columns."""


def fit_bspline(
    field: Callable[[Floats], Floats], bounds: Floats, checked: Floats, tolerance: float
) -> BSpline:
    """The coarsest that gives the field (…×d) to within the tolerance at the `checked` points."""
    from scipy.ndimage import map_coordinates, spline_filter

    extent, wanted = np.ptp(bounds, axis=0), field(checked)
    for mesh in _MESHES:
        # A stack is thin, and yet may bend as often along z as across.
        spacing = (np.full(2, extent.max()) if len(extent) == 2 else extent) / mesh
        counts = np.floor(extent / spacing).astype(int) + 5
        origin = bounds.mean(0) - spacing * (counts - 1) / 2
        nodes = np.moveaxis(np.indices(counts[::-1] + 2 * _RUN_IN)[::-1], 0, -1) - _RUN_IN
        values = np.moveaxis(field(origin + spacing * nodes), -1, 0)
        kept = (slice(_RUN_IN, -_RUN_IN),) * len(extent)
        coefficients = np.array([spline_filter(each)[kept] for each in values])
        at = ((checked - origin) / spacing).T[::-1]
        given = [map_coordinates(each, at, prefilter=False) for each in coefficients]
        is_finest = len(extent) == 3 and mesh == _MOST_CELLS_IN_SPACE
        if is_finest or lengths_of((given - wanted.T).T).max() <= tolerance:
            break
    return BSpline(origin, spacing, coefficients)
