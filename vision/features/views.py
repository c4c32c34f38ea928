"""The keypoints of an image seen from the front, and as a camera would see it from the side."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import cv2
import numpy as np

from tiepoint.algorithms.progress import Progress
from tiepoint.vision.features.sift import Features, detect, joined, tiles
from tiepoint.vision.pyramid import Pyramid, framing
from tiepoint.vision.working_image import WorkingImage

View = Callable[[], WorkingImage]

_PIXELS_PER_KEYPOINT = 100
_FEWEST_KEYPOINTS = 500


def frontal_views(image: Pyramid, side: float) -> list[View]:
    return [partial(_itself, tile) for tile in tiles(image.reduced(side))]


def tilted_views(image: Pyramid, side: float, tilt: float, directions: int) -> list[View]:
    """The image of about side² pixels, squeezed `tilt` times along each of several directions."""
    step = image.step_for(side)
    image.level(step)  # made now, so that threads only read
    views: list[View] = []
    for angle in np.arange(directions) * math.pi / directions:
        cos, sin = math.cos(angle), math.sin(angle)
        axes = step * np.array([[tilt * cos, -sin], [tilt * sin, cos]])
        to_full, size = framing(axes, image.corners())
        if math.prod(size) < 4 * side**2:  # a long strip, turned, would leave a vast empty canvas
            views.append(partial(image.render, to_full, size))
    return views


def detect_in_views(
    views: Sequence[Sequence[View]], images: Sequence[Pyramid], stage: str, progress: Progress
) -> list[Features]:
    """For each image, the keypoints of all its views that keep clear of its unusable parts."""
    pool = ThreadPoolExecutor(max(1, cv2.getNumThreads()))
    try:
        jobs = [[pool.submit(_detect, view) for view in own] for own in views]
        found = []
        for image, own_jobs in zip(images, jobs, strict=True):
            parts = []
            for job in own_jobs:
                progress(stage)
                parts.append(job.result())
            found.append(_clear_of_edges(joined(parts), image.base))
        return found
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def frontal_features(image: Pyramid, side: float, progress: Progress) -> Features:
    return detect_in_views([frontal_views(image, side)], [image], "Finding features", progress)[0]


def _itself(image: WorkingImage) -> WorkingImage:
    return image


def _detect(view: View) -> Features:
    image = view()
    return detect(image, max(_FEWEST_KEYPOINTS, image.grey.size // _PIXELS_PER_KEYPOINT))


def _clear_of_edges(features: Features, image: WorkingImage) -> Features:
    size = np.sqrt(np.abs(np.linalg.det(features.frames)))
    return features.take(image.clearance_at(features.points) > 1 + size / image.step)
