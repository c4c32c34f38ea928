"""An image at halving sizes, so that drawing it costs no more than a screenful of pixels."""

import math

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats, Pixels
from tiepoint.algorithms.matrices import affine, apply, is_affine, translation
from tiepoint.algorithms.transform import Transform
from tiepoint.display.contrast import Contrast, Tint, automatic_contrast
from tiepoint.vision.image import Plane

_SMALLEST_SIDE = 256
_SAMPLED_VALUES = 250_000
_CRISP_ZOOM = 12  # device pixels per image pixel from which each pixel shows as a square
_OPENCV_TYPES = (np.uint8, np.uint16, np.int16, np.float32, np.float64)


class Pyramid:
    """Slow to build: do that off the interface thread."""

    def __init__(self, plane: Plane) -> None:
        pixels, self._usable = plane.pixels, plane.usable
        if pixels.dtype not in _OPENCV_TYPES:
            pixels = pixels.astype(np.float32)
        values = _sample(pixels, plane)
        self.extremes = float(values.min()), float(values.max())
        self.contrast = automatic_contrast(values)
        if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
            low, high = self.extremes
            pixels = np.nan_to_num(pixels, nan=low, neginf=low, posinf=high)
        self._levels = [np.ascontiguousarray(pixels)]
        while max(pixels.shape[:2]) > _SMALLEST_SIDE and min(pixels.shape[:2]) > 1:
            height, width = (side // 2 for side in pixels.shape[:2])
            even = self._levels[-1][: 2 * height, : 2 * width]
            pixels = cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA)
            self._levels.append(pixels)

    def render(
        self,
        to_screen: Transform,
        size: tuple[int, int],
        contrast: Contrast,
        tint: Tint | None = None,
    ) -> Pixels:
        """RGBA bytes of the given width and height, all zero where there is no image.

        `to_screen` takes the image's coordinates to the output's, both by pixel centres.
        """
        from_screen = to_screen.inverse.flat.matrix
        stride = to_screen.inverse.scale_at(np.array(size) / 2)
        level = int(np.clip(np.log2(stride) + 0.25, 0, len(self._levels) - 1))
        step = 2**level
        from_screen = affine(np.eye(2) / step, np.full(2, 0.5 / step - 0.5)) @ from_screen
        rows, columns = _visible_part(self._levels[level], from_screen, size)
        part = self._levels[level][rows, columns]
        if not part.size:
            return np.zeros((size[1], size[0], 4), np.uint8)
        from_screen = translation(-np.array([columns.start, rows.start])) @ from_screen
        smoothing = cv2.INTER_NEAREST if stride < 1 / _CRISP_ZOOM else cv2.INTER_LINEAR
        shades = _shade(_warp(part, from_screen, size, smoothing, cv2.BORDER_REPLICATE), contrast)
        if self._usable is None:
            present = np.ones(part.shape[:2], np.uint8)
        else:
            present = self._usable[::step, ::step][rows, columns].astype(np.uint8)
        covered = _warp(present, from_screen, size, cv2.INTER_NEAREST, cv2.BORDER_CONSTANT)
        if not is_affine(from_screen):
            _hide_beyond_horizon(covered, from_screen)
        return cv2.copyTo(_coloured(shades, tint), covered)


def _sample(pixels: Pixels, plane: Plane) -> Floats:
    step = math.ceil(math.sqrt(pixels.size / _SAMPLED_VALUES))
    values = pixels[::step, ::step]
    if plane.usable is not None:
        values = values[plane.usable[::step, ::step]]
    values = values[np.isfinite(values)].astype(float)
    return values if len(values) else np.zeros(1)


def _visible_part(level: Pixels, from_screen: Floats, size: tuple[int, int]) -> tuple[slice, slice]:
    corners = np.array([(0, 0), (1, 0), (0, 1), (1, 1)]) * np.array(size, float)
    depths = corners @ from_screen[2, :2] + from_screen[2, 2]
    if depths.min() <= 0 <= depths.max():  # the horizon crosses the screen
        return slice(0, level.shape[0]), slice(0, level.shape[1])
    reached = apply(from_screen, corners)
    box = np.clip([reached.min(0) - 1, reached.max(0) + 3], 0, level.shape[1::-1])
    (left, top), (right, bottom) = box.astype(int).tolist()
    return slice(top, bottom), slice(left, right)


def _hide_beyond_horizon(covered: Pixels, from_screen: Floats) -> None:
    """A homography also maps what lies behind the camera, upside down."""
    across, down, offset = from_screen[2]
    y, x = np.ogrid[: covered.shape[0], : covered.shape[1]]
    if (across * x).min() + (down * y).min() + offset <= 0:
        covered[across * x <= -offset - down * y] = 0


def _warp(
    part: Pixels, from_screen: Floats, size: tuple[int, int], smoothing: int, border: int
) -> Pixels:
    flags = smoothing | cv2.WARP_INVERSE_MAP
    if is_affine(from_screen):  # twice as fast
        rows = from_screen[:2] / from_screen[2, 2]
        return cv2.warpAffine(part, rows, size, flags=flags, borderMode=border)
    return cv2.warpPerspective(part, from_screen, size, flags=flags, borderMode=border)


def _shade(values: Pixels, contrast: Contrast) -> Pixels:
    gain = 255 / ((contrast.white - contrast.black) or 1)
    shades = cv2.addWeighted(values, gain, values, 0, -gain * contrast.black, dtype=cv2.CV_8U)
    if contrast.gamma == 1 and not contrast.inverted:
        return shades
    curve = np.linspace(0, 1, 256) ** (1 / contrast.gamma)
    table = np.rint(255 * (1 - curve if contrast.inverted else curve)).astype(np.uint8)
    return cv2.LUT(shades, table)


def _coloured(shades: Pixels, tint: Tint | None) -> Pixels:
    if tint is None:
        return cv2.cvtColor(shades, cv2.COLOR_GRAY2RGBA if shades.ndim == 2 else cv2.COLOR_RGB2RGBA)
    grey = shades if shades.ndim == 2 else cv2.cvtColor(shades, cv2.COLOR_RGB2GRAY)
    dark = np.zeros_like(grey)
    return cv2.merge([*(grey if lit else dark for lit in tint), dark + 255])
