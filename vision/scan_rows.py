"""Rows of a scan that are each offset along themselves: jitter, or a scan in both directions.

Patches and spots span many rows, and so follow the mean offset without a residual.
"""

import math

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.transform import Transform
from tiepoint.vision.hidden_errors import shared_length
from tiepoint.vision.pyramid import Pyramid
from tiepoint.vision.resampling import interpolate

_ROWS, _LENGTH, _COLUMNS = 96, 512, 32  # of the sample, at most
_NODES = 9  # along a row, between which the map is taken as straight
_SLOW = 15  # rows of the sample; what so many share is a bend, which the pairs show
_REACH = 6  # pixels
_ALIKE = 0.6  # correlation
_COMBED = 1.2  # times as much as from the next but one, that a row differs from the next
_A_PEAK = 0.1  # of the phase correlation


def row_offsets(
    scan: Pyramid, other: Pyramid, transform: Transform, region: Floats, blur: float
) -> float:
    """Their RMS in the other's pixels: what both halves of each row share, among these points.

    If either is out of focus, `blur` says by how many of the scan's pixels.
    """
    own, rest = scan.base, other.base
    (left, top), (right, bottom) = np.quantile(apply(own.from_full, region), [0, 1], axis=0)
    step = 2 * int((bottom - top) / _ROWS / 2) + 1  # odd, to meet odd and even rows alike
    rows = np.arange(max(0, math.ceil(top)), min(int(bottom), len(own.grey)), step)
    half = int(min(right - left, _LENGTH) / 2) - 1
    if half < 8 * _REACH or not len(rows):
        return 0
    first = int(np.clip((left + right) / 2 - half, 0, own.grey.shape[1] - 2 * half))
    along = np.linspace(0, 2 * half - 1, _NODES)
    nodes = apply(own.to_full, np.stack(np.meshgrid(first + along, rows), -1).reshape(-1, 2))
    ends = apply(rest.from_full, transform(nodes)).T.reshape(2, len(rows), _NODES)
    weights = 1 - np.abs(np.arange(2 * half) - along[:, None]) / along[1]
    x, y = np.nan_to_num(ends).astype(np.float32) @ weights.clip(0).astype(np.float32)
    lines = own.grey[rows, first : first + 2 * half], interpolate(rest.grey, (x, y), x.shape[::-1])
    slopes = (cv2.Sobel(each, -1, 1, 0, ksize=1).reshape(-1, half) for each in lines)
    width = 3 + 2 * int(blur / own.step)
    smooth = (np.asarray(cv2.blur(each, (width, 1)), np.float32) for each in slopes)
    offsets = _offsets(*smooth).reshape(-1, 2)
    if not len(offsets := offsets[np.isfinite(offsets).all(1)]):
        return 0
    if not shared_length((offsets - cv2.blur(offsets, (1, _SLOW))).prod(1)):
        return 0
    return shared_length(offsets.prod(1)) * own.step * transform.flat.scale_at(region.mean(0))


def field_offset(scan: Pyramid) -> float:
    """The RMS of the rows' offsets in interlaced video, whose two fields lie far apart."""
    grey = scan.base.grey[: len(scan.base.grey) // 2 * 2]
    sample = grey[:, :: 1 + grey.shape[1] // _COLUMNS]
    to_next, to_second = (np.square(sample[n:] - sample[:-n]).mean() for n in (1, 2))
    if to_next <= _COMBED * to_second:
        return 0
    even, odd = grey[::2].copy(), grey[1::2].copy()
    window = cv2.createHanningWindow(even.shape[::-1], cv2.CV_32F)
    (across, down), response = cv2.phaseCorrelate(even, odd, window)
    distance = math.hypot(across, 2 * down + 1)
    return distance / math.sqrt(2) if response > _A_PEAK and distance > _REACH - 1 else 0


def _offsets(lines: Floats, others: Floats) -> Floats:
    """Of each line against the other image's; NaN where they are unlike."""
    inner = lines[:, _REACH:-_REACH]
    moved = np.lib.stride_tricks.sliding_window_view(others, inner.shape[1], axis=1)
    energies = np.vecdot(inner, inner)[:, None] * np.vecdot(moved, moved)
    scores = np.abs(np.vecdot(inner[:, None], moved)) / np.sqrt(energies + 1e-20)
    top = scores[:, 1:-1].argmax(1)
    before, height, after = np.take_along_axis(scores, top[:, None] + np.arange(3), 1).T
    between = (after - before) / np.maximum(4 * height - 2 * before - 2 * after, 1e-9)
    is_peak = height > np.maximum(_ALIKE, np.maximum(before, after))
    return np.where(is_peak, top + 1 - _REACH + between, np.nan)
