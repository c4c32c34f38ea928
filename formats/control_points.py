"""Ground control points: pixels of A, each with its coordinates."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from tiepoint.algorithms.errors import InputError
from tiepoint.formats.matchfiles import qgis
from tiepoint.formats.matchfiles.parts.common import switches
from tiepoint.formats.pairs import misfit, read_pairs, whole_pairs
from tiepoint.formats.places.place import System, system_named
from tiepoint.formats.rasters.raster import Raster
from tiepoint.formats.records import ControlPoints, PointTable, Source
from tiepoint.formats.sources import load
from tiepoint.formats.tables import coordinates
from tiepoint.formats.tables.cells import from_text
from tiepoint.formats.tables.table import Table

_FROM_CORNER = (("pixel", "line"),)  # as GDAL counts
_PIXEL_NAMES = (
    *_FROM_CORNER,
    (r"col(umn)?", "row"),
    (r"xa|(image|img|pixel|pix|p)x|x(pixel|pix)", r"ya|(image|img|pixel|pix|p)y|y(pixel|pix)"),
    ("x", "y"),
)


class UnknownSystem(InputError):
    """Control points name no coordinate system, and none was stated."""

    def __init__(self, what: object) -> None:
        super().__init__(f"{what}: no coordinate system is named. State it, such as EPSG:32633.")


def read_control_points(path: Path, a: Source, crs: str | None) -> tuple[ControlPoints, System]:
    """With coordinates as `b`, in the file's own system if it names one, and otherwise in `crs`."""
    if isinstance(content := load(path), Raster):
        return own_control_points(content, crs)
    named = content.stated("CRS") or content.stated("system_b")
    if _is_of_qgis(content) or (len(content.numeric) == 4 and not any(content.header)):
        if not (text := named or crs):
            raise UnknownSystem(path)
        return read_pairs(path, a, PointTable(np.empty((0, 2)))), system_named(text)
    points, system = _from_columns(content, named or crs)
    points = whole_pairs(points, path)
    if trouble := misfit(points, a, None):
        raise InputError(f"{path} {trouble}. Was it made for another image?")
    return points, system


def own_control_points(image: Raster, crs: str | None) -> tuple[ControlPoints, System]:
    if (rows := image.grid.control_points) is None:
        raise InputError(f"{image.path or 'The image'} has no control points of its own.")
    if not (text := image.crs or crs):
        raise UnknownSystem(image.path)
    return ControlPoints.of(rows[:, :2], rows[:, 2:4]), system_named(text)


def _is_of_qgis(table: Table) -> bool:
    """People also name their own columns pixel_x and map_x, but count rows downwards."""
    if not (columns := qgis.position_columns(table)):
        return False
    is_own = table.header[columns[1]] not in ("pixelY", "sourceY")
    return not (is_own and (table.numbers(columns[1:2]) > 0).any())


def _from_columns(table: Table, crs: str | None) -> tuple[ControlPoints, System]:
    # Our own pair table has both sides' coordinates.
    table = replace(table, header=tuple(re.sub(r"(?<=\w)_b$", "", name) for name in table.header))
    pixels = coordinates.columns_named(table, _PIXEL_NAMES)
    places = (
        (crs and coordinates.columns_in(table, system_named(crs)))
        or coordinates.columns_named(table, (*coordinates.MAP_NAMES, ("e", "n")))
        or coordinates.sky_columns(table)
        or coordinates.columns_named(table, (("xb", "yb"), ("x", "y")))
    )
    if not pixels or not places or pixels == places:
        raise InputError(
            f"{table.path} is no list of control points. It needs the columns x and y (or col and "
            "row), and easting and northing, lon and lat, or ra and dec."
        )
    if (system := coordinates.system_in(table, places, crs)) is None:
        raise UnknownSystem(table.path)
    at = table.numbers(pixels) - 0.5 * (pixels == coordinates.columns_named(table, _FROM_CORNER))
    name = table.find("name", "id", "label")
    names = ("",) * len(at) if name is None else tuple(map(from_text, table.cells(name)))
    enabled = switches(table, table.find("enabled", "enable"))
    on_ground = coordinates.coordinates_in(table, places, system)
    return ControlPoints(at, on_ground, enabled, names), system
