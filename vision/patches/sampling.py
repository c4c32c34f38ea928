"""Square patches cut from an image along any axes, between its pixels."""

import math
from functools import cache, reduce
from operator import iadd

import numpy as np

from tiepoint.algorithms.arrays import Floats, rough_median
from tiepoint.algorithms.matrices import apply, translation
from tiepoint.vision.image import Plane
from tiepoint.vision.pyramid import Pyramid
from tiepoint.vision.resampling import interpolate, supersampling
from tiepoint.vision.working_image import enlargement, is_measured, origin_of, to_grey

_MOST_READ = 400  # pixels along a patch's side; a wider one is read with gaps
_ROUGH = 1.3  # times coarser than asked, that a level may be
_DIAGONALS = np.array([[1.0, 1], [1, -1], [-1, 1], [-1, -1]])
_LANES = 32  # pixels of a row that OpenCV reads at once; the rest take ten times as long
_MOST_ROWS = 32000  # OpenCV's limit for one remap


def sample(
    image: Pyramid, centres: Floats, axes: Floats, radius: int, is_rough: bool = False
) -> Floats:
    """n×s×s patches, s = 2·radius + 1, whose pixels have the sides `axes` (n×2×2, as columns).

    A patch that runs into an unusable part of the image is blank. Rough patches take one
    sample for each pixel from the nearest level, which is up to four times as quick.
    """
    steps = rough_median(np.hypot(axes[:, 0], axes[:, 1]))
    if image.base.step > 1 and steps.min() < 0.9 * image.base.step:
        return sample_plane(image.plane, centres, axes, radius)
    rough, side = _ROUGH if is_rough else 1, 2 * radius + 1
    level = image.level(steps.min() * rough)
    grids = _grids(side, *supersampling(steps / level.step / rough))
    frames = np.empty((2, len(centres), 3), np.float32)
    frames[..., :2] = axes.swapaxes(0, 1) / level.step
    frames[..., 2] = apply(level.from_full, centres).T
    rows = np.empty((len(centres), side * side), np.float32)
    for start in range(0, len(centres), _MOST_ROWS):
        places = (frames[:, start : start + _MOST_ROWS] @ grid for grid in grids)
        samples = (interpolate(level.grey, (x, y), x.shape[::-1]) for x, y in places)
        rows[start : start + _MOST_ROWS] = reduce(iadd, samples)[:, : side * side]
    if len(grids) > 1:
        rows /= len(grids)
    corners = (0.8 * radius * _DIAGONALS @ axes.reshape(-1, 2).T) + centres.ravel()
    rows[~image.shows(corners.reshape(-1, 2)).reshape(4, -1).all(0)] = 0
    return rows.reshape(-1, side, side)


@cache
def _grids(side: int, across: int, down: int) -> Floats:
    """For each of a pixel's samples, the homogeneous places (3×side², padded) of all in a patch."""
    x, y = ((np.arange(side * n).reshape(side, n).T + 0.5) / n - side / 2 for n in (across, down))
    grids = np.broadcast_arrays(x[:, None, None], y[:, :, None], 1)
    rows = np.stack(grids, 2, dtype=np.float32).reshape(across * down, 3, side * side)
    return np.pad(rows, [(0, 0), (0, 0), (0, -side * side % _LANES)], "edge")


def sample_plane(plane: Plane, centres: Floats, axes: Floats, radius: int) -> Floats:
    """`sample` from the file's own pixels, of which it reads only those that it needs."""
    if plane.overviews and len(axes) and np.linalg.norm(axes, axis=1).min() >= 2:
        return sample_plane(plane.level(1), (centres - 0.5) / 2, axes / 2, radius)
    side = 2 * radius + 1
    patches = np.zeros((len(centres), side, side), np.float32)
    reaches = np.abs(axes).sum(2) * (radius + 0.5) + 1
    lows = np.floor(centres - reaches).clip(0, 1 << 30).astype(int).tolist()
    highs = np.ceil(centres + reaches + 1).clip(0, 1 << 30).astype(int).tolist()
    gap = math.ceil(2 * np.median(reaches) / _MOST_READ)
    across, down = supersampling(np.median(np.linalg.norm(axes, axis=1), axis=0) / gap)
    origin = origin_of(plane)
    from_fine = translation(np.full(2, -radius)) @ enlargement(1 / across, 1 / down)
    to_crops = np.concatenate([axes, (centres - lows)[:, :, None]], axis=2) @ from_fine / gap
    for patch, to_crop, (left, top), (right, bottom) in zip(
        patches, to_crops, lows, highs, strict=True
    ):
        pixels, usable = plane.read(0, (left, top, right, bottom), gap)
        if pixels.size and (usable is None or usable.all()):
            patch[:] = interpolate(to_grey(pixels, origin), to_crop, (side, side), (across, down))
    patches[~is_measured(patches).all((1, 2))] = 0
    patches -= patches.min((1, 2), keepdims=True)
    patches /= np.maximum(patches.max((1, 2), keepdims=True), np.finfo(np.float32).tiny)
    return patches
