"""Hot pixels, scale bars and captions match each other perfectly, and say nothing of the scene."""

import numpy as np

from tiepoint.algorithms.matrices import translation
from tiepoint.vision.hypothesis import Hypothesis
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.patches.guided_matching import ALIKE, CANVAS, match_patches

_STILL = 0.3  # canvas pixels by which the patches of one plain shift typically differ
_SCENE = 0.35  # share of the overlap's patches that must agree with a plain shift
_INLIER = 3.0  # canvas pixels; generous, as a scene may hold some distortion


def is_fixed_pattern(pair: ImagePair, verified: Hypothesis) -> bool:
    """Whether the map is a plain shift that most of the scene, without its specks, ignores."""
    seen = verified.seen
    moves = seen.inliers[:, 2:] - seen.inliers[:, :2]
    shift = np.median(moves, axis=0)
    if np.median(np.abs((moves - shift) @ np.linalg.inv(seen.axes).T).max(1)) > _STILL:
        return False
    matrix = translation(shift)
    if len(overlap := pair.overlap(matrix)) < 3:
        return True
    patches = match_patches(pair.a.despeckled, pair.b.despeckled, matrix, overlap, CANVAS)
    residuals = np.linalg.norm(patches.found - patches.sought, axis=1)
    inliers = np.count_nonzero((patches.zncc >= ALIKE) & (residuals < _INLIER))
    return bool(inliers <= _SCENE * len(residuals))
