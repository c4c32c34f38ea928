"""A napari points layer for each image, paired by row."""

from pathlib import Path

from tiepoint.algorithms.arrays import Floats
from tiepoint.formats.atomic import Files
from tiepoint.formats.matchfiles.parts.common import one_for_each, stored_pairs
from tiepoint.formats.records import Match
from tiepoint.formats.tables.cells import csv_text


def files(match: Match, path: Path) -> Files:
    return dict(zip(one_for_each(path), map(_layer, stored_pairs(match, path)), strict=True))


def _layer(points: Floats) -> str:
    rows = ([i, *point] for i, point in enumerate(points[:, ::-1].tolist()))
    return csv_text([["index", *(f"axis-{i}" for i in range(points.shape[1]))], *rows])
