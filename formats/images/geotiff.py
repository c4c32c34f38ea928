"""The TIFF tags that place an image on a map."""

from typing import Any

import numpy as np
from tifffile import TiffPage

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.matrices import affine, translation
from tiepoint.formats.images.crs import (
    KEYS_TAG,
    NUMBERS_TAG,
    RASTER_TYPE,
    TEXT_TAG,
    GeoKeys,
    crs_from,
    keys_for,
)
from tiepoint.vision.raster import Raster

_TRANSFORMATION_TAG = 34264
_PIXEL_IS_AREA, _PIXEL_IS_POINT = 1, 2
_TO_CORNER = translation(np.array([0.5, 0.5]))


def read_geotiff(page: TiffPage) -> tuple[Floats | None, str]:
    """The matrix from pixel centres to map coordinates, and their system."""
    full, scale, ties = (
        page.tags.valueof(f"Model{name}Tag")
        for name in ("Transformation", "PixelScale", "Tiepoint")
    )
    if full is not None:
        world = np.reshape(full, (4, 4))[np.ix_([0, 1, 3], [0, 1, 3])]
    elif scale is not None and ties is not None:
        linear = np.diag([scale[0], -scale[1]])
        world = affine(linear, np.array(ties[3:5]) - linear @ ties[:2])
    else:
        return None, ""
    keys = GeoKeys(
        np.reshape(page.tags.valueof(KEYS_TAG, ()), (-1, 4))[1:].tolist(),
        np.ravel(page.tags.valueof(NUMBERS_TAG, ())).tolist(),
        page.tags.valueof(TEXT_TAG, ""),
    )
    return world if keys.get(RASTER_TYPE) == _PIXEL_IS_POINT else world @ _TO_CORNER, crs_from(keys)


def geotiff_tags(image: Raster) -> list[tuple[Any, ...]]:
    if image.world is None:
        return []
    full = np.zeros((4, 4))
    full[np.ix_([0, 1, 3], [0, 1, 3])] = image.world @ np.linalg.inv(_TO_CORNER)
    keys = keys_for(image.crs)
    tags: list[tuple[int, str, Any]] = [
        (_TRANSFORMATION_TAG, "d", full.ravel().tolist()),
        (KEYS_TAG, "H", keys.directory(_PIXEL_IS_AREA)),
        (NUMBERS_TAG, "d", keys.numbers),
        (TEXT_TAG, "s", keys.text.encode("ascii", "replace")),
    ]
    return [(code, kind, len(value), value, True) for code, kind, value in tags if value]
