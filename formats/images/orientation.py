"""Between pixels as a file stores them and as its EXIF orientation shows them."""

from dataclasses import replace

import numpy as np

from tiepoint.algorithms.arrays import Floats, Pixels
from tiepoint.vision.raster import Raster

# Stored to upright: transpose if 5 or more, then reverse x or y.
_TRANSPOSED, _REVERSED_X, _REVERSED_Y = (5, 6, 7, 8), (2, 3, 6, 7), (3, 4, 7, 8)


def upright(stored: Raster, orientation: int) -> Raster:
    if orientation not in range(2, 9):
        return stored
    usable, pixel_size = stored.usable, stored.pixel_size
    if pixel_size and orientation in _TRANSPOSED:
        pixel_size = pixel_size[::-1]
    image = replace(
        stored,
        pixels=_turned(stored.pixels, orientation),
        usable=None if usable is None else _turned(usable[None], orientation)[0],
        grid=replace(
            stored.grid,
            size=stored.size[::-1] if orientation in _TRANSPOSED else stored.size,
            pixel_size=pixel_size,
        ),
        orientation=int(orientation),
    )
    return image if image.world is None else image.placed(world=image.world @ to_stored(image))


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
