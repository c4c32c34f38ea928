"""The QGIS Georeferencer's ground control points. A is the source raster and B the map."""

from pathlib import Path

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.errors import InputError
from tiepoint.formats.atomic import Files
from tiepoint.formats.images.crs import is_geokeys
from tiepoint.formats.images.sidecars import as_placed_now
from tiepoint.formats.matchfiles.common import as_mapped, converted, required_pairs, switches
from tiepoint.formats.records import ControlPoints, Match, Source
from tiepoint.formats.tables.cells import csv_text
from tiepoint.formats.tables.table import Table
from tiepoint.vision.image import Image

_HEADER = ("mapX", "mapY", "sourceX", "sourceY", "enable", "dX", "dY", "residual")


def files(match: Match, path: Path) -> Files:
    pairs = converted(required_pairs(match, path), _source_space(match.a), as_mapped(match.b))
    positions = np.hstack([pairs.b, pairs.a]).tolist()
    # QGIS works the residuals out again for the kind of transform that its user picks.
    rows = [[*row, int(on), 0, 0, 0] for row, on in zip(positions, pairs.enabled, strict=True)]
    crs = match.b.crs if isinstance(match.b, Image) else ""
    comment = f"#CRS: {crs}\r\n" if crs and not is_geokeys(crs) else ""
    return {path: comment + csv_text([_HEADER, *rows])}


def position_columns(table: Table) -> list[int] | None:
    return table.find_all(("sourceX", "pixelX"), ("sourceY", "pixelY"), ("mapX",), ("mapY",))


def read(table: Table, columns: list[int], a: Source | None, b: Source | None) -> ControlPoints:
    values, enabled = table.numbers(columns), switches(table, table.find("enable"))
    pairs = ControlPoints(values[:, :2], values[:, 2:], enabled, ("",) * len(values))
    pairs = converted(pairs, np.linalg.inv(_source_space(a)), np.linalg.inv(as_mapped(b)))
    if isinstance(b, Image) and b.world is None and len(values):
        inside = ((pairs.b > -1) & (pairs.b < b.size)).all(1)
        if not inside.any():
            raise InputError(
                f"{table.path} holds map coordinates, but {b.path or 'B'} is not georeferenced. "
                "Open a GeoTIFF, or an image with a world file, as B."
            )
    return pairs


def _source_space(a: Source | None) -> Floats:
    """QGIS gives source points in A's own map coordinates, if it has any."""
    return as_mapped(as_placed_now(a) if isinstance(a, Image) else a)
