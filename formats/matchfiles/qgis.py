"""The QGIS Georeferencer's ground control points. A is the source raster and B the map."""

import re
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.progress import Progress, silent
from tiepoint.formats.atomic import Files
from tiepoint.formats.images.sidecars import as_placed_now
from tiepoint.formats.matchfiles.common import as_mapped, converted, switches
from tiepoint.formats.matchfiles.landmarks import landmarks_for
from tiepoint.formats.raster import Raster
from tiepoint.formats.records import ControlPoints, Match, Source
from tiepoint.formats.tables.cells import csv_text
from tiepoint.formats.tables.table import Table

_HEADER = ("mapX", "mapY", "sourceX", "sourceY", "enable", "dX", "dY", "residual")
_CRS = re.compile(r'[\s"]*#\s*CRS:([^\r\n]*)', re.IGNORECASE)
_DECISIVE = 5  # times nearer; where A and B have different map projections, neither reading is near


def files(match: Match, path: Path, progress: Progress = silent) -> Files:
    pairs = landmarks_for(match, path, _source_space(match.a), as_mapped(match.b), progress)
    positions = np.hstack([pairs.b, pairs.a]).tolist()
    # QGIS works the residuals out again for the kind of transform that its user picks.
    rows = [[*row, int(on), 0, 0, 0] for row, on in zip(positions, pairs.enabled, strict=True)]
    crs = match.b.crs if isinstance(match.b, Raster) else ""
    comment = f"#CRS: {crs}\r\n" if crs else ""
    return {path: comment + csv_text([_HEADER, *rows])}


def position_columns(table: Table) -> list[int] | None:
    return table.find_all(("sourceX", "pixelX"), ("sourceY", "pixelY"), ("mapX",), ("mapY",))


def readings(
    table: Table, columns: list[int], a: Source | None, b: Source | None
) -> list[ControlPoints]:
    """Likeliest first. The file does not say if it is older than either image's georeference."""
    values, enabled = table.numbers(columns), switches(table, table.find("enable"))
    pairs = ControlPoints(values[:, :2], values[:, 2:], enabled, ("",) * len(values))
    projected = replace(pairs, b=_in_system_of(b, pairs.b, table))
    sources = [_source_space(a), as_mapped(_unplaced(a))]
    placing = sources[0] @ np.linalg.inv(sources[1])
    if _explains(placing, pairs) or _explains(placing, projected):
        sources.reverse()
    return [
        converted(listed, np.linalg.inv(source), np.linalg.inv(as_mapped(reference)))
        for source, (listed, reference) in product(sources, ((projected, b), (pairs, _unplaced(b))))
    ]


def _in_system_of(b: Source | None, points: Floats, table: Table) -> Floats:
    """QGIS writes map coordinates in its project's system, which need not be B's."""
    stated = next(filter(None, map(_CRS.match, table.preamble)), None)
    system = stated[1].strip(',;|\t" ').replace('""', '"') if stated else ""
    if not system or not isinstance(b, Raster) or not b.crs or system == b.crs or b.world is None:
        return points
    import rasterio
    from rasterio.warp import transform

    placed, moved = np.isfinite(points).all(1), points.copy()
    try:
        with rasterio.Env():  # or GDAL prints its errors too
            moved[placed] = np.transpose(transform(system, b.crs, *points[placed].T.tolist()))
    except Exception as error:  # GDAL's own errors have no public class
        raise InputError(
            f"{table.path}: its #CRS line does not take its points to the system of {b.path}: "
            f"{error}"
        ) from error
    return moved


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
