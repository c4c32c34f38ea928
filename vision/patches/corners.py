"""The corners of A to which a map's pairs are propagated."""

import math

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.matrices import apply
from tiepoint.vision.overlap import hull_area
from tiepoint.vision.pyramid import Pyramid, framing

_SPACING = 7  # canvas pixels between corners
_ROOM = 2.25  # squared spacings that each corner takes in a busy picture


def find_corners(image: Pyramid, region: Floats, count: int, spacing: int = _SPACING) -> Floats:
    """About `count` corners (n×2), spread over the box around some points; the strongest first."""
    step = max(math.sqrt(hull_area(region) / (count * _ROOM * spacing**2)), image.base.step)
    view = image.render(*framing(step * np.eye(2), region))
    corners = cv2.goodFeaturesToTrack(
        view.grey,
        2 * count,
        1e-4,
        spacing,
        mask=view.usable.view(np.uint8),
        blockSize=5 if spacing >= 5 else 3,
    )
    return np.empty((0, 2)) if corners is None else apply(view.to_full, corners[:, 0].astype(float))
