"""One thing that has slid over a flat scene suits epipolar geometry too, whichever way it went."""

import cv2

from tiepoint.algorithms.arrays import lengths_of
from tiepoint.algorithms.epipolar.judging import EpipolarFit

_ONE_LAYER, _NO_OTHER = 0.35, 0.85  # shares of the pairs off the plane
_PULLED = 0.15  # share of the slide


def is_one_thing_moved(depth: EpipolarFit, pixel: float) -> bool:
    """Whether all that is off the plane has slid over it as one, to within a `pixel` of A.

    Shadows and reflections let the plane show through, and each pulls the other's pairs a little.
    """
    off = depth.take(depth.in_relief)
    if len(off.a) <= 2:  # any two fix a slide
        return True
    back = depth.geometry.plane.inverse(off.b)
    slide = cv2.estimateAffinePartial2D(off.a, back, ransacReprojThreshold=pixel)[0]
    if slide is None:
        return False
    slid = off.a @ slide[:, :2].T + slide[:, 2]
    misses, pull = lengths_of(back - slid), pixel + _PULLED * lengths_of(slid - off.a)
    is_on_either = (misses < pull) | (lengths_of(back - off.a) < pull)
    return bool((misses < pixel).mean() > _ONE_LAYER and is_on_either.mean() > _NO_OTHER)
