"""The QGIS Georeferencer's ground control points. A is the source raster and B the map."""

from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.progress import Progress, silent
from tiepoint.formats.atomic import Files
from tiepoint.formats.images.sidecars import as_placed_now
from tiepoint.formats.matchfiles.parts.common import as_mapped, switches
from tiepoint.formats.matchfiles.parts.landmarks import landmarks_for
from tiepoint.formats.places.location import system_of
from tiepoint.formats.places.place import place_of, system_named, where_known
from tiepoint.formats.rasters.raster import Raster
from tiepoint.formats.records import ControlPoints, Match, Source, grid_of
from tiepoint.formats.tables.cells import csv_text
from tiepoint.formats.tables.table import Table

_HEADER = ("mapX", "mapY", "sourceX", "sourceY", "enable", "dX", "dY", "residual")
_DECISIVE = 5  # times nearer; where A and B have different map projections, neither reading is near


def files(match: Match, path: Path, progress: Progress = silent) -> Files:
    place, system = place_of(grid_of(match.b)), system_of(match.b)
    if system and system.is_sky:
        place = system = None
    for_b = as_mapped(match.b)
    pairs = landmarks_for(match, path, _source_space(match.a), for_b, progress)
    if place:  # which no matrix holds, if it is by control points
        pairs = replace(pairs, b=place.coordinates(apply(np.linalg.inv(for_b), pairs.b), system))
    positions = np.hstack([pairs.b, pairs.a]).tolist()
    # QGIS works the residuals out again for the kind of transform that its user picks.
    rows = [[*row, int(on), 0, 0, 0] for row, on in zip(positions, pairs.enabled, strict=True)]
    crs = match.b.crs if isinstance(match.b, Raster) else system.text if system else ""
    comment = f"#CRS: {crs}\r\n" if crs else ""
    return {path: comment + csv_text([_HEADER, *rows])}


def position_columns(table: Table) -> list[int] | None:
    return table.find_all(("sourceX", "pixelX"), ("sourceY", "pixelY"), ("mapX",), ("mapY",))


def readings(
    table: Table, columns: list[int], a: Source | None, b: Source | None
) -> list[ControlPoints]:
    """Likeliest first. The file does not say if it is older than either image's georeference."""
    values, enabled = table.numbers(columns), switches(table, table.find("enable"))
    pairs = ControlPoints.of(values[:, :2], values[:, 2:], enabled)
    projected = replace(pairs, b=_in_system_of(b, pairs.b, table))
    sources = [_source_space(a), as_mapped(_unplaced(a))]
    placing = sources[0] @ np.linalg.inv(sources[1])
    if _explains(placing, pairs) or _explains(placing, projected):
        sources.reverse()
    return [
        replace(pairs, a=apply(np.linalg.inv(source), pairs.a), b=in_b)
        for source, in_b in product(sources, (_on(b, projected.b), _on(_unplaced(b), pairs.b)))
    ]


def _on(b: Source | None, coordinates: Floats) -> Floats:
    place = place_of(grid_of(b)) if b else None
    if b is None or place is None or (place.system and place.system.is_sky):
        return apply(np.linalg.inv(as_mapped(b)), coordinates)
    return place.points(coordinates, system_of(b))


def _in_system_of(b: Source | None, points: Floats, table: Table) -> Floats:
    """QGIS writes map coordinates in its project's system, which need not be B's."""
    text, system = table.stated("CRS"), system_of(b) if b else None
    if not text or b is None or system is None or system.is_sky:
        return points
    try:
        moved = where_known(partial(system_named(text).convert, to=system), points)
        cause = "they lie outside it"
    except InputError as error:
        moved, cause = points * np.nan, str(error).removesuffix(".")
    if np.isnan(moved).any(1).sum() > np.isnan(points).any(1).sum():
        raise InputError(
            f"{table.path}: its #CRS line does not take its points to the system of "
            f"{b.path or 'B'}: {cause}."
        )
    return moved


def _explains(placing: Floats, pairs: ControlPoints) -> bool:
    """Whether A's georeference takes the source points to the map: then they are still pixels."""
    misses = np.abs([apply(placing, pairs.a) - pairs.b, pairs.a - pairs.b])[:, pairs.enabled]
    placed, as_they_are = np.nansum(misses, axis=(1, 2))
    return bool(_DECISIVE * placed < as_they_are)


def _unplaced(source: Source | None) -> Source | None:
    return source.placed(world=None, control_points=None) if isinstance(source, Raster) else source


def _source_space(a: Source | None) -> Floats:
    """QGIS gives source points in A's own map coordinates, if it has any."""
    return as_mapped(as_placed_now(a) if isinstance(a, Raster) else a)
