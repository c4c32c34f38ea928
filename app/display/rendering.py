"""Drawing an image from its levels, which costs no more than a screenful of pixels."""

import math
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats, Pixels
from tiepoint.algorithms.transform import Transform
from tiepoint.display.contrast import Contrast, asinh_contrast, linear_contrast, shows_too_little
from tiepoint.display.mixing import Screenful
from tiepoint.formats.rasters.tiles import Tiles, as_lazy, window_of
from tiepoint.vision.image import Plane, without_nan, working_type
from tiepoint.vision.resampling import Resampler, to_level
from tiepoint.vision.working_image import is_measured

_SMALLEST_SIDE = 256
_SAMPLED_VALUES = 250_000
_CRISP_ZOOM = 12  # device pixels per image pixel from which each pixel shows as a square
_UNSEEN_ERROR = 0.25  # pixels by which a curved map may be drawn out of place
_HALF_A_TILE, _AHEAD = 128, 256  # pixels


class Renderer:
    """Slow to build: do that off the interface thread."""

    def __init__(self, plane: Plane, is_sky: bool = False) -> None:
        values = _sample(plane)
        self.extremes = float(values.min()), float(values.max())
        self.median = float(np.median(values))
        self.linear, self.asinh = linear_contrast(values), asinh_contrast(values)
        is_faint = is_sky or shows_too_little(self.linear, values)
        self.contrast = self.asinh if self.asinh and is_faint else self.linear
        """The automatic one."""
        self._plane, self._coarsest = plane, 0
        while max(plane.size) > _SMALLEST_SIDE and min(plane.size) > 1:
            plane, self._coarsest = plane.level(1), self._coarsest + 1
        self._stored = len(self._plane.overviews)
        self._plane.read(self._stored)  # so that there is always something to draw

    def shade(
        self,
        to_screen: Transform,
        size: tuple[int, int],
        contrast: Contrast,
        *,
        in_grey: bool = False,
        waits: bool = True,
    ) -> Screenful:
        """The image on an output of the given width and height.

        `to_screen` takes the image's coordinates to the output's, both by pixel centres. Unless it
        `waits` for the file, it draws from the finest level that is in memory.
        """
        stride, level = self._level_for(to_screen, size)
        while not waits and self._missing(to_screen, size, level):
            level += 1
        source, tolerance = self._plane.level(level).size, _UNSEEN_ERROR * stride / 2**level
        screen = Resampler(to_level(to_screen.inverse, level), size, source, tolerance).tile()
        pixels, usable = self._plane.read(level, screen.window)
        pixels = pixels.astype(working_type(pixels), copy=False)
        if pixels.dtype.kind == "f" and (usable := without_nan(pixels, usable)) is not None:
            pixels = cv2.copyTo(
                pixels, usable.view(np.uint8), np.full_like(pixels, self.extremes[0])
            )
        values = screen.nearest(pixels) if stride < 1 / _CRISP_ZOOM else screen.linear(pixels)
        shades = _shade(values, contrast)
        if in_grey and shades.ndim == 3:
            shades = cv2.cvtColor(shades, cv2.COLOR_RGB2GRAY)
        covered = screen.covered(usable).view(np.uint8)
        return Screenful(shades, covered, contrast.shade_of(self.median))

    def loaders(self, to_screen: Transform, size: tuple[int, int]) -> list[Callable[[], object]]:
        """One for each tile that a sharp view lacks, and then for those that a pan would want."""
        if not self._stored:
            return []
        level = self._level_for(to_screen, size)[1]
        wanted = self._missing(to_screen, size, level) | self._missing(
            to_screen, size, level, _AHEAD
        )
        return [partial(tiles.at, place) for tiles, place in wanted]

    def _level_for(self, to_screen: Transform, size: tuple[int, int]) -> tuple[float, int]:
        stride = to_screen.flat.inverse.scale_at(np.array(size) / 2)
        return stride, int(np.clip(np.log2(stride) + 0.25, 0, self._coarsest))

    def _missing(
        self, to_screen: Transform, size: tuple[int, int], level: int, margin: int = 0
    ) -> dict[tuple[Tiles, Any], None]:
        """Tiles, as an ordered set."""
        if level >= self._stored:
            return {}
        plane = self._plane.level(level)
        screen = Resampler(
            to_level(to_screen.inverse, level), size, plane.size, _HALF_A_TILE
        ).tile()
        left, top, right, bottom = screen.window
        box = max(0, left - margin), max(0, top - margin), right + margin, bottom + margin
        lazy = as_lazy(plane.pixels[window_of(box)])
        return dict.fromkeys((lazy.tiles, place) for place in lazy.missing()) if lazy else {}


def _sample(plane: Plane) -> Floats:
    level = len(plane.overviews)
    gap = math.ceil(math.sqrt(math.prod(plane.level(level).pixels.shape) / _SAMPLED_VALUES))
    pixels, usable = plane.read(level, gap=gap)
    values = (pixels if usable is None else pixels[usable]).astype(float)
    values = values[is_measured(values)]
    return values if len(values) else np.zeros(1)


def _shade(values: Pixels, contrast: Contrast) -> Pixels:
    """A curve gets 16 bits to work on, or it would draw the faint parts in a few steps."""
    top, kind = (255, cv2.CV_8U) if contrast.is_straight else (65535, cv2.CV_16U)
    gain = top / ((contrast.white - contrast.black) or 1)
    shares = cv2.addWeighted(values, gain, values, 0, -gain * contrast.black, dtype=kind)
    if contrast.is_straight:
        return cv2.bitwise_not(shares) if contrast.inverted else shares
    return _curve_table(contrast).take(shares.view(np.uint16), mode="clip")


@lru_cache(16)
def _curve_table(contrast: Contrast) -> Pixels:
    return np.rint(255 * contrast.curve(np.linspace(0, 1, 65536))).astype(np.uint8)
