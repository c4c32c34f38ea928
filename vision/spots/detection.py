"""Blobs of any size: the peaks of a difference of Gaussians, over position and scale."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, Mask
from tiepoint.algorithms.progress import Progress, silent
from tiepoint.algorithms.transform import apply
from tiepoint.vision.patches.correlation import peaks
from tiepoint.vision.pyramid import Pyramid
from tiepoint.vision.working_image import WorkingImage

STAGE = "Finding spots"

_SMALLEST_SIDE = 12
_GLANCE = 280  # side of the image on which its kind is judged
_SIGNIFICANT = 4.5  # noise levels
_FILTER_GAIN = 0.19  # of the finest difference of Gaussians, on white noise
_FAINTEST = 1e-3  # of the tone range, for images that have no noise
_LEAST_ROUNDNESS = 0.55  # passes spots up to about three times as long as wide
_PER_LEVEL = 20_000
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


def spottiness(image: Pyramid) -> float:
    """Near 1 for bright spots on a smooth ground, near −1 for dark ones, near 0 for a photograph.

    It is the share of the image's curvature that is round and of one sign.
    """
    smooth = cv2.GaussianBlur(cv2.medianBlur(image.reduced(_GLANCE).grey, 3), (0, 0), 1.2)
    xx, xy, yy = (cv2.Sobel(smooth, -1, 2 - down, down) for down in range(3))
    energy = xx * xx + 2 * xy * xy + yy * yy
    round_part = (xx + yy) * np.maximum(xx * yy - xy * xy, 0)
    return float(-math.sqrt(2) * round_part.sum() / ((energy * np.sqrt(energy)).sum() + 1e-30))


def detect_spots(image: WorkingImage, polarity: int, progress: Progress = silent) -> Spots:
    """The spots brighter (polarity 1) or darker (−1) than their surroundings."""
    if min(image.grey.shape) < _SMALLEST_SIDE:
        return Spots(np.empty((0, 2)), np.empty(0), np.empty(0))
    threshold = _SIGNIFICANT * _FILTER_GAIN * _noise(image)
    levels = list(_levels(image.grey, polarity, progress))
    found = []
    for level in levels:
        progress(STAGE)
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
    grain = cv2.sepFilter2D(image.grey, -1, _NOISE_KERNEL, _NOISE_KERNEL)[::5, ::5]
    usable = image.usable[::5, ::5]
    return float(np.median(np.abs(grain[usable]))) / 0.6745 if usable.any() else 0.0


def _levels(grey: Floats, polarity: int, progress: Progress) -> Iterator[_Level]:
    """Two levels an octave, each the image at one blur less the image at twice that."""
    blurs, stride = (1.0, math.sqrt(2)), 1
    inner = [_blurred(grey, blur) for blur in blurs]
    while min(inner[0].shape) >= _SMALLEST_SIDE:
        for index, blur in enumerate(blurs):
            progress(STAGE)
            outer = _blurred(inner[index], blur * math.sqrt(3))
            response = inner[index] - outer if polarity > 0 else outer - inner[index]
            highest = np.asarray(cv2.dilate(response, np.ones((3, 3), np.uint8)), np.float32)
            yield _Level(response, highest, blur * stride, stride)
            inner[index] = np.ascontiguousarray(outer[::2, ::2])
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
    around = np.lib.stride_tricks.sliding_window_view(response, (3, 3))[y - 1, x - 1]
    offsets, heights, roundness = peaks(around)
    keep = roundness > _LEAST_ROUNDNESS
    return (np.column_stack([x, y]) + offsets)[keep] * level.stride, heights[keep]


def _beats_other_scales(at: Floats, response: Floats, own: _Level, levels: list[_Level]) -> Mask:
    best = np.ones(len(at), bool)
    for level in levels:
        if level is not own and own.blur / 2.1 < level.blur < own.blur * 8.1:
            last = np.array(level.response.shape[::-1]) - 1
            x, y = np.minimum((at / level.stride + 0.5).astype(int), last).T
            best &= response >= level.highest_near[y, x]
    return best
