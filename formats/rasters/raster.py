"""An image file's whole content: pixels along named axes, their grid, a mask and metadata."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from tiepoint.algorithms.arrays import Floats, Mask, Pixels
from tiepoint.formats.rasters.grid import Grid
from tiepoint.formats.rasters.projection import projected
from tiepoint.vision.image import Plane


class Axis(NamedTuple):
    name: str
    """T, Z, P for scenes, or another of tifffile's letters."""
    length: int
    step: float | None = None
    unit: str = ""


class PlaneChoice(NamedTuple):
    """As `Raster.plane` takes them."""

    page: int = 0
    channel: int | None = None
    projection: str = ""
    """Of the z-stack that the page is in; empty for the page alone."""


class Scenes(NamedTuple):
    """The images of a file that keeps several, each with a size and axes of its own."""

    names: tuple[str, ...]
    shown: int
    read: Callable[[int], "Raster"]


@dataclass(frozen=True, eq=False)
class Raster:
    pixels: Pixels
    """Pages×H×W×channels, upright, at the file's own depth. It may be lazy, as in `Plane`."""
    grid: Grid
    is_rgb: bool = False
    usable: Mask | None = None
    """H×W, false where every page and channel is missing or to be ignored."""
    nodata: float | None = None
    """A value that marks a missing sample, as NaN always does."""
    page_axes: tuple[Axis, ...] = ()
    """What the pages count, the slowest axis first."""
    overviews: tuple[Pixels, ...] = ()
    path: Path | None = None
    orientation: int = 1
    """The EXIF orientation that was undone to make the pixels upright."""
    metadata: Mapping[str, Any] = field(default_factory=dict)
    """All else that the file said, under the keys of `formats.rasters.metadata`."""
    scenes: Scenes | None = None

    @classmethod
    def of(cls, pixels: Pixels, **fields: Any) -> Self:
        """On a grid that says nothing but its size."""
        return cls(pixels, Grid((pixels.shape[2], pixels.shape[1])), **fields)

    def placed(self, **fields: Any) -> Self:
        """With these fields of its grid replaced."""
        return replace(self, grid=replace(self.grid, **fields))

    @property
    def size(self) -> tuple[int, int]:
        return self.grid.size

    @property
    def pixel_size(self) -> tuple[float, float] | None:
        return self.grid.pixel_size

    @property
    def unit(self) -> str:
        return self.grid.unit

    @property
    def world(self) -> Floats | None:
        return self.grid.world

    @property
    def crs(self) -> str:
        return self.grid.crs

    @property
    def pages(self) -> int:
        return int(self.pixels.shape[0])

    @property
    def channels(self) -> int:
        return int(self.pixels.shape[3])

    @property
    def bytes_per_pixel(self) -> int:
        """Over all pages and channels."""
        return self.pages * self.channels * self.pixels.dtype.itemsize

    @property
    def paging(self) -> tuple[Axis, ...]:
        """The page axes or, if it has none, an unnamed one."""
        return self.page_axes or (Axis("I", self.pages),)

    @property
    def axes(self) -> str:
        """Such as "TZYXC"."""
        return "".join(axis.name for axis in self.page_axes) + "YXC"

    def position(self, page: int) -> list[int]:
        """Its index along each of the page axes."""
        lengths = [axis.length for axis in self.page_axes]
        return [int(at) for at in np.unravel_index(page, lengths)] if lengths else []

    def plane(
        self, page: int = 0, channel: int | slice | None = None, projection: str = ""
    ) -> Plane:
        """One channel; by default all three of a colour image, or else the first."""
        part = slice(3) if channel is None and self.is_rgb else channel or 0
        pixels, *overviews = (each[0, ..., part] for each in self._levels(page, projection))
        return Plane(pixels, self.usable, self.nodata, tuple(overviews), self.grid.pitch)

    def narrowed(self, page: int = 0, channel: int | None = None, projection: str = "") -> Self:
        """The same image holding that plane alone."""
        return self._holding(self._levels(page, projection), channel, ())

    def slices(self, page: int) -> slice:
        """The pages of the z-stack that this one is in."""
        depth, *faster = (axis.length for axis in self.page_axes[self.axes.index("Z") :])
        stride = math.prod(faster)
        first = page - page // stride % depth * stride
        return slice(first, first + depth * stride, stride)

    def _holding(self, levels: list[Pixels], channel: int | None, axes: tuple[Axis, ...]) -> Self:
        is_rgb, first = channel is None and self.is_rgb, channel or 0
        pixels, *overviews = (each[..., first : first + (3 if is_rgb else 1)] for each in levels)
        return replace(
            self, pixels=pixels, overviews=tuple(overviews), is_rgb=is_rgb, page_axes=axes
        )

    def _levels(self, page: int, projection: str) -> list[Pixels]:
        """Each with one page."""
        levels = self.pixels, *self.overviews
        if not projection or "Z" not in self.axes:
            return [each[page : page + 1] for each in levels]
        slices = self.slices(page)
        if (levels_made := self._last_projection.get((slices.start, projection))) is None:
            levels_made = [projected(each[slices], projection, self.nodata) for each in levels]
            self._last_projection.clear()
            self._last_projection[slices.start, projection] = levels_made
        return levels_made

    @cached_property
    def _last_projection(self) -> dict[tuple[int, str], list[Pixels]]:
        """The views, the search and snapping all ask for the same one."""
        return {}
