"""A map as ITK's cubic B-spline holds it: coefficients on a grid that overhangs the domain."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tiepoint.algorithms.arrays import Floats

_MESHES = (8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256)  # cells along the longer side
_RUN_IN = 6  # further nodes on each side, over which the prefilter forgets its boundary


@dataclass(frozen=True, eq=False)
class BSpline:
    origin: Floats
    spacing: float
    coefficients: Floats
    """2×rows×columns"""


def fit_bspline(
    field: Callable[[Floats], Floats], bounds: Floats, checked: Floats, tolerance: float
) -> BSpline:
    """The coarsest that gives the field (…×2) to within the tolerance at the `checked` points."""
    from scipy.ndimage import map_coordinates, spline_filter

    extent, wanted = np.ptp(bounds, axis=0), field(checked)
    for mesh in _MESHES:
        spacing = float(extent.max()) / mesh
        counts = np.floor(extent / spacing).astype(int) + 5
        origin = bounds.mean(0) - spacing * (counts - 1) / 2
        nodes = np.dstack(np.meshgrid(*(np.arange(-_RUN_IN, n + _RUN_IN) for n in counts)))
        values = np.moveaxis(field(origin + spacing * nodes), 2, 0)
        kept = slice(_RUN_IN, -_RUN_IN)
        coefficients = np.array([spline_filter(each)[kept, kept] for each in values])
        at = ((checked - origin) / spacing).T[::-1]
        given = [map_coordinates(each, at, prefilter=False) for each in coefficients]
        if np.hypot(*(given - wanted.T)).max() <= tolerance:
            break
    return BSpline(origin, spacing, coefficients)
