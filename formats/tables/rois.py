"""ImageJ selections, alone or in the ROI Manager's zip: each point, or each outline's centre."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from roifile import ROI_TYPE, ImagejRoi

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.errors import InputError
from tiepoint.formats.opening import reading
from tiepoint.formats.tables.arrays import column_table
from tiepoint.formats.tables.table import Table

_OUTLINES = (ROI_TYPE.POLYGON, ROI_TYPE.FREEHAND, ROI_TYPE.TRACED)


def read_rois(path: Path) -> Table:
    with reading(path, "ImageJ ROI"):
        if path.suffix.lower() != ".zip":
            roi = ImagejRoi.frombytes(path.read_bytes())
            if roi.roitype != ROI_TYPE.POINT:
                raise InputError(f"{path} is a {roi.roitype.name.lower()} selection, not points.")
            return column_table(list(_points(roi, path).T), path, ("x", "y"))
        found = ImagejRoi.fromfile(path)
        rois = found if isinstance(found, list) else [found]
        points = [_points(roi, path) for roi in rois]
        names = np.repeat([roi.name for roi in rois], list(map(len, points)))
        table = column_table([names, *np.vstack(points).T], path, ("name", "x", "y"))
    if all(roi.roitype == ROI_TYPE.POINT for roi in rois):
        return table
    return replace(table, omitted=f"the outlines in {path}")


def _points(roi: ImagejRoi, path: Path) -> Floats:
    """ImageJ counts points from a pixel's centre, and outlines from its corner."""
    if roi.roitype == ROI_TYPE.POINT:
        return np.asarray(roi.coordinates(), float)
    if roi.roitype in _OUTLINES:
        return _centroid(np.asarray(roi.coordinates(), float))[None] - 0.5
    if roi.roitype in (ROI_TYPE.RECT, ROI_TYPE.OVAL) and not roi.composite:
        corners: tuple[float, ...] = roi.left, roi.top, roi.right, roi.bottom
        if roi.subpixelrect:
            corners = roi.xd, roi.yd, roi.xd + roi.widthd, roi.yd + roi.heightd
        return np.asarray(np.reshape(corners, (1, 2, 2)).mean(1) - 0.5)
    raise InputError(f"{path}: “{roi.name}” is neither points nor one closed outline. Remove it.")


def _centroid(corners: Floats) -> Floats:
    following = np.roll(corners, -1, axis=0)
    areas = corners[:, 0] * following[:, 1] - corners[:, 1] * following[:, 0]
    if not areas.sum():
        return np.asarray(corners.mean(0))
    return np.asarray(areas @ (corners + following) / (3 * areas.sum()))
