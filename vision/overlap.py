"""Where an image is usable, and which part of it another shows too under a map."""

import math
from functools import cached_property

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats, Mask
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.transform import Transform
from tiepoint.vision.pyramid import Pyramid

_SAMPLES = 28  # along the side of a square image
_CORE = 0.85  # share of the points


class Footprint:
    """The size and shape of an image's usable area, in full-size pixels."""

    def __init__(self, image: Pyramid) -> None:
        self.image = image
        # The grid covers the usable part alone, which may be a small region of a large image.
        left, top, width, height = cv2.boundingRect(image.base.usable.view(np.uint8))
        counts = np.ceil(_SAMPLES * np.sqrt([width / height, height / width])).astype(int) + 1
        x, y = np.linspace(0, width - 1, counts[0]), np.linspace(0, height - 1, counts[1])
        cells = np.stack(np.meshgrid(left + x, top + y), -1).reshape(-1, 2)
        grid = apply(image.base.to_full, cells)
        self.samples: Floats = grid[image.shows(grid)]
        """An even grid of positions (n×2) over the area."""
        self.bounds = grid[[0, -1]]
        self.side = math.sqrt(cv2.countNonZero(image.base.usable.view(np.uint8))) * image.base.step
        """Of a square with the same area."""

    @cached_property
    def length(self) -> float:
        """The long side of a rectangle that is as drawn out."""
        return math.sqrt(12 * np.linalg.eigvalsh(np.cov(self.samples.T))[-1])

    @cached_property
    def centre(self) -> Floats:
        return np.asarray(self.samples.mean(0))

    def overlap(self, other: "Footprint", transform: Transform) -> Floats:
        """Points (n×2) spread over the part of this image that the other shows too."""
        back = transform.flat.inverse
        points = np.concatenate([self.samples, back(other.samples[back.is_valid(other.samples)])])
        points = points[transform.is_valid(points)]
        return np.asarray(points[self.image.shows(points) & other.image.shows(transform(points))])


def core_area(points: Floats) -> float:
    """The hull's area, had the outermost few been like the rest: pairs by chance lie anywhere."""
    centred = points - np.median(points, axis=0)
    distances = np.vecdot(centred @ np.linalg.pinv(centred.T @ centred), centred)
    core = points[distances <= np.quantile(distances, _CORE)]
    return hull_area(core) * len(points) / len(core)


def hull_mask(points: Floats, shape: tuple[int, ...]) -> Mask:
    inside = np.zeros(shape, np.uint8)
    if len(points):
        cv2.fillConvexPoly(inside, cv2.convexHull(points.round().astype(np.int32)), (1,))
    return inside.view(bool)


def hull_area(points: Floats) -> float:
    return cv2.contourArea(cv2.convexHull(points.astype(np.float32))) if len(points) > 2 else 0.0
