"""SIFT descriptors of one image, for comparing two sets of them in an embedding."""

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.progress import Progress, silent
from tiepoint.vision.features.sift import oriented_descriptors
from tiepoint.vision.features.views import Views, detect_in_views
from tiepoint.vision.image import Plane
from tiepoint.vision.pyramid import Pyramid

_VIEWS = Views("Describing keypoints", 640)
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
        return points, oriented_descriptors(image.reduced(_VIEWS.side), points, _KEYPOINT_SIZE)
    found = detect_in_views([image], _VIEWS, progress)[0].strongest(None)
    return found.points, found.descriptors
