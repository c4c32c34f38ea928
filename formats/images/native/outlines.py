"""Shapes that were drawn in an instrument's program, as an ImageJ overlay, which follows a map."""

from collections.abc import Iterable

from roifile import ROI_TYPE, ImagejRoi

from tiepoint.algorithms.arrays import Floats
from tiepoint.formats.annotations.paths import TOLERANCE
from tiepoint.formats.annotations.roi_outlines import rounded_box
from tiepoint.formats.annotations.rois import encoded_roi
from tiepoint.formats.rasters.metadata import described, with_unread
from tiepoint.formats.rasters.raster import Raster


def box_about(centre: Floats, size: Floats, is_round: bool) -> Floats:
    return rounded_box(centre - size / 2, size, size * is_round, TOLERANCE)


def outline(points: Floats, kind: ROI_TYPE, name: str) -> ImagejRoi:
    """`points` count from the first pixel's corner, which in ImageJ only areas do."""
    roi = ImagejRoi.frompoints(points - 0.5 * (kind != ROI_TYPE.POLYGON), name=name)
    roi.roitype = kind
    return roi


def with_overlay(image: Raster, shapes: Iterable[tuple[str, ImagejRoi | None]]) -> Raster:
    """Each shape has a name for messages, and no outline if the file leaves that in doubt."""
    overlay = []
    for name, roi in shapes:
        if roi is None:
            image = with_unread(image, name)
        else:
            overlay.append(encoded_roi(roi))
    return described(image, imagej_rois={"Overlays": overlay} if overlay else {})
