"""The keypoints of an image seen from the front, and as a camera would see it from the side."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.progress import Progress
from tiepoint.vision.features.sift import NO_FEATURES, Features, detect, tiles
from tiepoint.vision.parallel import in_parallel
from tiepoint.vision.pyramid import Pyramid, framing
from tiepoint.vision.working_image import WorkingImage

_PIXELS_PER_KEYPOINT = 100
_FEWEST_KEYPOINTS = 500


@dataclass(frozen=True)
class Views:
    """The image reduced to about side² pixels, then squeezed `tilt` times in some directions."""

    name: str
    side: int
    tilt: float = 1
    directions: int = 1
    voters: int = 1600
    """How many of their tentative matches vote for maps."""


def detect_in_views(images: Sequence[Pyramid], views: Views, progress: Progress) -> list[Features]:
    """For each image, the keypoints of all its views that keep clear of its unusable parts."""
    seen = [list(_rendered(image, views, progress)) for image in images]
    found = iter(in_parallel(_detect, (view for own in seen for view in own), views.name, progress))
    return [
        _clear_of_edges(NO_FEATURES.joined(*islice(found, len(own))), image.base)
        for image, own in zip(images, seen, strict=True)
    ]


def _rendered(image: Pyramid, views: Views, progress: Progress) -> Iterator[WorkingImage]:
    if views.tilt == 1:
        yield from tiles(image.reduced(views.side))
        return
    for index in range(views.directions):
        progress(views.name)
        axes = _squeeze(views.tilt, math.pi * index / views.directions)
        to_full, size = framing(image.step_for(views.side) * axes, image.corners())
        if math.prod(size) < 4 * views.side**2:  # a long strip, turned, leaves a vast empty canvas
            yield image.render(to_full, size)


def _squeeze(tilt: float, angle: float) -> Floats:
    cos, sin = math.cos(angle), math.sin(angle)
    return np.array([[tilt * cos, -sin], [tilt * sin, cos]])


def _detect(image: WorkingImage) -> Features:
    return detect(image, max(_FEWEST_KEYPOINTS, image.grey.size // _PIXELS_PER_KEYPOINT))


def _clear_of_edges(features: Features, image: WorkingImage) -> Features:
    size = np.sqrt(np.abs(np.linalg.det(features.frames)))
    return features.take(image.clearance_at(features.points) > 1 + size / image.step)
