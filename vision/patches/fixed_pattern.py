"""Hot pixels, scale bars and captions match each other perfectly, and say nothing of the scene."""

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.transform import jacobian
from tiepoint.vision.patches.growth import ALIKE, CANVAS
from tiepoint.vision.patches.survey import overlap, survey
from tiepoint.vision.pyramid import Pyramid

_UNTURNED = 0.01  # how far a shift's linear part may be from the identity
_SCENE = 0.35  # share of the overlap's patches that must agree with a plain shift
_AGREES = 3.0  # canvas pixels; generous, as a scene may hold some distortion


def is_shift(matrix: Floats, image: Pyramid) -> bool:
    """Whether the map neither turns nor scales, as is true of all that a camera or program adds."""
    return bool(np.abs(jacobian(matrix, image.size / 2) - np.eye(2)).max() < _UNTURNED)


def is_fixed_pattern(a: Pyramid, b: Pyramid, matrix: Floats) -> bool:
    """Whether the map is a plain shift that most of the scene, without its specks, ignores."""
    if not is_shift(matrix, a):
        return False
    shared = overlap(a, b, matrix, a.size / 2)
    if len(shared) < 3:
        return True
    patches = survey(a.despeckled, b.despeckled, matrix, shared, CANVAS)
    misses = np.linalg.norm(patches.found - patches.sought, axis=1)
    agreeing = np.count_nonzero((patches.likeness >= ALIKE) & (misses < _AGREES))
    return bool(agreeing <= _SCENE * len(misses))
