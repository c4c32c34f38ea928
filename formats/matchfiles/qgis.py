"""The QGIS Georeferencer's ground control points. A is the source raster and B the map."""

from itertools import product
from pathlib import Path

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.matrices import apply
from tiepoint.formats.atomic import Files
from tiepoint.formats.images.crs import is_geokeys
from tiepoint.formats.images.sidecars import as_placed_now
from tiepoint.formats.matchfiles.common import as_mapped, converted, required_pairs, switches
from tiepoint.formats.records import ControlPoints, Match, Source
from tiepoint.formats.tables.cells import csv_text
from tiepoint.formats.tables.table import Table
from tiepoint.vision.raster import Raster

_HEADER = ("mapX", "mapY", "sourceX", "sourceY", "enable", "dX", "dY", "residual")
_DECISIVE = 5  # times nearer; where A and B have different map projections, neither reading is near


def files(match: Match, path: Path) -> Files:
    pairs = converted(required_pairs(match, path), _source_space(match.a), as_mapped(match.b))
    positions = np.hstack([pairs.b, pairs.a]).tolist()
    # QGIS works the residuals out again for the kind of transform that its user picks.
    rows = [[*row, int(on), 0, 0, 0] for row, on in zip(positions, pairs.enabled, strict=True)]
    crs = match.b.crs if isinstance(match.b, Raster) else ""
    comment = f"#CRS: {crs}\r\n" if crs and not is_geokeys(crs) else ""
    return {path: comment + csv_text([_HEADER, *rows])}


def position_columns(table: Table) -> list[int] | None:
    return table.find_all(("sourceX", "pixelX"), ("sourceY", "pixelY"), ("mapX",), ("mapY",))


def readings(
    table: Table, columns: list[int], a: Source | None, b: Source | None
) -> list[ControlPoints]:
    """Likeliest first. The file does not say if it is older than either image's georeference."""
    values, enabled = table.numbers(columns), switches(table, table.find("enable"))
    pairs = ControlPoints(values[:, :2], values[:, 2:], enabled, ("",) * len(values))
    sources = [_source_space(a), as_mapped(_unplaced(a))]
    if _explains(sources[0] @ np.linalg.inv(sources[1]), pairs):
        sources.reverse()
    return [
        converted(pairs, np.linalg.inv(source), np.linalg.inv(as_mapped(reference)))
        for source, reference in product(sources, (b, _unplaced(b)))
    ]


def _explains(placing: Floats, pairs: ControlPoints) -> bool:
    """Whether A's georeference takes the source points to the map: then they are still pixels."""
    misses = np.abs([apply(placing, pairs.a) - pairs.b, pairs.a - pairs.b])[:, pairs.enabled]
    placed, as_they_are = np.nansum(misses, axis=(1, 2))
    return bool(_DECISIVE * placed < as_they_are)


def _unplaced(source: Source | None) -> Source | None:
    return source.placed(world=None) if isinstance(source, Raster) else source


def _source_space(a: Source | None) -> Floats:
    """QGIS gives source points in A's own map coordinates, if it has any."""
    return as_mapped(as_placed_now(a) if isinstance(a, Raster) else a)
