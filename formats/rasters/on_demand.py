"""An image file that stays open, so that its pixels are read only where they are wanted."""

import math
import threading
import weakref
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

import numpy as np

from tiepoint.algorithms.arrays import Mask, Pixels
from tiepoint.formats.atomic import unwritable
from tiepoint.formats.opening import reading
from tiepoint.formats.rasters import limits
from tiepoint.formats.rasters.raster import Axis, Raster
from tiepoint.formats.rasters.tiles import (
    OUTPUT_TILE,
    SHARED_CACHE,
    TileCache,
    Tiles,
    as_lazy,
    lazy_mask,
)
from tiepoint.vision.image import Box, Plane

_COARSEST_SIDE = 2048
_KEPT_BYTES = 64 * 2**20  # a level this small stays in memory, as it may be slow to work out
_SMALLEST_TILE = 120


class StoredLevel(NamedTuple):
    size: tuple[int, int]
    tile: tuple[int, int]
    """The width and height that are best read at once."""
    read: Callable[[dict[str, int], Box], Pixels]
    """A tile with its samples, at a position along each axis."""


class OpenImage:
    """Its `files` are closed once no pixels are left that may need them."""

    def __init__(self, path: Path, kind: str) -> None:
        self.path, self.kind, self.files, self.lock = path, kind, ExitStack(), threading.RLock()
        weakref.finalize(self, self.files.close)

    def raster(
        self, axes: Sequence[Axis], dtype: np.dtype, levels: Sequence[StoredLevel], samples: int = 1
    ) -> Raster:
        """Axes named C, E (wavelength) or S count channels, and all others pages.

        A small image is read at once. `samples` are the channels that each read gives.
        """
        limits.check_type(self.path, dtype.name)
        paging = tuple(axis for axis in axes if axis.name not in "CES")
        pages = math.prod(axis.length for axis in paging)
        colours = [axis for axis in axes if axis not in paging]
        channels = samples * math.prod(axis.length for axis in colours)
        limits.check_tiled_size(self.path, *levels[0].size, pages * channels)
        limits.check_size(self.path, *levels[0].tile, samples * dtype.itemsize)

        def tiles(level: StoredLevel) -> Tiles:
            def load(page: int, box: Box, channel: int) -> Pixels:
                at = _position(paging, page) | _position(colours, channel // samples)
                with reading(self.path, self.kind):
                    return np.reshape(level.read(at, box), (box[3] - box[1], -1, samples))

            shape = pages, *level.size[::-1], channels
            return Tiles(shape, dtype.newbyteorder("="), (*level.tile[::-1], samples), load)

        full, *stored = map(tiles, levels)
        image = Raster.of(full.pixels, page_axes=paging, path=self.path)
        if limits.is_small(image.pixels.nbytes):
            return replace(image, pixels=np.asarray(replace(full, cache=TileCache(0)).pixels))
        return replace(image, overviews=_overviews(full, stored))


def _position(axes: Sequence[Axis], index: int) -> dict[str, int]:
    along = np.unravel_index(index, [axis.length for axis in axes]) if axes else ()
    return {axis.name: int(at) for axis, at in zip(axes, along, strict=True)}


def _overviews(full: Tiles, stored: Sequence[Tiles]) -> tuple[Pixels, ...]:
    """Every halving: the file's own where it has one, however it rounded an odd side."""
    levels = [full]
    while max(levels[-1].shape[1:3]) > _COARSEST_SIDE and min(levels[-1].shape[1:3]) > 1:
        pages, height, width, channels = levels[-1].shape
        shape = pages, height // 2, width // 2, channels
        fits = (each for each in stored if set(np.subtract(each.shape, shape)) <= {0, 1})
        level = next(fits, None) or _halved(levels[-1], shape)
        is_kept = math.prod(shape) * full.dtype.itemsize <= _KEPT_BYTES
        levels.append(replace(level, shape=shape, cache=TileCache() if is_kept else SHARED_CACHE))
    return tuple(level.pixels for level in levels[1:])


def _halved(finer: Tiles, shape: tuple[int, ...]) -> Tiles:
    def load(page: int, box: Box, channel: int) -> Pixels:
        left, top, right, bottom = (2 * side for side in box)
        part = finer.pixels[page, top:bottom, left:right, channel : channel + finer.tile[2]]
        return halved(np.asarray(part))

    # Each from one finer tile, so that a small window costs no more than it does there.
    height, width = (max(_SMALLEST_TILE, side // 2) for side in finer.tile[:2])
    return Tiles(shape, finer.dtype, (height, width, finer.tile[2]), load)


def halved(pixels: Pixels, nodata: float | None = None) -> Pixels:
    """H×W×channels, with missing values left out of the means."""
    if pixels.shape[2] > 4:  # as many as OpenCV averages at once
        return np.dstack([halved(each[..., None], nodata) for each in np.moveaxis(pixels, 2, 0)])
    half, usable = Plane(pixels if pixels.shape[2] > 1 else pixels[..., 0], None, nodata).read(1)
    if usable is not None:
        half[~usable] = np.nan if nodata is None else nodata
    return np.atleast_3d(half.astype(pixels.dtype, copy=False))


def mask_where(image: Raster, holds: Callable[[Pixels], Mask]) -> Mask:
    """A test of the first page's H×W×channels, made on the level that suits each read."""
    levels = image.pixels, *image.overviews

    def read(rows: range, columns: range) -> Mask:
        level = min(len(levels), rows.step.bit_length()) - 1
        y, x = (
            np.minimum(np.array(along) >> level, side - 1)
            for along, side in zip((rows, columns), levels[level].shape[1:3], strict=True)
        )
        window = np.asarray(levels[level][0, y[0] : y[-1] + 1, x[0] : x[-1] + 1])
        return np.asarray(holds(window)[y - y[0]][:, x - x[0]])

    return lazy_mask(image.size, read)


def in_memory(image: Raster, name: Path | str) -> Raster:
    """With arrays for its pixels and mask, if those are within the limits."""
    if not as_lazy(image.pixels):
        return image
    limits.check_size(name, *image.size, image.bytes_per_pixel)
    usable = None if image.usable is None else np.asarray(image.usable)
    return replace(image, pixels=np.asarray(image.pixels), usable=usable, overviews=())


def set_aside(image: Raster, folder: Path) -> Raster:
    """With its pixels in a temporary file in that folder, which goes when they do."""
    if as_lazy(pixels := image.pixels):
        return image
    opened, places = OpenImage(folder, "temporary"), {}
    corners = (range(0, side, OUTPUT_TILE) for side in image.size)
    try:
        file = opened.files.enter_context(TemporaryFile(dir=folder))  # noqa: SIM115
        for page, channel, x, y in product(range(image.pages), range(image.channels), *corners):
            tile = pixels[page, y : y + OUTPUT_TILE, x : x + OUTPUT_TILE, channel]
            places[page, channel, x, y] = file.tell(), file.write(tile.tobytes())
    except OSError as error:
        raise unwritable(folder, error) from error
    kind = pixels.dtype

    def load(page: int, box: Box, channel: int) -> Pixels:
        start, length = places[page, channel, *box[:2]]
        with opened.lock:
            file.seek(start)
            return np.frombuffer(file.read(length), kind).reshape(box[3] - box[1], -1, 1)

    tiles = Tiles(pixels.shape, kind, (OUTPUT_TILE, OUTPUT_TILE, 1), load, TileCache(0))
    metadata = {key: value for key, value in image.metadata.items() if key != "stored"}
    return replace(image, pixels=tiles.pixels, usable=None, metadata=metadata)
