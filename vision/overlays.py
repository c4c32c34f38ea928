"""Captions, scale bars and logos that a program has drawn at the same place in both images."""

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats, Mask
from tiepoint.vision.pyramid import Pyramid

_SIDE = 200
_WINDOW = (13, 13)
_SAME = 0.85  # correlation within a window
_VISIBLE = 0.02  # a window's RMS detail, as a share of the tone range
_RIM = 0.22  # share of the frame, on each side, that overlays keep to
_STRAY = 0.03  # share of what is the same that may lie within the rim by chance


def without_overlays(a: Pyramid, b: Pyramid) -> tuple[Pyramid, Pyramid]:
    """Both images, with what they share in place masked, if all of that lies near the edges.

    Images that really are aligned share their middle too, and stay as they are.
    """
    if (a.size != b.size).any():
        return a, b
    same = _same_in_place(*(image.reduced(_SIDE).grey for image in (a, b)))
    top, left = (round(_RIM * side) for side in same.shape)
    middle = same[top : len(same) - top, left : same.shape[1] - left]
    if middle.sum() >= _STRAY * same.sum():
        return a, b
    wider = cv2.dilate(same.view(np.uint8), np.ones((7, 7), np.uint8))
    hidden = cv2.resize(wider, a.base.grey.shape[::-1], interpolation=cv2.INTER_NEAREST) > 0
    return a.with_base(a.base.without(hidden)), b.with_base(b.base.without(hidden))


def _same_in_place(grey_a: Floats, grey_b: Floats) -> Mask:
    a, b = (grey - cv2.blur(grey, (5, 5)) for grey in (grey_a, grey_b))
    aa, ab, bb = (cv2.blur(product, _WINDOW) for product in (a * a, a * b, b * b))
    return np.asarray((ab > _VISIBLE**2) & (ab * ab > _SAME**2 * aa * bb))
