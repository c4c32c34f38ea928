"""Captions, scale bars and logos that a program has drawn near the edges of both images."""

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats, Mask
from tiepoint.algorithms.result import Result
from tiepoint.algorithms.transform import apply
from tiepoint.vision.pyramid import Pyramid

_STILL = 0.75  # working pixels by which the pairs of one plain shift may differ
_STILL_PAIRS = 0.35  # share of a result's pairs
_SAME_FRAME = 0.5  # share of the smaller image; neighbours in a mosaic share less
_RIM = 0.25  # share of the frame, on each side, that overlays keep to
_STRAY = 0.03  # share of the still pairs that may lie within the rim by chance
_SCENE_KEYPOINTS = 5  # with fewer within the rim, there was nothing to pair
_REACH = 0.04  # share of the image's side that is hidden around each of an overlay's points


def without_overlay(result: Result, a: Pyramid, b: Pyramid) -> tuple[Pyramid, Pyramid] | None:
    """If the result rests on an overlay, both images with it masked.

    An overlay's pairs share one plain shift and keep to the rim, while the keypoints in the
    middle of the frame find no partner.
    """
    moves = result.matched_b - result.matched_a
    shift = np.median(moves, axis=0)
    still = np.abs(moves - shift).max(1) < _STILL * a.base.step
    low, high = np.maximum(0, -shift), np.minimum(a.size, b.size - shift)
    smaller = min(a.size.prod(), b.size.prod())
    if still.mean() < _STILL_PAIRS or (high - low).prod() < _SAME_FRAME * smaller:
        return None

    def in_middle(points: Floats) -> Mask:
        return np.asarray((np.abs((points - low) / (high - low) - 0.5) < 0.5 - _RIM).all(1))

    overlay = result.matched_a[still]
    scene = min(in_middle(result.points_a).sum(), in_middle(result.points_b - shift).sum())
    if in_middle(overlay).mean() > _STRAY or scene < _SCENE_KEYPOINTS:
        return None
    return _hiding(a, overlay), _hiding(b, overlay + shift)


def _hiding(image: Pyramid, points: Floats) -> Pyramid:
    hidden = np.zeros(image.base.grey.shape, np.uint8)
    for x, y in apply(np.linalg.inv(image.base.to_full), points).astype(int).tolist():
        cv2.circle(hidden, (x, y), round(_REACH * max(hidden.shape)), 1, cv2.FILLED)
    return image.with_base(image.base.without(hidden.view(bool)))
