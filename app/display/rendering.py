"""Drawing an image from its levels, which costs no more than a screenful of pixels."""

import math

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats, Pixels
from tiepoint.algorithms.transform import Transform
from tiepoint.display.contrast import Contrast, Tint, automatic_contrast
from tiepoint.vision.image import Plane, without_nan, working_type
from tiepoint.vision.resampling import Resampler, to_level
from tiepoint.vision.working_image import is_measured

_SMALLEST_SIDE = 256
_SAMPLED_VALUES = 250_000
_CRISP_ZOOM = 12  # device pixels per image pixel from which each pixel shows as a square
_UNSEEN_ERROR = 0.25  # pixels by which a curved map may be drawn out of place


class Renderer:
    """Slow to build: do that off the interface thread."""

    def __init__(self, plane: Plane) -> None:
        values = _sample(plane)
        self.extremes = float(values.min()), float(values.max())
        self.contrast = automatic_contrast(values)
        self._plane, self._coarsest = plane, 0
        while max(plane.size) > _SMALLEST_SIDE and min(plane.size) > 1:
            plane, self._coarsest = plane.level(1), self._coarsest + 1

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
        if not min(size):
            return np.zeros((size[1], size[0], 4), np.uint8)
        stride = to_screen.flat.inverse.scale_at(np.array(size) / 2)
        level = int(np.clip(np.log2(stride) + 0.25, 0, self._coarsest))
        source, tolerance = self._plane.level(level).size, _UNSEEN_ERROR * stride / 2**level
        screen = Resampler(to_level(to_screen.inverse, level), size, source, tolerance).tile()
        pixels, usable = self._plane.read(level, screen.window)
        pixels = pixels.astype(working_type(pixels), copy=False)
        if pixels.dtype.kind == "f" and (usable := without_nan(pixels, usable)) is not None:
            pixels = cv2.copyTo(
                pixels, usable.view(np.uint8), np.full_like(pixels, self.extremes[0])
            )
        values = screen.nearest(pixels) if stride < 1 / _CRISP_ZOOM else screen.linear(pixels)
        covered = screen.covered(usable).view(np.uint8)
        return cv2.copyTo(_coloured(_shade(values, contrast), tint), covered)


def _sample(plane: Plane) -> Floats:
    level = len(plane.overviews)
    gap = math.ceil(math.sqrt(math.prod(plane.level(level).pixels.shape) / _SAMPLED_VALUES))
    pixels, usable = plane.read(level, gap=gap)
    values = (pixels if usable is None else pixels[usable]).astype(float)
    values = values[is_measured(values)]
    return values if len(values) else np.zeros(1)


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
