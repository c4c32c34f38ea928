"""ITK's text transform. It takes B to A, between the physical spaces that ITK gives the images."""

import os
import struct
from itertools import islice
from pathlib import Path

import numpy as np
from tifffile import FILETYPE, TiffFile

from tiepoint.algorithms.arrays import Floats
from tiepoint.formats.atomic import Files
from tiepoint.formats.images.common import read_header
from tiepoint.formats.images.kinds import image_kind
from tiepoint.formats.matchfiles.common import affine_matrix, as_stored, between, spaced
from tiepoint.formats.opening import reading
from tiepoint.formats.records import Match, Source
from tiepoint.vision.raster import Raster

_TIFF_UNITS, _JFIF_UNITS = {2: 25.4, 3: 10.0}, {1: 25.4, 2: 10.0}  # in millimetres
_NO_SLICE = FILETYPE.REDUCEDIMAGE | FILETYPE.MASK
_BOTTOM_UP = 4  # the one orientation that ITK undoes, and only in TIFF files


def files(match: Match, path: Path) -> Files:
    matrix = affine_matrix(match, path)
    space_a, space_b = _physical(match.a), _physical(match.b)
    back = between(np.linalg.inv(matrix), space_b, space_a)
    size = _dimensions(match.a)
    linear, shift = np.eye(3), np.append(back[:2, 2], 0)
    linear[:2, :2] = back[:2, :2]
    lines = [
        "#Insight Transform File V1.0",
        "#Transform 0",
        f"Transform: AffineTransform_double_{size}_{size}",
        f"Parameters: {spaced([*linear[:size, :size].ravel(), *shift[:size]])}",
        f"FixedParameters:{' 0' * size}",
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


def _dimensions(source: Source) -> int:
    """To ITK, any TIFF with several full pages is a volume. Its slices keep their places."""
    if not isinstance(source, Raster) or not source.path or image_kind(source.path) != "TIFF":
        return 2
    with reading(source.path, "TIFF"), TiffFile(source.path) as tiff:
        full = (page for page in tiff.pages if not page.aspage().subfiletype & _NO_SLICE)
        return 3 if len(list(islice(full, 2))) > 1 else 2


def _spacing(path: Path, kind: str | None) -> list[float]:
    """ITK reads plain resolutions, in mm, and no ImageJ or OME calibration."""
    if kind == "PNG":
        return _png_scale(path)
    per_unit, millimetres = (0.0, 0.0), None
    if kind == "TIFF":
        with reading(path, kind), TiffFile(path) as tiff:
            page = tiff.pages.first
            if "XResolution" in page.tags:  # with no unit, ITK does not assume TIFF's inch
                per_unit, millimetres = (
                    page.resolution,
                    _TIFF_UNITS.get(page.tags.valueof("ResolutionUnit")),
                )
    elif kind == "JPEG":
        info = read_header(path, kind).info
        per_unit, millimetres = (
            info.get("jfif_density", per_unit),
            _JFIF_UNITS.get(info.get("jfif_unit", 0)),
        )
    return [millimetres / count for count in per_unit] if millimetres and all(per_unit) else [1, 1]


def _png_scale(path: Path) -> list[float]:
    """From the sCAL chunk, whatever its unit. ITK ignores pHYs."""
    with reading(path, "PNG"), path.open("rb") as file:
        file.seek(8)
        while (chunk := struct.unpack(">I4s", file.read(8)))[1] != b"IDAT":
            if chunk[1] == b"sCAL":
                return [float(side) for side in file.read(chunk[0])[1:].split(b"\0")]
            file.seek(chunk[0] + 4, os.SEEK_CUR)
    return [1, 1]
