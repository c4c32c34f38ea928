"""The TIFF tags that place an image on a map."""

from typing import Any

import numpy as np
from tifffile import TiffPage

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.transform import affine
from tiepoint.vision.image import Image

_TRANSFORMATION_TAG, _KEYS_TAG = 34264, 34735
_MODEL_TYPE, _RASTER_TYPE, _GEOGRAPHIC_CRS, _PROJECTED_CRS = 1024, 1025, 2048, 3072
_PROJECTED, _GEOGRAPHIC = 1, 2
_PIXEL_IS_AREA, _PIXEL_IS_POINT = 1, 2
_USER_DEFINED = 32767
_TO_CORNER = affine(np.eye(2), np.array([0.5, 0.5]))


def read_geotiff(page: TiffPage) -> tuple[Floats | None, str]:
    """The matrix from pixel centres to map coordinates, and the EPSG name of their system."""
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
    entries = np.reshape(page.tags.valueof(_KEYS_TAG, ()), (-1, 4))[1:].tolist()
    keys = {key: value for key, held_elsewhere, _, value in entries if not held_elsewhere}
    if keys.get(_RASTER_TYPE) != _PIXEL_IS_POINT:
        world = world @ _TO_CORNER
    is_geographic = keys.get(_MODEL_TYPE) == _GEOGRAPHIC
    code = keys.get(_GEOGRAPHIC_CRS if is_geographic else _PROJECTED_CRS, _USER_DEFINED)
    return world, f"EPSG:{code}" if code != _USER_DEFINED else ""


def geotiff_tags(image: Image) -> list[tuple[Any, ...]]:
    if image.world is None:
        return []
    full = np.zeros((4, 4))
    full[np.ix_([0, 1, 3], [0, 1, 3])] = image.world @ np.linalg.inv(_TO_CORNER)
    keys = {_RASTER_TYPE: _PIXEL_IS_AREA}
    if image.crs.startswith("EPSG:"):
        # GDAL looks the code up, so a geographic system may stand under this key as well.
        keys |= {_MODEL_TYPE: _PROJECTED, _PROJECTED_CRS: int(image.crs.removeprefix("EPSG:"))}
    directory = [1, 1, 0, len(keys)]
    for key in sorted(keys):
        directory += [key, 0, 1, keys[key]]
    return [
        (_TRANSFORMATION_TAG, "d", 16, full.ravel().tolist(), True),
        (_KEYS_TAG, "H", len(directory), directory, True),
    ]
