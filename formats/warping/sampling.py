"""Resampling an image onto another grid, at its own depth and with every page and channel."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import product

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats, Mask, Pixels
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.progress import Progress, silent
from tiepoint.algorithms.threads import one_blas_thread
from tiepoint.algorithms.transform import Projective, Transform
from tiepoint.formats.rasters.grid import Grid
from tiepoint.formats.rasters.limits import check_size, check_tiled_size
from tiepoint.formats.rasters.raster import Raster
from tiepoint.formats.rasters.tiles import OUTPUT_TILE, TileCache, Tiles, lazy_mask, window_of
from tiepoint.vision.image import Box, Plane, filtered, without_nan, working_type
from tiepoint.vision.resampling import (
    EXACT_ENOUGH,
    MOST_SAMPLES,
    Resampler,
    Size,
    Tile,
    supersampling,
    to_level,
)
from tiepoint.vision.tabulated import tabulated

MAX_SCALE = 500  # light against electron microscopy reaches about 100; beyond lie mistakes of units
_TILE = 1024  # bounds the working memory, and the time between two reports of progress


def warp(
    image: Raster,
    transform: Transform,
    grid: Grid,
    *,
    nearest: bool = False,
    progress: Progress = silent,
) -> Raster:
    """`transform` takes the image to the grid. Uncovered pixels are its no-data value, or zero.

    Values are interpolated linearly, and averaged where the map shrinks the image; missing ones
    take no part. `nearest` only copies them, as labels and masks need.
    """
    check_size("The warped image", *grid.size, image.bytes_per_pixel)
    (width, height), back = grid.size, backwards(transform, image.size, grid.size)
    # OpenCV is exact for 3 or 4 channels, which go together if they are missing together.
    alike = image.pixels.dtype.kind != "f" and (image.is_rgb or image.nodata is None)
    together = image.channels in (3, 4) and alike
    groups: list[int | slice] = [slice(None)] if together else [*range(image.channels)]
    sampling = _Sampling(image, transform, back, grid.size, nearest)
    parts = list(product(range(image.pages), groups))
    planes = [image.plane(*part).level(sampling.level) for part in parts]
    pixels = np.empty((image.pages, height, width, image.channels), image.pixels.dtype)
    usable = np.empty((height, width), bool)
    with one_blas_thread():
        for area, tile, covered in sampling.tiles((0, 0, width, height)):
            for count, ((page, channel), plane) in enumerate(zip(parts, planes, strict=True)):
                progress("Warping")
                target = pixels[page][area][..., channel]
                shown = _fill(target, plane, tile, covered, sampling.samples, image.nodata)
                usable[area] = shown | usable[area] if count else shown
    return replace(image, pixels=pixels, grid=grid, usable=usable, overviews=(), orientation=1)


def warp_on_demand(
    image: Raster, transform: Transform, grid: Grid, nearest: Sequence[bool]
) -> Raster:
    """As `warp`, but each tile is made when it is read. `nearest` is given for each channel."""
    check_tiled_size("The warped image", *grid.size, image.bytes_per_pixel)
    back, dtype = backwards(transform, image.size, grid.size), image.pixels.dtype
    samplings = {each: _Sampling(image, transform, back, grid.size, each) for each in {*nearest}}
    together = image.is_rgb and image.channels <= 4 and dtype.kind != "f"

    @lru_cache(image.channels)  # a plane keeps the levels that it had to work out
    def plane_for(page: int, channel: int) -> Plane:
        level = samplings[nearest[channel]].level
        return image.plane(page, slice(None) if together else channel).level(level)

    def load(page: int, box: Box, channel: int) -> Pixels:
        sampling, plane = samplings[nearest[channel]], plane_for(page, channel)
        pixels = np.empty((box[3] - box[1], box[2] - box[0], *plane.pixels.shape[2:]), dtype)
        for area, tile, covered in sampling.tiles(box):
            _fill(pixels[area], plane, tile, covered, sampling.samples, image.nodata)
        return np.atleast_3d(pixels)

    def shown(rows: range, columns: range) -> Mask:
        box, known = (columns[0], rows[0], columns[-1] + 1, rows[-1] + 1), plane_for(0, 0).usable
        mask = np.empty((box[3] - box[1], box[2] - box[0]), bool)
        for area, tile, covered in samplings[nearest[0]].tiles(box):
            window = None if known is None else np.asarray(known[window_of(tile.window)])
            mask[area] = covered if window is None else tile.covered(window)
        return mask[:: rows.step, :: columns.step]

    shape = image.pages, *grid.size[::-1], image.channels
    piece = image.channels if together else 1
    pixels = Tiles(shape, dtype, (OUTPUT_TILE, OUTPUT_TILE, piece), load, TileCache(0)).pixels
    usable = lazy_mask(grid.size, shown)
    return replace(image, pixels=pixels, grid=grid, usable=usable, overviews=(), orientation=1)


class _Sampling:
    """Which level of an image a grid draws on, and with how many samples for each pixel."""

    def __init__(
        self, image: Raster, transform: Transform, back: Transform, size: Size, nearest: bool
    ) -> None:
        at = overlap_centre(transform, image.size, size)
        steps = np.linalg.norm(np.linalg.inv(transform.flat.jacobian(at)), axis=0)
        nearest |= _copies(back) and steps.max() <= 1
        self.level = 0 if nearest else max(0, math.ceil(math.log2(steps.min() / MOST_SAMPLES)))
        self.samples = None if nearest else supersampling(steps / 2**self.level)
        self._side = max(16, int(_TILE / max(1, steps.max() / 2**self.level)))
        width, height = (max(1, side >> self.level) for side in image.size)
        with one_blas_thread():
            self._resampler = Resampler(to_level(back, self.level), size, (width, height))

    def tiles(self, box: Box) -> Iterator[tuple[tuple[slice, slice], Tile, Mask]]:
        """Each with its place within the box, and where it covers the image."""
        (left, top, right, bottom), side = box, self._side
        for y, x in product(range(top, bottom, side), range(left, right, side)):
            tile = self._resampler.tile((x, y, min(x + side, right), min(y + side, bottom)))
            area = window_of((x - left, y - top, x - left + side, y - top + side))
            yield area, tile, tile.covered()


def backwards(transform: Transform, size: Size, frame: Size) -> Transform:
    """From the frame to the image, valid on the side of any horizon where the two overlap."""
    at = overlap_centre(transform, size, frame)
    back = (transform.facing(at) if isinstance(transform, Projective) else transform).inverse
    with one_blas_thread():
        return tabulated(back, EXACT_ENOUGH / 2)


def overlap_centre(transform: Transform, size: Size, frame: Size) -> Floats:
    """A point of the image that the frame shows: its own centre may lie beyond the horizon.

    Refuses a map that no image could be warped by.
    """
    flat, lattice = transform.flat, np.mgrid[0.05:1:0.1, 0.05:1:0.1].reshape(2, -1).T
    if not np.isfinite(flat.matrix).all() or not np.linalg.det(flat.matrix):
        raise InputError("The map flattens the image to a line. Check the pairs.")
    with np.errstate(divide="ignore", invalid="ignore"):
        points = np.vstack([lattice * size, flat.inverse(lattice * frame)])
        shares = np.hstack([points / size, flat(points) / frame])
    shared = points[((shares >= 0) & (shares <= 1)).all(1)]
    at: Floats = np.median(shared, axis=0) if len(shared) else np.divide(size, 2)
    for scale in np.linalg.svd(flat.jacobian(at), compute_uv=False):
        if not 1 / MAX_SCALE <= scale <= MAX_SCALE:
            raise InputError(
                f"The map scales the image by {scale:.4g}, beyond the limit of {MAX_SCALE} times "
                "either way. Check the pairs and their units."
            )
    return at


def _copies(back: Transform) -> bool:
    """Whether whole pixels land on whole pixels."""
    matrix = back.flat.matrix
    is_affine = isinstance(back, Projective) and back.is_affine
    return is_affine and np.allclose(matrix, matrix.round(), rtol=0, atol=1e-9)


def _fill(
    target: Pixels,
    plane: Plane,
    tile: Tile,
    covered: Mask,
    samples: Size | None,
    nodata: float | None,
) -> Mask:
    """Write one plane's tile, by copying if there are no `samples`, and say where it is usable."""
    if not target[0].flags.c_contiguous:  # one channel of several, which OpenCV cannot write to
        shown = _fill(packed := np.empty_like(target), plane, tile, covered, samples, nodata)
        target[...] = packed
        return shown
    if not covered.any():
        target[...] = nodata or 0
        return covered
    pixels, usable = plane.read(0, tile.window)
    usable = without_nan(pixels, usable) if samples else usable
    shown = covered if usable is None else tile.covered(usable)
    if samples is None:
        target[...] = tile.nearest(pixels)
    else:
        linear = partial(tile.linear, samples=samples, mirror=samples != (1, 1))
        if usable is None and working_type(pixels) == pixels.dtype == target.dtype:
            linear(pixels, out=target)
        else:
            target[...] = filtered(linear, pixels, usable, target.dtype)
        if nodata is not None and target.dtype.kind != "f":  # a mean must not pass for a gap
            target[np.atleast_3d(target == nodata).all(2)] = nodata + (-1 if nodata > 0 else 1)
        if usable is not None:
            gap = np.nan if target.dtype.kind == "f" else 0
            _clear(target, shown, gap if nodata is None else nodata)
    _clear(target, covered, nodata or 0)
    return shown


def _clear(target: Pixels, kept: Mask, value: float) -> None:
    """As bytes, since OpenCV is many times faster at this than NumPy but lacks some types."""
    if not kept.all():
        blank, own = (np.atleast_3d(x).view("u1") for x in (np.full_like(target, value), target))
        cv2.copyTo(blank, (~kept).view("u1"), own)
