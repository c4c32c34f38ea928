"""BigWarp's landmarks: name, active, then the moving and the fixed point in physical units."""

from pathlib import Path

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.matrices import affine, with_z
from tiepoint.algorithms.progress import Progress, silent
from tiepoint.formats.atomic import Files
from tiepoint.formats.matchfiles.parts.common import as_stored, converted, require_flat, switches
from tiepoint.formats.matchfiles.parts.landmarks import landmarks_for
from tiepoint.formats.rasters.raster import Raster
from tiepoint.formats.rasters.volume import Volume
from tiepoint.formats.records import ControlPoints, Match, Source, has_depth
from tiepoint.formats.suffixes import TIFF_SUFFIXES
from tiepoint.formats.tables.cells import as_text, csv_text, from_text
from tiepoint.formats.tables.table import Table
from tiepoint.formats.units import as_in_imagej

_DIMENSIONS = {6: 2, 8: 3}  # by the number of columns


def files(match: Match, path: Path, progress: Progress = silent) -> Files:
    pairs = landmarks_for(match, path, _calibrated(match.a), _calibrated(match.b), progress)
    positions = np.hstack([pairs.a, pairs.b]).tolist()
    rows = (
        [as_text(name) or f"Pt-{i}", "true" if pairs.enabled[i] else "false", *positions[i]]
        for i, name in enumerate(pairs.names)
    )
    return {path: csv_text(rows, quote_all=True)}


def recognises(table: Table) -> bool:
    return bool(_dimensions(table))


def _dimensions(table: Table) -> int | None:
    first = next(table.rows(), (0, []))[1]
    while first and not first[-1].strip():
        first = first[:-1]
    if len(first) not in _DIMENSIONS or first[1].strip().casefold() not in ("true", "false"):
        return None
    return None if any(table.header[2:]) else _DIMENSIONS[len(first)]


def readings(table: Table, a: Source | None, b: Source | None) -> list[ControlPoints]:
    """In physical units, and in pixels, as when the images had no pixel size in BigWarp."""
    dimensions = _dimensions(table) or 2
    values = table.numbers(range(2, 2 + 2 * dimensions))
    values[np.isinf(values)] = np.nan  # a point that is not placed yet
    names = tuple(from_text(cells[0]) for _, cells in table.rows())
    moving, fixed = np.hsplit(values, 2)
    pairs = ControlPoints(moving, fixed, switches(table, 1), names)
    if dimensions == 3 and any(each and not has_depth(each) for each in (a, b)):
        raise InputError(
            f"{table.path} holds 3-D BigWarp landmarks. Match in 3-D (--3d) to use them."
        )

    def back(matrix: Floats) -> Floats:
        return np.linalg.inv(with_z(matrix) if len(matrix) <= dimensions else matrix)

    if dimensions == 2:
        require_flat(table.path, a, b)
    return [converted(pairs, back(space(a)), back(space(b))) for space in (_calibrated, as_stored)]


def _calibrated(source: Source | None) -> Floats:
    """From our coordinates to ImageJ's, which takes a pixel size from TIFF files alone."""
    if isinstance(source, Volume):
        flat = _calibrated(source.picture)
        if not source.voxel or (source.path and source.path.suffix.lower() not in TIFF_SUFFIXES):
            return with_z(flat)
        return with_z(flat, float(np.linalg.norm(flat[:2, 0])) * source.voxel[2] / source.voxel[0])
    stored = as_stored(source)
    if not isinstance(source, Raster):
        return stored
    if source.path and source.path.suffix.lower() not in TIFF_SUFFIXES:
        return stored
    pixel = as_in_imagej(source.pixel_size or (1, 1), source.unit)[0]
    # BigWarp adds the origin as it stands, although ImageJ counts it in pixels.
    scaling = affine(np.diag(np.abs(stored[:2, :2]) @ pixel), np.array(source.grid.origin))
    return np.asarray(scaling @ stored)
