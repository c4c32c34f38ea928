"""SIFT descriptors of one image, for comparing two sets of them in an embedding."""

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.progress import Progress, silent
from tiepoint.vision.features.sift import oriented_descriptors
from tiepoint.vision.features.views import frontal_features
from tiepoint.vision.image import Plane
from tiepoint.vision.pyramid import Pyramid

_SIDE = 640
_KEYPOINT_SIZE = 6.0  # describes about 36 pixels across


def describe(
    plane: Plane, points: Floats | None = None, progress: Progress = silent
) -> tuple[Floats, Floats]:
    """Points (n×2) and their descriptors (n×128).

    Without `points`, SIFT finds its own, the strongest first. Given points keep their order.
    """
    image = Pyramid.of(plane, progress)
    if points is not None:
        points = np.asarray(points, float).reshape(-1, 2)
        return points, oriented_descriptors(image.reduced(_SIDE), points, _KEYPOINT_SIZE)
    found = frontal_features(image, _SIDE, progress).strongest(None)
    return found.points, found.descriptors
