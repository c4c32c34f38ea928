"""What was drawn on an ND2: ROIs become an ImageJ overlay, and binary layers further pages."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import nd2
import numpy as np
from nd2.structures import ROI, InterpType, RoiShapeType, ScopeType
from roifile import ROI_TYPE, ImagejRoi

from tiepoint.formats.images.native.common import as_layer
from tiepoint.formats.images.native.outlines import box_about, outline, with_overlay
from tiepoint.formats.opening import reading
from tiepoint.formats.rasters.limits import check_size
from tiepoint.formats.rasters.metadata import described, with_unread
from tiepoint.formats.rasters.raster import Raster

_ROUND = (RoiShapeType.Circle, RoiShapeType.Ellipse)
_BOXES = (RoiShapeType.Rectangle, RoiShapeType.Square, *_ROUND)
_TYPES = dict.fromkeys((*_BOXES, RoiShapeType.Polygon), ROI_TYPE.POLYGON) | {
    RoiShapeType.Point: ROI_TYPE.POINT,
    RoiShapeType.Line: ROI_TYPE.POLYLINE,
    RoiShapeType.PolyLine: ROI_TYPE.POLYLINE,
}


def with_marks(image: Raster, file: Any, order: list[int]) -> Raster:
    """`order` has each page's number among the file's frames."""
    if file.is_legacy:
        return image
    try:
        rois = [roi for roi in file.rois.values() if roi.animParams]
    except ValueError:  # the library's own limit, which is no reason not to match the image
        return with_unread(image, "ROIs, which are of an unknown kind")
    if "BinaryMetadata_v1" in file.custom_data:
        bare = replace(image, pixels=np.broadcast_to(False, image.pixels.shape), overviews=())
        image = described(image, further=partial(_layers, Path(file.path).absolute(), bare, order))
    names = (f"{roi.info.shapeType.name.lower()} ROI {roi.id}" for roi in rois)
    return with_overlay(image, zip(names, (_outline(roi, image) for roi in rois), strict=True))


def _outline(roi: ROI, image: Raster) -> ImagejRoi | None:
    """Lengths are in halves of the image, from its middle. None where the file leaves doubt."""
    (place, *later), kind, half = roi.animParams, roi.info.shapeType, np.divide(image.size, 2)
    is_of_one_scene = roi.info.scope == ScopeType.MPoint and "P" in image.axes
    is_turned = place.rotationZ and kind not in (RoiShapeType.Circle, RoiShapeType.Point)
    if later or is_of_one_scene or is_turned or kind not in _TYPES:
        return None
    if kind in _BOXES:
        points = box_about(np.zeros(2), half * place.boxShape[:2], kind in _ROUND)
    elif kind == RoiShapeType.Point:
        points = np.zeros((1, 2))
    elif not (points := half * np.reshape(place.extrudedShape.basePoints, (-1, 2))).any():
        return None
    name = roi.info.label or f"ROI {roi.id}"
    if roi.info.interpType > InterpType.StandardROI:
        name += f" ({roi.info.interpType.name.removesuffix('ROI').lower()})"
    drawn = outline(points + half * np.add(place.center[:2], 1), _TYPES[kind], name)
    drawn.stroke_color = b"\xff" + (roi.info.color & 0xFFFFFF).to_bytes(3, "little")
    return drawn


def _layers(path: Path, image: Raster, order: list[int]) -> list[Raster]:
    check_size(f"A binary layer of {path}", *image.size, 2 * image.pages)
    with reading(path, "ND2"), nd2.ND2File(path) as file:
        return [
            as_layer(masks.reshape(-1, *image.size[::-1])[order], image, layer.name)
            for layer in file.binary_data or ()
            if (masks := layer.asarray()) is not None
        ]
