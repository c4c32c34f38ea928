"""Whether an image is a field of spots, and of which polarity."""

import math

import cv2
import numpy as np

from tiepoint.vision.pyramid import Pyramid

MOSTLY_SPOTS = 0.2  # sparse fields score above 0.3
SOME_SPOTS = 0.05  # crowded nuclei score about 0.1, and photographs about 0.02

_SIDE = 280


def spottiness(image: Pyramid) -> float:
    """Positive for bright spots, negative for dark ones, and near 0 for a photograph.

    It is the share of the image's curvature that is round, less that which is round the other way.
    """
    smooth = cv2.GaussianBlur(image.despeckled.reduced(_SIDE).grey.clip(-1e6, 1e6), (0, 0), 1.2)
    xx, xy, yy = (cv2.Sobel(smooth, -1, 2 - down, down) for down in range(3))
    energy = xx * xx + 2 * xy * xy + yy * yy
    round_part = (xx + yy) * np.maximum(xx * yy - xy * xy, 0)
    return float(-math.sqrt(2) * round_part.sum() / ((energy * np.sqrt(energy)).sum() + 1e-30))


def polarity_of(score: float) -> int:
    return 1 if score >= 0 else -1
