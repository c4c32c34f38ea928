"""Blobs of any size: the peaks of a difference of Gaussians, over position and scale."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tiepoint.algorithms.arrays import Floats, Indices, Mask
from tiepoint.algorithms.matrices import apply
from tiepoint.vision.patches.correlation import peaks
from tiepoint.vision.working_image import WorkingImage

STAGE = "Finding spots"

_SMALLEST_SIDE = 12
_SIGNIFICANT = 4.5  # noise levels
_FILTER_GAIN = 0.19  # of the finest difference of Gaussians, on white noise
_SMOOTHED = 5.0  # times that gain, on noise that interpolation has smoothed
_QUARTILE = 0.319  # the lowest, of the size of a standard normal value
_GAP = 7  # pixels between samples
_FAINTEST = 1e-3  # of the tone range, for images that have no noise
_LEAST_ROUNDNESS = 0.55  # passes spots up to about three times as long as wide
_PER_LEVEL = 20_000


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
    blur: float
    stride: int


def detect_spots(image: WorkingImage, polarity: int) -> Spots:
    """The spots brighter (polarity 1) or darker (−1) than their surroundings."""
    if min(image.grey.shape) < _SMALLEST_SIDE:
        return Spots(np.empty((0, 2)), np.empty(0), np.empty(0))
    # Fresh memory costs as much as the filters that fill it, so they share one buffer.
    scratch = np.empty(image.grey.size, np.float32)
    levels = list(_levels(image.grey, polarity, scratch))
    threshold = _SIGNIFICANT * _grain(image, levels[0].response)
    found = [_peaks(level, max(threshold / level.blur, _FAINTEST), scratch) for level in levels]
    at, heights, blurs = map(np.concatenate, zip(*found, strict=True))
    # Height times size is how far a spot stands above the noise, and ranks saturated stars too.
    spots = Spots(apply(image.to_full, at), blurs * image.step, heights * blurs)
    spots = spots.take(_beats_other_scales(at, heights, blurs, levels))
    spots = spots.take(np.argsort(-spots.strength, kind="stable"))
    return spots.take(image.clearance_at(spots.points) > 1 + 2 * spots.sizes / image.step)


def _grain(image: WorkingImage, finest: Floats) -> float:
    """The noise of the finest filter. Once resampled, noise shows less in single pixels."""
    white, sample = _FILTER_GAIN * image.noise, finest[::_GAP, ::_GAP][image.usable[::_GAP, ::_GAP]]
    measured = np.quantile(np.abs(sample), 0.25) / _QUARTILE if sample.size else 0
    return float(np.clip(measured, white, _SMOOTHED * white))


def _levels(grey: Floats, polarity: int, scratch: Floats) -> Iterator[_Level]:
    """Each is the image at one blur less the image at twice that.

    There are two an octave, but for the first, which costs as much as all the rest.
    """
    octave, stride = [(1.0, _blurred(grey, 1.0))], 1
    while min(octave[0][1].shape) >= _SMALLEST_SIDE:
        halved: list[tuple[float, Floats]] = []
        for blur, inner in octave:
            outer = _blurred(inner, blur * math.sqrt(3), scratch[: inner.size].reshape(inner.shape))
            smaller = cv2.resize(outer, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_NEAREST)
            halved.append((blur, np.asarray(smaller, np.float32)))
            cv2.addWeighted(inner, polarity, outer, -polarity, 0, dst=inner)
            yield _Level(inner, blur * stride, stride)
        if stride == 1:
            halved.append((math.sqrt(2), _blurred(halved[0][1], 1.0)))
        octave, stride = halved, 2 * stride


def _blurred(grey: Floats, blur: float, into: Floats | None = None) -> Floats:
    return np.asarray(cv2.GaussianBlur(grey, (2 * round(3 * blur) + 1,) * 2, blur, dst=into))


def _peaks(level: _Level, threshold: float, scratch: Floats) -> tuple[Floats, Floats, Floats]:
    """The positions, heights and blurs of a level's round peaks, clear of the image's edge."""
    response = level.response
    highest = scratch[: response.size].reshape(response.shape)
    cv2.dilate(response, np.ones((3, 3), np.uint8), dst=highest)
    tops = np.flatnonzero(response >= np.maximum(highest, threshold, out=highest))
    if len(tops) > _PER_LEVEL:
        tops = tops[np.argsort(-response.flat[tops], kind="stable")[:_PER_LEVEL]]
    at = np.column_stack(np.divmod(tops, response.shape[1]))
    y, x = at[((at >= 3) & (at < np.array(response.shape) - 3)).all(1)].T
    around = sliding_window_view(response, (3, 3))[y - 1, x - 1]
    offsets, heights, roundness = peaks(around)
    keep = roundness > _LEAST_ROUNDNESS
    at = (np.column_stack([x, y]) + offsets)[keep] * level.stride
    return at, heights[keep], np.full(len(at), level.blur)


def _beats_other_scales(at: Floats, heights: Floats, blurs: Floats, levels: list[_Level]) -> Mask:
    """Whether each peak tops the levels from an octave below its own to three above, nearby."""
    best = np.ones(len(at), bool)
    for level in levels:
        ratio = level.blur / blurs
        rows = np.flatnonzero(best & (ratio > 0.49) & (ratio < 8.1) & (ratio != 1))
        around = sliding_window_view(level.response, (3, 3))
        last = np.array(around.shape[1::-1]) - 1
        x, y = (at[rows] / level.stride - 0.5).astype(int).clip(0, last).T
        best[rows] = heights[rows] >= around[y, x].max((1, 2))
    return best
