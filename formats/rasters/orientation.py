"""Between pixels as a file stores them and as its EXIF orientation shows them."""

import re
from dataclasses import replace

import numpy as np

from tiepoint.algorithms.arrays import Floats, Pixels
from tiepoint.algorithms.matrices import apply
from tiepoint.formats.rasters.metadata import described
from tiepoint.formats.rasters.raster import Raster

# Stored to upright: transpose if 5 or more, then reverse x or y.
_TRANSPOSED, _REVERSED_X, _REVERSED_Y = (5, 6, 7, 8), (2, 3, 6, 7), (3, 4, 7, 8)


def upright(stored: Raster) -> Raster:
    """From pixels as they are stored, with the orientation that the file gives them."""
    orientation, grid = stored.orientation, stored.grid
    if orientation not in range(2, 9):
        return replace(stored, orientation=1)
    if orientation in _TRANSPOSED:
        grid = replace(
            grid, size=grid.size[::-1], pixel_size=grid.pixel_size and grid.pixel_size[::-1]
        )
    usable = None if stored.usable is None else _turned(stored.usable[None], orientation)[0]
    image = replace(stored, pixels=_turned(stored.pixels, orientation), usable=usable, grid=grid)
    if xmp := stored.metadata.get("xmp"):  # some viewers would turn an output again
        image = described(image, xmp=re.sub(rb"(tiff:Orientation(=.|>))\d", rb"\g<1>1", xmp))
    back, points = to_stored(image), grid.control_points
    if points is not None:
        points = np.hstack([apply(np.linalg.inv(back), points[:, :2]), points[:, 2:]])
    return image.placed(
        world=None if grid.world is None else grid.world @ back, control_points=points
    )


def to_stored(image: Raster) -> Floats:
    """3×3, from our (x, y) to the column and row in the file."""
    matrix = np.eye(3)
    for axis, reversing in enumerate((_REVERSED_X, _REVERSED_Y)):
        if image.orientation in reversing:
            matrix[axis, axis], matrix[axis, 2] = -1, image.size[axis] - 1
    return matrix[[1, 0, 2]] if image.orientation in _TRANSPOSED else matrix


def stored_size(image: Raster) -> tuple[int, int]:
    return image.size[::-1] if image.orientation in _TRANSPOSED else image.size


def _turned(pages: Pixels, orientation: int) -> Pixels:
    if orientation in _TRANSPOSED:
        pages = pages.swapaxes(1, 2)
    step_x, step_y = (-1 if orientation in each else 1 for each in (_REVERSED_X, _REVERSED_Y))
    return np.ascontiguousarray(pages[:, ::step_y, ::step_x])
