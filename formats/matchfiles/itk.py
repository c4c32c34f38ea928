"""ITK's text transform. It takes B to A, between the physical spaces that ITK gives the images."""

from pathlib import Path

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.formats.atomic import Files
from tiepoint.formats.images.common import read_header
from tiepoint.formats.images.kinds import image_kind
from tiepoint.formats.images.tiff import read_resolution
from tiepoint.formats.matchfiles.common import affine_matrix, as_stored, between, spaced
from tiepoint.formats.records import Match, Source
from tiepoint.vision.raster import Raster

_MILLIMETRES = {"inch": 25.4, "cm": 10.0}
_JFIF_UNITS = {1: "inch", 2: "cm"}
_BOTTOM_UP = 4  # the one orientation that ITK undoes, and only in TIFF files


def files(match: Match, path: Path) -> Files:
    matrix = affine_matrix(match, path)
    space_a, space_b = _physical(match.a), _physical(match.b)
    back = between(np.linalg.inv(matrix), space_b, space_a)
    lines = [
        "#Insight Transform File V1.0",
        "#Transform 0",
        "Transform: AffineTransform_double_2_2",
        f"Parameters: {spaced([*back[:2, :2].ravel(), *back[:2, 2]])}",
        "FixedParameters: 0 0",
    ]
    return {path: "\n".join(lines) + "\n"}


def _physical(source: Source) -> Floats:
    """3×3, from our (x, y) to ITK's."""
    if not isinstance(source, Raster):
        return np.eye(3)
    if source.path is None:
        return np.diag([*(source.pixel_size or (1, 1)), 1.0])
    kind = image_kind(source.path)
    is_upright = kind == "TIFF" and source.orientation == _BOTTOM_UP
    return np.diag([*_spacing(source.path, kind), 1]) @ as_stored(None if is_upright else source)


def _spacing(path: Path, kind: str | None) -> list[float]:
    """ITK reads a TIFF's or JPEG's plain resolution, in mm, and no ImageJ or OME calibration."""
    size, unit = None, ""
    if kind == "TIFF":
        size, unit = read_resolution(path)
    elif kind == "JPEG":
        info = read_header(path, kind).info
        across, down = info.get("jfif_density", (0, 0))
        if across and down:
            size, unit = (1 / across, 1 / down), _JFIF_UNITS.get(info["jfif_unit"], "")
    return [side * _MILLIMETRES[unit] for side in size] if size and unit in _MILLIMETRES else [1, 1]
