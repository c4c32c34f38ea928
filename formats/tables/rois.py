"""ImageJ selections, alone or in the ROI Manager's zip: each point, or each outline's centre."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from roifile import ROI_TYPE, ImagejRoi

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.errors import InputError
from tiepoint.formats.annotations.roi_outlines import BOXES, POLYGONS, box_of
from tiepoint.formats.annotations.rois import read_selections
from tiepoint.formats.opening import reading
from tiepoint.formats.tables.arrays import column_table
from tiepoint.formats.tables.table import Table


def read_rois(path: Path) -> Table:
    rois = [roi for _, roi in read_selections(path)]
    are_points = all(roi.roitype == ROI_TYPE.POINT for roi in rois)
    with reading(path, "ImageJ ROI"):
        if path.suffix.lower() != ".zip":
            if not are_points:
                kind = rois[0].roitype.name.lower()
                raise InputError(f"{path} is a {kind} selection, not points.")
            return column_table(list(_points(rois[0], path).T), path, ("x", "y"))
        points = [_points(roi, path) for roi in rois]
        names = np.repeat([roi.name for roi in rois], list(map(len, points)))
        table = column_table([names, *np.vstack(points).T], path, ("name", "x", "y"))
    return table if are_points else replace(table, omitted=f"the outlines in {path}")


def _points(roi: ImagejRoi, path: Path) -> Floats:
    """ImageJ counts points from a pixel's centre, and outlines from its corner."""
    if roi.roitype == ROI_TYPE.POINT:
        return np.asarray(roi.coordinates(), float)
    if roi.roitype in POLYGONS:
        return _centroid(np.asarray(roi.coordinates(), float))[None] - 0.5
    if roi.roitype in BOXES and not roi.composite:
        corner, size = box_of(roi)
        return (corner + size / 2)[None] - 0.5
    raise InputError(f"{path}: “{roi.name}” is neither points nor one closed outline. Remove it.")


def _centroid(corners: Floats) -> Floats:
    following = np.roll(corners, -1, axis=0)
    areas = corners[:, 0] * following[:, 1] - corners[:, 1] * following[:, 0]
    if not areas.sum():
        return np.asarray(corners.mean(0))
    return np.asarray(areas @ (corners + following) / (3 * areas.sum()))
