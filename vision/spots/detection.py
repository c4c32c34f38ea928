"""Blobs of any size: the peaks of a difference of Gaussians, over position and scale."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tiepoint.algorithms.arrays import Floats, Indices, Mask
from tiepoint.algorithms.transform import apply
from tiepoint.vision.patches.correlation import peaks
from tiepoint.vision.working_image import WorkingImage

STAGE = "Finding spots"

_SMALLEST_SIDE = 12
_SIGNIFICANT = 4.5  # noise levels
_FILTER_GAIN = 0.19  # of the finest difference of Gaussians, on white noise
_FAINTEST = 1e-3  # of the tone range, for images that have no noise
_LEAST_ROUNDNESS = 0.55  # passes spots up to about three times as long as wide
_PER_LEVEL = 20_000
_RING = np.array([[4, 3, 0, -3, -4, -3, 0, 3], [0, 3, 4, 3, 0, -3, -4, -3]])
_ECHO = 2.0  # a peak beside a trough this many times deeper is only its echo
_NOISE_SAMPLES = 5000
_NOISE_KERNEL = np.array([1, -2, 1], np.float32) / math.sqrt(6)


@dataclass(frozen=True, eq=False)
class Spots:
    """The strongest first, in the coordinates of the full-size image."""

    points: Floats
    sizes: Floats
    """The blur at which each stands out most: about half its radius."""
    strength: Floats

    def __len__(self) -> int:
        return len(self.points)

    def take(self, rows: Indices | Mask | slice) -> "Spots":
        return Spots(self.points[rows], self.sizes[rows], self.strength[rows])


@dataclass(frozen=True, eq=False)
class _Level:
    response: Floats
    highest_near: Floats
    blur: float
    stride: int


def detect_spots(image: WorkingImage, polarity: int) -> Spots:
    """The spots brighter (polarity 1) or darker (−1) than their surroundings."""
    if min(image.grey.shape) < _SMALLEST_SIDE:
        return Spots(np.empty((0, 2)), np.empty(0), np.empty(0))
    threshold = _SIGNIFICANT * _FILTER_GAIN * _noise(image)
    levels = list(_levels(image.grey, polarity))
    found = []
    for level in levels:
        at, response = _peaks(level, max(threshold / level.blur, _FAINTEST))
        best = _beats_other_scales(at, response, level, levels)
        found.append(np.column_stack([at, np.full(len(at), level.blur), response])[best])
    table = np.concatenate(found)
    # Response times size is how far a spot stands above the noise, and ranks saturated stars too.
    spots = Spots(
        apply(image.to_full, table[:, :2]), table[:, 2] * image.step, table[:, 2:].prod(1)
    )
    spots = spots.take(np.argsort(-spots.strength, kind="stable"))
    return spots.take(image.clearance_at(spots.points) > 1 + 2 * spots.sizes / image.step)


def _noise(image: WorkingImage) -> float:
    stride = 1 + int(math.sqrt(image.grey.size / _NOISE_SAMPLES))
    grain = (
        sliding_window_view(image.grey, (3, 3))[::stride, ::stride] @ _NOISE_KERNEL @ _NOISE_KERNEL
    )
    usable = image.usable[1:-1:stride, 1:-1:stride]
    return float(np.median(np.abs(grain[usable]))) / 0.6745 if usable.any() else 0.0


def _levels(grey: Floats, polarity: int) -> Iterator[_Level]:
    """Two levels an octave, each the image at one blur less the image at twice that."""
    blurs, stride = (1.0, math.sqrt(2)), 1
    inner = [_blurred(grey, blur) for blur in blurs]
    while min(inner[0].shape) >= _SMALLEST_SIDE:
        for index, blur in enumerate(blurs):
            outer = _blurred(inner[index], blur * math.sqrt(3))
            response = inner[index] - outer if polarity > 0 else outer - inner[index]
            highest = np.asarray(cv2.dilate(response, np.ones((3, 3), np.uint8)), np.float32)
            yield _Level(response, highest, blur * stride, stride)
            halved = cv2.resize(outer, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_NEAREST)
            inner[index] = np.asarray(halved)
        stride *= 2


def _blurred(grey: Floats, blur: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(grey, (2 * round(3 * blur) + 1,) * 2, blur))


def _peaks(level: _Level, threshold: float) -> tuple[Floats, Floats]:
    """The positions and heights of a level's round peaks, clear of the image's edge."""
    response = level.response
    tops = np.flatnonzero((response == level.highest_near) & (response > threshold))
    if len(tops) > _PER_LEVEL:
        tops = tops[np.argsort(-response.flat[tops], kind="stable")[:_PER_LEVEL]]
    at = np.column_stack(np.divmod(tops, response.shape[1]))
    y, x = at[((at >= 3) & (at < np.array(response.shape) - 3)).all(1)].T
    around = sliding_window_view(response, (3, 3))[y - 1, x - 1]
    offsets, heights, roundness = peaks(around)
    # A strong spot of the other polarity leaves a ring of weak peaks around it.
    ring_y, ring_x = (
        (centre[:, None] + steps).clip(0, side - 1)
        for centre, steps, side in zip((y, x), _RING, response.shape, strict=True)
    )
    keep = (roundness > _LEAST_ROUNDNESS) & (-response[ring_y, ring_x].min(1) < _ECHO * heights)
    return (np.column_stack([x, y]) + offsets)[keep] * level.stride, heights[keep]


def _beats_other_scales(at: Floats, response: Floats, own: _Level, levels: list[_Level]) -> Mask:
    best = np.ones(len(at), bool)
    for level in levels:
        if level is not own and own.blur / 2.1 < level.blur < own.blur * 8.1:
            last = np.array(level.response.shape[::-1]) - 1
            x, y = np.minimum((at / level.stride + 0.5).astype(int), last).T
            best &= response >= level.highest_near[y, x]
    return best
