"""The corners of A to which a map's pairs are propagated."""

import math

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.matrices import apply
from tiepoint.vision.overlap import hull_area
from tiepoint.vision.pyramid import Pyramid, framing

_SPACING = 7  # canvas pixels between corners
_PIXELS_PER_CORNER = 110  # what that spacing leaves in a busy picture


def find_corners(image: Pyramid, region: Floats, count: int) -> Floats:
    """About `count` corners (n×2), spread over the box around some points; the strongest first."""
    step = max(math.sqrt(hull_area(region) / (count * _PIXELS_PER_CORNER)), image.base.step)
    view = image.render(*framing(step * np.eye(2), region))
    corners = cv2.goodFeaturesToTrack(
        view.grey, 2 * count, 1e-4, _SPACING, mask=view.usable.view(np.uint8), blockSize=5
    )
    return np.empty((0, 2)) if corners is None else apply(view.to_full, corners[:, 0].astype(float))
