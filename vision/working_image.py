"""A plane as the searches want it: small, grey, scaled, and with its blind areas known."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tiepoint.algorithms.arrays import Floats, Mask, Pixels
from tiepoint.algorithms.matrices import affine
from tiepoint.algorithms.progress import Progress, silent
from tiepoint.vision.image import STRIP_PIXELS, Plane
from tiepoint.vision.margins import inside_margins

PREPARING = "Preparing the images"

_SAMPLE_SIDE = 128  # the tone range is read from about this many rows and columns
_NARROWEST, _LONGEST_STRIP = 128, 20_000  # pixels
_NO_DATA = 1e30
_NOISE_SAMPLES = 5000
_NOISE_KERNEL = np.array([1, -2, 1], np.float32) / math.sqrt(6)
_LUMA = np.array([[0.299, 0.587, 0.114]], np.float32)


@dataclass(frozen=True, eq=False)
class WorkingImage:
    grey: Floats
    """float32, nearly all between 0 and 1. Unusable areas are filled in without an edge."""
    usable: Mask
    """False on missing and masked pixels, and on a plain margin around the picture."""
    to_full: Floats
    """3×3, from (x, y) here to (x, y) in the plane."""

    @property
    def step(self) -> float:
        """The size of one of these pixels, in pixels of the plane."""
        return math.sqrt(self.to_full[0, 0] * self.to_full[1, 1])

    @cached_property
    def clearance(self) -> Floats:
        """Each pixel's distance to the nearest unusable one; huge if there is none."""
        if self.usable.all():
            return np.broadcast_to(np.float32(1e9), self.usable.shape)
        return np.asarray(cv2.distanceTransform(self.usable.view(np.uint8), cv2.DIST_L2, 3))

    @cached_property
    def noise(self) -> float:
        """The standard deviation of the grain."""
        stride = 1 + int(math.sqrt(self.grey.size / _NOISE_SAMPLES))
        usable = self.usable[1:-1:stride, 1:-1:stride]
        if not usable.any():
            return 0.0
        windows = sliding_window_view(self.grey, (3, 3))[::stride, ::stride]
        return float(np.median(np.abs(windows @ _NOISE_KERNEL @ _NOISE_KERNEL)[usable])) / 0.6745

    @cached_property
    def from_full(self) -> Floats:
        return np.linalg.inv(self.to_full)

    def clearance_at(self, points: Floats) -> Floats:
        return self.read(self.clearance, points)

    def read(self, layer: Pixels, points: Floats) -> Pixels:
        """A layer of this size, such as `usable`, at points (n×2) of the plane; zero beyond it."""
        x, y = self.from_full[:2, :2] @ points.T + (self.from_full[:2, 2:] + 0.5)
        inside = (x >= 0) & (x < layer.shape[1]) & (y >= 0) & (y < layer.shape[0])
        values = np.zeros(len(points), layer.dtype)
        values[inside] = layer[y[inside].astype(int), x[inside].astype(int)]
        return values

    def without(self, hidden: Mask) -> "WorkingImage":
        usable = self.usable & ~hidden
        return WorkingImage(_fill_in(self.grey, usable), usable, self.to_full)

    def blurred(self, blur: float) -> "WorkingImage":
        """By a Gaussian whose standard deviation is so many of its own pixels."""
        if not blur:
            return self
        return replace(self, grey=np.asarray(cv2.GaussianBlur(self.grey, (0, 0), blur)))

    def reduced(self, longest: float) -> "WorkingImage":
        """This image with no side longer than `longest`. It is never enlarged."""
        height, width = self.grey.shape
        share = longest / max(height, width)
        if share >= 1:
            return self
        size = max(1, round(width * share)), max(1, round(height * share))
        grey = cv2.resize(self.grey, size, interpolation=cv2.INTER_AREA)
        to_full = self.to_full @ enlargement(width / size[0], height / size[1])
        return WorkingImage(np.asarray(grey), _shrink_mask(self.usable, size), to_full)


