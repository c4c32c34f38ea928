"""Where an image has detail to match: its corners, and whether a place is blank."""

import math

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats, Mask
from tiepoint.algorithms.matrices import apply
from tiepoint.vision.hypothesis import Witnesses
from tiepoint.vision.image_pair import ImagePair
from tiepoint.vision.overlap import hull_area
from tiepoint.vision.patches.correlation import gradients, squares
from tiepoint.vision.pyramid import Pyramid, framing

_SPACING = 7  # canvas pixels between corners
_ROOM = 2.25  # squared spacings that each corner takes in a busy picture
_AROUND, _BLANK = 7, 1.5  # a square's side, and its contrast in noise levels if it is blank
_PIECE = 0.2  # the pixels on which a witness's contrast is measured, as a share of its side
_NOTHING = 1e-5  # of the tone range: rounding error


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


def contrast_at(image: Pyramid, points: Floats, pixel: float) -> Floats:
    """The standard deviation in a small square around each point, of pixels up to this large."""
    return np.asarray(_squares_at(image, points, pixel).std((1, 2)))


def slope_along(image: Pyramid, points: Floats, pixel: float, directions: Floats) -> Floats:
    """The RMS slope in the same squares, each along its own unit vector."""
    slopes = np.einsum("nk,nkij->nij", directions, gradients(_squares_at(image, points, pixel)))
    return np.asarray(np.sqrt(np.square(slopes).mean((1, 2))))


def _squares_at(image: Pyramid, points: Floats, pixel: float) -> Floats:
    level = image.level(pixel)
    side = min(_AROUND, *level.grey.shape)
    at = np.nan_to_num(apply(level.from_full, points)).round() - side // 2
    return squares(level.grey, at.clip(0, np.array(level.grey.shape[::-1]) - side), side)


def share_by_contrast(pair: ImagePair, seen: Witnesses) -> float:
    """The inliers' share of the witnesses' squared contrast, so that grain hardly counts."""
    pixel = _PIECE * seen.side * abs(float(np.linalg.det(seen.axes))) ** 0.5
    return min(
        float(np.average(seen.scores > 0, weights=contrast_at(image, places, pixel) ** 2 + 1e-12))
        for image, places in zip((pair.a, pair.b), np.hsplit(seen.pairs, 2), strict=True)
    )


def both_show_detail(pair: ImagePair, a: Floats, b: Floats, in_a: float, in_b: float) -> Mask:
    """At both ends of some pairs, on pixels of these sizes. A blur may have left one end blank."""
    first, second = pair.as_taken
    return shows_detail(first, a, in_a) & (shows_detail(second, b, in_b) if pair.blur else True)


def shows_detail(image: Pyramid, points: Floats, pixel: float) -> Mask:
    """Whether that contrast is more than grain."""
    if not len(points):
        return np.zeros(0, bool)
    contrast = contrast_at(image, points, pixel)
    grain = image.base.noise * image.base.step / image.level(pixel).step
    # Fine texture passes for grain.
    least = min(_BLANK * grain, float(np.quantile(contrast, 0.9)) / 3)
    return np.asarray(contrast > max(least, _NOTHING))
