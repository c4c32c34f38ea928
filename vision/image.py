"""One 2-D image, read by level and window: all that matching, display and warping see of a file."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tiepoint.algorithms.arrays import Mask, Pixels

Box = tuple[int, int, int, int]
"""Left, top, right and bottom, as in a slice."""
STRIP_PIXELS = 1 << 18  # worked on at a time, so that a huge image is never copied whole
_OPENCV_TYPES = (np.uint8, np.uint16, np.int16, np.float32, np.float64)


@dataclass(frozen=True, eq=False)
class Plane:
    pixels: Pixels
    """H×W or H×W×3 (RGB), of any numeric type, in native byte order. May hold NaN.

    Anything that slices like an array will do: only `read` asks it for values.
    """
    usable: Mask | None = None
    """H×W, false where pixels are missing or to be ignored; None if all are usable."""
    nodata: float | None = None
    overviews: tuple[Pixels, ...] = ()
    """Levels 1, 2 and so on, as far as the file stores them."""
    pitch: float | None = None
    """A pixel's side in metres, as the file claims it: perhaps only a program's default."""

    @property
    def size(self) -> tuple[int, int]:
        return self.pixels.shape[1], self.pixels.shape[0]

    def level(self, level: int) -> "Plane":
        """The plane halved that many times, each time without an odd last row or column."""
        return self._half.level(level - 1) if level else self

    def read(self, level: int, box: Box | None = None, gap: int = 1) -> tuple[Pixels, Mask | None]:
        """Every `gap`-th pixel of a window of a level, and which are usable, NaN apart."""
        plane = self.level(level)
        left, top, right, bottom = box or (0, 0, *plane.size)
        window = slice(top, bottom, gap), slice(left, right, gap)
        pixels = np.asarray(plane.pixels[window])
        usable = None if plane.usable is None else np.asarray(plane.usable[window])
        if plane.nodata is None:
            return pixels, usable
        return pixels, _narrowed(usable, np.atleast_3d(pixels != plane.nodata).any(2))

    @cached_property
    def _half(self) -> "Plane":
        import cv2

        width, height = (max(1, side // 2) for side in self.size)
        if self.overviews:
            mask = None if self.usable is None else self.usable[: 2 * height : 2, : 2 * width : 2]
            return Plane(self.overviews[0], mask, self.nodata, self.overviews[1:])

        def halve(strip: Pixels) -> Pixels:
            return cv2.resize(strip, (width, max(1, len(strip) // 2)), interpolation=cv2.INTER_AREA)

        if self.pixels.dtype == bool:  # a mask stays true only where all four pixels are
            return Plane(halve(self.read(0, (0, 0, 2 * width, 2 * height))[0].view("u1") * 4) == 4)
        half = np.empty((height, width, *self.pixels.shape[2:]), working_type(self.pixels))
        kept = np.ones((height, width), bool)
        for top in range(0, height, rows := max(1, STRIP_PIXELS // width)):
            pixels, usable = self.read(0, (0, 2 * top, 2 * width, 2 * min(top + rows, height)))
            usable = without_nan(pixels, usable)
            half[top : top + rows] = filtered(halve, pixels, usable, half.dtype)
            if usable is not None:
                kept[top : top + rows] = halve(usable.view("u1") * 4) >= 2
        return Plane(half, None if kept.all() else kept)


def working_type(pixels: Pixels) -> np.dtype:
    """A type that holds these values, and that OpenCV takes."""
    if pixels.dtype in _OPENCV_TYPES:
        return pixels.dtype
    return np.result_type(pixels.dtype, np.float32)


def without_nan(pixels: Pixels, usable: Mask | None) -> Mask | None:
    """The mask less NaN and infinities; None if that leaves every pixel."""
    if pixels.dtype.kind == "f" and not (finite := np.isfinite(pixels)).all():
        return _narrowed(usable, np.atleast_3d(finite).all(2))
    return None if usable is None or usable.all() else usable


def filtered(
    linear: Callable[[Pixels], Pixels], pixels: Pixels, usable: Mask | None, kind: np.dtype
) -> Pixels:
    """A linear filter in which only usable pixels have weight (normalised convolution)."""
    if usable is None:
        values = linear(pixels.astype(working_type(pixels), copy=False))
    else:
        values = pixels.astype(np.result_type(pixels.dtype, np.float32))
        values[~usable] = 0
        values, weights = linear(values), linear(usable.astype(values.dtype))
        np.atleast_3d(values)[...] /= np.maximum(weights, 1e-9)[..., None]
    rounds = values.dtype.kind == "f" and kind.kind != "f"
    return (values.round() if rounds else values).astype(kind, copy=False)


def _narrowed(usable: Mask | None, also: Pixels | np.bool_) -> Mask:
    return np.asarray(also if usable is None else usable & also)