def working_image(plane: Plane, longest: int = 2048, progress: Progress = silent) -> WorkingImage:
    """The plane reduced by the smallest whole factor that leaves no side longer than `longest`.

    A long strip stays longer, so that it keeps some width. This reads a whole level once.
    For several sizes, call it once and use `reduced`.
    """
    length, width = max(plane.size), min(plane.size)
    for_strips = max(width // _NARROWEST, math.ceil(length / _LONGEST_STRIP))
    factor = min(math.ceil(length / longest), width, for_strips)
    level = min(len(plane.overviews), factor.bit_length() - 1)
    factor = math.ceil(factor / 2**level)
    grey, usable = _bin(plane.level(level), factor, progress)
    factor <<= level
    if not usable.any():
        return WorkingImage(np.zeros_like(grey), usable, enlargement(factor, factor))
    _stretch(grey, usable)
    usable &= inside_margins(grey, usable)
    if not usable.all():
        _stretch(grey, usable)  # a margin's tone may have been far from the picture's
        grey = _fill_in(grey, usable)
    return WorkingImage(grey, usable, enlargement(factor, factor))


def to_grey(pixels: Pixels, origin: float = 0.0) -> Floats:
    """A new float32 array of the brightness of H×W or H×W×3 pixels, above `origin`."""
    if pixels.ndim == 3 and pixels.dtype == np.uint8:
        return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)
    with np.errstate(over="ignore"):  # what float32 cannot hold becomes a missing pixel
        values = (pixels - origin if origin else pixels).astype(np.float32, order="C")
    return values if values.ndim == 2 else np.asarray(cv2.transform(values, _LUMA))


def is_measured(values: Pixels) -> Mask:
    """False for NaN, infinities, and the huge numbers with which rasters mark "no data"."""
    return np.asarray(np.abs(values) < _NO_DATA)


def origin_of(plane: Plane) -> float:
    """A typical value, if the pixels have more digits than float32 keeps; otherwise zero."""
    if np.can_cast(plane.pixels.dtype, np.float32):
        return 0.0
    level = len(plane.overviews)
    sample, usable = plane.read(level, gap=1 + (min(plane.size) >> level) // 16)
    sample = sample if usable is None else sample[usable]
    sample = sample[is_measured(sample)]
    return float(np.median(sample)) if sample.size else 0.0


def _bin(plane: Plane, factor: int, progress: Progress) -> tuple[Floats, Mask]:
    width, height = (side // factor for side in plane.size)
    grey, usable = np.empty((height, width), np.float32), np.ones((height, width), bool)
    rows, origin = max(1, STRIP_PIXELS // (width * factor**2)), origin_of(plane)
    for top in range(0, height, rows):
        progress(PREPARING)
        bottom = min(top + rows, height)
        pixels, known = plane.read(0, (0, top * factor, width * factor, bottom * factor))
        strip, size = to_grey(pixels, origin), (width, bottom - top)
        if known is not None:
            usable[top:bottom] = _shrink_mask(known, size)
        grey[top:bottom] = cv2.resize(strip, size, interpolation=cv2.INTER_AREA)
    if plane.pixels.dtype.kind == "f":
        usable &= is_measured(grey)
        grey[~usable] = 0
    return grey, usable


def _stretch(grey: Floats, usable: Mask) -> None:
    """Bring all but the extreme tones between 0 and 1, in place."""
    sparse = np.s_[:: -(-len(grey) // _SAMPLE_SIDE), :: -(-grey.shape[1] // _SAMPLE_SIDE)]
    sample = grey[sparse][usable[sparse]]
    # Saturated areas and drawn labels may lie far beyond the picture's own tones.
    sample = sample[(sample > sample.min(initial=np.inf)) & (sample < sample.max(initial=-np.inf))]
    low = high = 0.0
    if tail := len(sample) // 500:
        low, high = np.sort(sample)[[tail, -1 - tail]].tolist()
    if low == high:
        low, high, *_ = cv2.minMaxLoc(grey, usable.view(np.uint8))
    grey -= low
    grey /= (high - low) or 1


def _fill_in(grey: Floats, usable: Mask) -> Floats:
    """Replace unusable pixels by a smooth continuation of the usable ones."""
    weight: Floats = usable.astype(np.float32)
    levels: list[tuple[Floats, Floats]] = [(grey * weight, weight)]
    while max(levels[-1][1].shape) > 1:
        total, weight = (np.asarray(cv2.pyrDown(layer), np.float32) for layer in levels[-1])
        levels.append((total, weight))
    filled = total / np.maximum(weight, 1e-30) if len(levels) > 1 else grey
    for total, weight in reversed(levels[:-1]):
        filled = total + (1 - weight) * cv2.pyrUp(filled, dstsize=weight.shape[::-1])
    return filled


def _shrink_mask(usable: Mask, size: tuple[int, int]) -> Mask:
    """True where all the pixels that a smaller one covers are true."""
    if usable.all():
        return np.ones(size[::-1], bool)
    return np.asarray(cv2.resize(usable * np.uint8(255), size, interpolation=cv2.INTER_AREA) == 255)


def enlargement(x: float, y: float) -> Floats:
    """The map from an image's coordinates to those of one with x and y times as many pixels."""
    return affine(np.diag([x, y]), (np.array([x, y]) - 1) / 2)
