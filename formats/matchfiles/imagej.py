"""For each image a point selection or, under a .csv name, a Results table. Paired by order."""

from pathlib import Path

from roifile import ROI_TYPE, ImagejRoi

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.errors import InputError
from tiepoint.formats.annotations.rois import LEAST, MOST
from tiepoint.formats.atomic import Files
from tiepoint.formats.matchfiles.parts.common import one_for_each, stored_pairs
from tiepoint.formats.records import Match
from tiepoint.formats.tables.cells import csv_text


def files(match: Match, path: Path) -> Files:
    return {
        each: _results(points) if path.suffix.lower() == ".csv" else _selection(points, each)
        for each, points in zip(one_for_each(path), stored_pairs(match, path), strict=True)
    }


def _results(points: Floats) -> str:
    """An area of 0 is how ImageJ's own tables tell points from centroids."""
    rows = ([i, *xy, 0] for i, xy in enumerate(points.tolist(), 1))
    return csv_text([[" ", "X", "Y", "Area"], *rows])


def _selection(points: Floats, path: Path) -> bytes:
    if points.min() < LEAST or points.max() > MOST - 2:
        raise InputError(
            f"{path} can hold coordinates from {LEAST} to {MOST} only. "
            "Name the file .csv to write Results tables instead."
        )
    roi = ImagejRoi.frompoints(points, name=path.stem)
    roi.roitype = ROI_TYPE.POINT
    return roi.tobytes()
