"""Importing pairs that Tiepoint or another program saved."""

from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np

from tiepoint.algorithms.errors import InputError
from tiepoint.formats.images.kinds import image_kind
from tiepoint.formats.matchfiles import bigwarp, csv, hugin, json, npz, qgis
from tiepoint.formats.matchfiles.parts.common import require_flat
from tiepoint.formats.rasters.raster import Raster
from tiepoint.formats.records import ControlPoints, Source, bounds_of, has_depth
from tiepoint.formats.tables.loading import load_table
from tiepoint.formats.tables.table import Table

PAIR_PATTERNS = (
    "*.csv",
    "*.json",
    "*.npz",
    "*.points",
    "*.pto",
    "*.tfm",
    "*.tsv",
    "*.txt",
    "*.xlsx",
)
_FAR = 0.5  # of the image's longer side; other programs let a landmark lie a little outside
_LEAST_SPAN = 3  # pixels; degrees or millimetres, taken for pixels, huddle in fewer


def read_pairs(path: Path | str, a: Source | None = None, b: Source | None = None) -> ControlPoints:
    """Pairs in our coordinates, without those that are only half placed.

    A and B give the pixel size, map coordinates and orientation that the file's program saw.
    Pairs that lie on the images under no reading of their numbers are refused.
    """
    path = Path(path)
    usual, *others = _readings(path, a, b)
    if not (trouble := misfit(usual, a, b)):
        return usual
    if a and b and not misfit(_readings(path, b, a)[0], b, a):
        raise InputError(f"{path} {trouble}. Its pairs fit the other way round: swap A and B.")
    for pairs in others:
        span = min(np.ptp(points, axis=0).max() for points in (pairs.a, pairs.b))
        if span >= _LEAST_SPAN and not misfit(pairs, a, b):
            return pairs
    raise InputError(
        f"{path} {trouble}. It was made for other images, or for these with another pixel size or "
        "georeference. Open the images as they were then, with any world files, or correct it."
    )


def refuse_pair_file(table: Table) -> None:
    """For a table that was opened as one set of points."""
    if bigwarp.recognises(table) or qgis.position_columns(table):
        raise InputError(
            f"{table.path} holds pairs, not one set of points. Open its two images, then import it."
        )


def _readings(path: Path, a: Source | None, b: Source | None) -> list[ControlPoints]:
    """What the file's numbers may mean, the likeliest first."""
    if kind := image_kind(path):
        raise InputError(f"{path} is an image ({kind}), not a list of pairs. Open it as A or B.")
    if path.suffix.lower() == ".json":
        readings = [json.read(path)]
    elif path.suffix.lower() == ".pto":
        require_flat(path, a, b)
        readings = [hugin.read(path, a, b)]
    elif path.suffix.lower() == ".tfm":
        from tiepoint.formats.matchfiles.parts import itk_reading

        readings = [itk_reading.read(path, a, b)]
    elif npz.holds_pairs(path):
        readings = [npz.read(path)]
    else:
        readings = _from_table(load_table(path), a, b)
    return [whole_pairs(_as_deep_as(pairs, a, b, path), path) for pairs in readings]


def _as_deep_as(
    pairs: ControlPoints, a: Source | None, b: Source | None, path: Path
) -> ControlPoints:
    if a is None or b is None:
        return pairs
    if not (has_depth(a) and has_depth(b)):
        return replace(pairs, a=pairs.a[:, :2], b=pairs.b[:, :2])
    if pairs.a.shape[1] == 2:
        require_flat(path, a, b)
    return pairs


def whole_pairs(pairs: ControlPoints, path: Path) -> ControlPoints:
    whole = np.isfinite(np.hstack([pairs.a, pairs.b])).all(1)
    if not whole.any():
        raise InputError(f"{path} holds no pairs between A and B.")
    names = tuple(compress(pairs.names, whole))
    return ControlPoints(
        pairs.a[whole], pairs.b[whole], pairs.enabled[whole], names, int((~whole).sum())
    )


def misfit(pairs: ControlPoints, a: Source | None, b: Source | None) -> str:
    """How the pairs miss an image, to follow the file's name; empty if they lie on both."""
    counted = pairs.enabled if pairs.enabled.any() else ~pairs.enabled
    for side, points, image in (("A", pairs.a[counted], a), ("B", pairs.b[counted], b)):
        if not isinstance(image, Raster):
            continue
        sides = bounds_of(image)[1] + 0.5
        beyond = np.maximum(-1 - points[:, : len(sides)], points[:, : len(sides)] - sides).max(1)
        if np.median(beyond) > 0 or beyond.max() > _FAR * max(image.size):
            far, size = (", ".join(f"{v:.0f}" for v in x) for x in (points[beyond.argmax()], sides))
            return (
                f"puts {(beyond > 0).sum()} of {len(points)} points outside {image.path or side} "
                f"({size.replace(',', ' ×')} pixels), as far as ({far})"
            )
    return ""


def _from_table(table: Table, a: Source | None, b: Source | None) -> list[ControlPoints]:
    if columns := csv.position_columns(table):
        return [csv.read(table, columns)]
    if columns := qgis.position_columns(table):
        require_flat(table.path, a, b)
        return qgis.readings(table, columns, a, b)
    if bigwarp.recognises(table):
        return bigwarp.readings(table, a, b)
    if len(table.numeric) in (4, 6 if a and has_depth(a) else 4) and not any(table.header):
        return [csv.read(table, list(table.numeric))]
    raise InputError(
        f"{table.path} is not a list of pairs from Tiepoint, BigWarp, QGIS or Hugin. "
        "A table of your own needs the columns xa, ya, xb and yb."
    )
