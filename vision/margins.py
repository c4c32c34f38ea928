"""The plain margin around a turned, padded or vignetted picture.

Its outline matches any other outline of the same shape perfectly, and proves nothing.
"""

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats, Mask, Pixels

_SAME_TONE = 0.004  # one 8-bit level
_PLAIN_RIM = 0.1  # share of the rim that must have one tone, for a margin to be looked for
_SOLID_OUTLINE = 0.6  # less of a picture along its outline means objects on a plain background
_LEAST_PICTURE = 0.15  # share of the frame; anything smaller is an object, and its outline counts
_BLEND = 2  # pixels over which resampling mixes the margin into the picture


def inside_margins(grey: Floats, usable: Mask) -> Mask:
    """False on the margin of an image whose tones run from 0 to 1."""
    everywhere = np.ones(grey.shape, bool)
    rim = np.sort(np.concatenate([grey[[0, -1]].ravel(), grey[:, [0, -1]].ravel()]))
    run = int(_PLAIN_RIM * len(rim)) + 1
    spans = rim[run:] - rim[:-run]
    if spans.min() > _SAME_TONE:
        return everywhere
    tone = float(rim[spans.argmin() + run // 2])
    picture = (np.abs(grey - tone) > _SAME_TONE) & usable
    outline = _convex_outline(picture)
    if len(outline) < 3:
        return everywhere
    inside = np.zeros(grey.shape, np.uint8)
    cv2.fillConvexPoly(inside, outline, 1)
    core = cv2.erode(inside, np.ones((2 * _BLEND + 1,) * 2, np.uint8))
    edge = picture[inside > core]
    if core.mean() < _LEAST_PICTURE or not edge.size or edge.mean() < _SOLID_OUTLINE:
        return everywhere
    return core.view(bool)


def _convex_outline(picture: Mask) -> Pixels:
    rows = np.flatnonzero(picture.any(1))
    if not len(rows):
        return np.empty((0, 2), np.int32)
    first, last = picture.argmax(1), picture.shape[1] - 1 - picture[:, ::-1].argmax(1)
    ends = np.column_stack([np.r_[first[rows], last[rows]], np.r_[rows, rows]])
    return cv2.convexHull(ends.astype(np.int32))
