"""BigWarp's landmarks: name, active, then the moving and the fixed point in physical units."""

from pathlib import Path

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.matrices import affine
from tiepoint.algorithms.progress import Progress, silent
from tiepoint.formats.atomic import Files
from tiepoint.formats.matchfiles.common import as_stored, converted, switches
from tiepoint.formats.matchfiles.landmarks import landmarks_for
from tiepoint.formats.raster import Raster
from tiepoint.formats.records import ControlPoints, Match, Source
from tiepoint.formats.suffixes import TIFF_SUFFIXES
from tiepoint.formats.tables.cells import as_text, csv_text, from_text
from tiepoint.formats.tables.table import Table
from tiepoint.formats.units import as_in_imagej

_COLUMNS_2D, _COLUMNS_3D = 6, 8


def files(match: Match, path: Path, progress: Progress = silent) -> Files:
    pairs = landmarks_for(match, path, _calibrated(match.a), _calibrated(match.b), progress)
    positions = np.hstack([pairs.a, pairs.b]).tolist()
    rows = (
        [as_text(name) or f"Pt-{i}", "true" if pairs.enabled[i] else "false", *positions[i]]
        for i, name in enumerate(pairs.names)
    )
    return {path: csv_text(rows, quote_all=True)}


def recognises(table: Table) -> bool:
    """Raises for landmarks in three dimensions, of which no part can be used."""
    first = next(table.rows(), (0, []))[1]
    while first and not first[-1].strip():
        first = first[:-1]
    if len(first) < _COLUMNS_2D or first[1].strip().casefold() not in ("true", "false"):
        return False
    if len(first) == _COLUMNS_3D and not any(table.header):
        raise InputError(f"{table.path} holds 3-D BigWarp landmarks, and Tiepoint works in 2-D.")
    return len(first) == _COLUMNS_2D and not any(table.header[2:])


def readings(table: Table, a: Source | None, b: Source | None) -> list[ControlPoints]:
    """In physical units, and in pixels, as when the images had no pixel size in BigWarp."""
    values = table.numbers(range(2, _COLUMNS_2D))
    values[np.isinf(values)] = np.nan  # a point that is not placed yet
    names = tuple(from_text(cells[0]) for _, cells in table.rows())
    pairs = ControlPoints(values[:, :2], values[:, 2:], switches(table, 1), names)
    return [
        converted(pairs, np.linalg.inv(space(a)), np.linalg.inv(space(b)))
        for space in (_calibrated, as_stored)
    ]


def _calibrated(source: Source | None) -> Floats:
    """3×3, from our (x, y) to ImageJ's, which takes a pixel size from TIFF files alone."""
    stored = as_stored(source)
    if not isinstance(source, Raster):
        return stored
    if source.path and source.path.suffix.lower() not in TIFF_SUFFIXES:
        return stored
    pixel = as_in_imagej(source.pixel_size or (1, 1), source.unit)[0]
    # BigWarp adds the origin as it stands, although ImageJ counts it in pixels.
    scaling = affine(np.diag(np.abs(stored[:2, :2]) @ pixel), np.array(source.grid.origin))
    return np.asarray(scaling @ stored)
