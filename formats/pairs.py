"""Importing pairs that Tiepoint or another program saved."""

from itertools import compress
from pathlib import Path

import numpy as np

from tiepoint.algorithms.errors import InputError
from tiepoint.formats.matchfiles import bigwarp, csv, hugin, json, qgis
from tiepoint.formats.records import ControlPoints, Source
from tiepoint.formats.tables.loading import load_table
from tiepoint.formats.tables.table import Table

PAIR_PATTERNS = ("*.csv", "*.json", "*.points", "*.pto", "*.tsv", "*.txt", "*.xlsx")


def read_pairs(path: Path | str, a: Source | None = None, b: Source | None = None) -> ControlPoints:
    """Pairs in our coordinates, without those that are only half placed.

    A and B give the pixel size, map coordinates and orientation that the file's program saw.
    """
    path = Path(path)
    if path.suffix.lower() == ".json":
        pairs = json.read(path)
    elif path.suffix.lower() == ".pto":
        pairs = hugin.read(path, a, b)
    else:
        pairs = _from_table(load_table(path), a, b)
    whole = np.isfinite(np.hstack([pairs.a, pairs.b])).all(1)
    if not whole.any():
        raise InputError(f"{path} holds no pairs between A and B.")
    names = tuple(compress(pairs.names, whole))
    return ControlPoints(pairs.a[whole], pairs.b[whole], pairs.enabled[whole], names)


def refuse_pair_file(table: Table) -> None:
    """For a table that was opened as one set of points."""
    if bigwarp.recognises(table) or qgis.position_columns(table):
        raise InputError(
            f"{table.path} holds pairs, not one set of points. Open its two images, then import it."
        )


def _from_table(table: Table, a: Source | None, b: Source | None) -> ControlPoints:
    if columns := csv.position_columns(table):
        return csv.read(table, columns)
    if columns := qgis.position_columns(table):
        return qgis.read(table, columns, a, b)
    if bigwarp.recognises(table):
        return bigwarp.read(table, a, b)
    if len(table.numeric) == 4 and not any(table.header):
        return csv.read(table, list(table.numeric))
    raise InputError(
        f"{table.path} is not a list of pairs from Tiepoint, BigWarp, QGIS or Hugin. "
        "A table of your own needs the columns xa, ya, xb and yb."
    )
