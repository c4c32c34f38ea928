"""One thing that has slid over a flat scene suits epipolar geometry too, whichever way it went."""

import numpy as np

from tiepoint.algorithms.arrays import squared_lengths
from tiepoint.algorithms.choices import Model
from tiepoint.algorithms.epipolar.judging import EpipolarFit
from tiepoint.algorithms.fitting import fit
from tiepoint.algorithms.matrices import apply

_ONE_LAYER = 0.93  # share of the pairs off the plane


def is_one_thing_moved(depth: EpipolarFit, pixel: float) -> bool:
    """Whether all that is off the plane has slid over it as one, to within a `pixel` of A."""
    off = depth.take(depth.in_relief)
    back, kept = depth.geometry.plane.inverse(off.b), np.ones(len(off.a), bool)
    for _ in range(3):
        slide = fit(Model.SIMILARITY, off.a[kept], back[kept])
        misses = squared_lengths(apply(slide, off.a) - back)
        kept = misses <= np.quantile(misses, _ONE_LAYER)
    return bool(misses[kept].max() < pixel**2)
