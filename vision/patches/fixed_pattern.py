"""Hot pixels, scale bars and captions match each other perfectly, and say nothing of the scene."""

import numpy as np

from tiepoint.algorithms.matrices import translation
from tiepoint.vision.patches.growth import ALIKE, CANVAS, Support
from tiepoint.vision.patches.survey import overlap, survey
from tiepoint.vision.pyramid import Pyramid

_STILL = 0.3  # canvas pixels by which the patches of one plain shift typically differ
_SCENE = 0.35  # share of the overlap's patches that must agree with a plain shift
_AGREES = 3.0  # canvas pixels; generous, as a scene may hold some distortion


def is_fixed_pattern(a: Pyramid, b: Pyramid, support: Support) -> bool:
    """Whether the support is for a plain shift that most of the scene, without specks, ignores."""
    moves = (support.b - support.a)[support.agrees]
    shift = np.median(moves, axis=0)
    if np.median(np.abs((moves - shift) @ np.linalg.inv(support.axes).T).max(1)) > _STILL:
        return False
    matrix = translation(shift)
    shared = overlap(a, b, matrix, a.size / 2)
    if len(shared) < 3:
        return True
    patches = survey(a.despeckled, b.despeckled, matrix, shared, CANVAS)
    misses = np.linalg.norm(patches.found - patches.sought, axis=1)
    agreeing = np.count_nonzero((patches.likeness >= ALIKE) & (misses < _AGREES))
    return bool(agreeing <= _SCENE * len(misses))
