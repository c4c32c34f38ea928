"""Resampling an image into another's frame, at its own depth and with every channel."""

from itertools import product

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats, Pixels
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.matrices import apply, is_affine, jacobian, translation
from tiepoint.algorithms.progress import Progress, silent
from tiepoint.algorithms.transform import Transform
from tiepoint.vision.grid import Grid
from tiepoint.vision.raster import Raster
from tiepoint.vision.working_image import enlargement

MAX_SCALE = 500  # light against electron microscopy reaches about 100; beyond lie mistakes of units
_TILE = 1024  # bounds the working memory, and the time between two reports of progress
_NEARLY = 1.001  # so that a fitted scale of 0.5001 counts as a half
_OPENCV_TYPES = (np.uint8, np.uint16, np.int16, np.float32, np.float64)


def warp(
    image: Raster,
    transform: Transform,
    frame: Grid,
    *,
    nearest: bool = False,
    progress: Progress = silent,
) -> Raster:
    """`transform` takes the image to the frame. Pixels that the image does not cover are zero.

    Values are interpolated linearly, and averaged where the map shrinks the image by half or more.
    `nearest` only copies them, as labels and masks need.
    """
    inverse, scale = _inverse_and_scale(transform.flat.matrix, image, frame)
    if is_affine(inverse) and np.array_equal(inverse, inverse.round()) and scale >= 1:
        nearest = True  # whole pixels land on whole pixels: copying is exact, and spreads no NaN
    reduction = 1 if nearest else max(1, min(int(_NEARLY / scale), *image.size))
    width, height = frame.size
    pixels = np.zeros((image.pages, height, width, image.channels), image.pixels.dtype)
    together = image.channels if image.channels in (3, 4) else 1  # OpenCV is exact for these
    for page, first in product(range(image.pages), range(0, image.channels, together)):
        part = np.s_[page, ..., first : first + together]
        _warp_plane(image.pixels[part], pixels[part], inverse, reduction, nearest, progress)
    usable = None
    if image.usable is not None:
        usable = np.zeros((height, width), bool)
        _warp_plane(image.usable[..., None], usable[..., None], inverse, 1, True, progress)
    return Raster(pixels, frame, image.is_rgb, usable)


def _inverse_and_scale(matrix: Floats, image: Raster, frame: Grid) -> tuple[Floats, float]:
    """The map back from the frame, with positive depth in front, and the larger of its scales."""
    if not np.isfinite(matrix).all() or not np.linalg.det(matrix):
        raise InputError("The map flattens the image to a line. Check the pairs.")
    inverse = np.linalg.inv(matrix)
    at = _overlap_centre(matrix, inverse, image.size, frame.size)
    larger, smaller = np.linalg.svd(jacobian(matrix, at), compute_uv=False)
    if larger > MAX_SCALE or smaller < 1 / MAX_SCALE:
        scale = larger if larger > MAX_SCALE else smaller
        raise InputError(
            f"The map scales the image by {scale:.4g}, beyond the limit of {MAX_SCALE} times "
            "either way. Check the pairs and their units."
        )
    return inverse * np.sign(matrix[2] @ [*at, 1]), float(larger)


def _overlap_centre(
    matrix: Floats, inverse: Floats, size: tuple[int, int], frame_size: tuple[int, int]
) -> Floats:
    """A point of the image that the frame shows: its own centre may lie beyond the horizon."""
    grid = np.mgrid[0.05:1:0.1, 0.05:1:0.1].reshape(2, -1).T
    with np.errstate(divide="ignore", invalid="ignore"):
        points = np.vstack([grid * size, apply(inverse, grid * frame_size)])
        shares = np.hstack([points / size, apply(matrix, points) / frame_size])
    shared = points[((shares >= 0) & (shares <= 1)).all(1)]
    return np.median(shared, axis=0) if len(shared) else np.divide(size, 2)


def _warp_plane(
    source: Pixels,
    target: Pixels,
    inverse: Floats,
    reduction: int,
    nearest: bool,
    progress: Progress,
) -> None:
    if nearest and source.dtype.itemsize == 8 and source.dtype.kind in "iu":
        source, target = source.view(np.float64), target.view(np.float64)  # copied bit for bit
    working = source.dtype if source.dtype in _OPENCV_TYPES else np.float64
    source = np.ascontiguousarray(source, np.uint8 if source.dtype == bool else working)
    if reduction > 1:
        size = np.array(source.shape[1::-1])
        source = cv2.resize(source, (size // reduction).tolist(), interpolation=cv2.INTER_AREA)
        factors = source.shape[1::-1] / size
        inverse = enlargement(*factors) @ inverse
    for top, left in product(*(range(0, length, _TILE) for length in target.shape[:2])):
        progress("Warping")
        tile = target[top : top + _TILE, left : left + _TILE]
        _warp_tile(source, tile, inverse @ translation(np.array([left, top])), nearest)


def _warp_tile(source: Pixels, tile: Pixels, inverse: Floats, nearest: bool) -> None:
    height, width = tile.shape[:2]
    corners = np.array([[0, 0], [width, 0], [0, height], [width, height]], float)
    in_front, is_inside = corners @ inverse[2, :2] + inverse[2, 2] > 0, False
    if in_front.all():
        # OpenCV works out positions in single precision, which a small crop keeps exact.
        reach, size = apply(inverse, corners), source.shape[1::-1]
        is_inside = bool(((reach >= 0) & (reach + 1 <= size)).all())
        low, high = np.clip([reach.min(0) - 1, reach.max(0) + 2], 0, size).astype(int)
        source = source[low[1] : high[1], low[0] : high[0]]
        inverse = translation(-low) @ inverse
    if not source.size or not in_front.any():
        return
    # Replicating the border and then cutting at the edge keeps the outer pixels at full brightness.
    values = _sample(source, inverse, (width, height), nearest, cv2.BORDER_REPLICATE)
    if not is_inside:
        covered = _covered(source.shape[:2], inverse, (width, height))
        values = cv2.bitwise_or(values, values, mask=covered)
    if values.dtype.kind == "f" and tile.dtype.kind != "f":
        values = values.round()
    tile[...] = values.reshape(tile.shape)


def _covered(shape: tuple[int, ...], inverse: Floats, size: tuple[int, int]) -> Pixels:
    """1 where a tile shows the source, which is never beyond the horizon."""
    covered = _sample(np.ones(shape, np.uint8), inverse, size, True, cv2.BORDER_CONSTANT)
    if not is_affine(inverse):
        rows, columns = np.ogrid[: size[1], : size[0]]
        covered &= inverse[2, 0] * columns > -inverse[2, 1] * rows - inverse[2, 2]
    return covered


def _sample(
    source: Pixels, inverse: Floats, size: tuple[int, int], nearest: bool, border: int
) -> Pixels:
    flags = cv2.WARP_INVERSE_MAP | (cv2.INTER_NEAREST if nearest else cv2.INTER_LINEAR)
    if is_affine(inverse):
        return cv2.warpAffine(
            source, inverse[:2] / inverse[2, 2], size, flags=flags, borderMode=border
        )
    return cv2.warpPerspective(source, inverse, size, flags=flags, borderMode=border)
