"""What was drawn on an ND2: ROIs become an ImageJ overlay, and binary layers further pages."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import nd2
import numpy as np
from nd2.structures import ROI, InterpType, RoiShapeType, ScopeType
from roifile import ROI_TYPE, ImagejRoi

from tiepoint.formats.annotations.paths import TOLERANCE
from tiepoint.formats.annotations.roi_outlines import rounded_box
from tiepoint.formats.annotations.rois import encoded_roi
from tiepoint.formats.images.native.common import as_layer
from tiepoint.formats.opening import reading
from tiepoint.formats.rasters.limits import check_size
from tiepoint.formats.rasters.metadata import described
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
        return described(image, unread="ROIs, which are of an unknown kind")
    outlines = [_outline(roi, image) for roi in rois]
    lost = [
        f"{roi.info.shapeType.name.lower()} ROI {roi.id}"
        for roi, outline in zip(rois, outlines, strict=True)
        if outline is None
    ]
    overlay = [encoded_roi(each) for each in outlines if each is not None]
    if "BinaryMetadata_v1" in file.custom_data:
        bare = replace(image, pixels=np.broadcast_to(False, image.pixels.shape), overviews=())
        image = described(image, further=partial(_layers, Path(file.path).absolute(), bare, order))
    return described(
        image, imagej_rois={"Overlays": overlay} if overlay else {}, unread=", ".join(lost)
    )


def _outline(roi: ROI, image: Raster) -> ImagejRoi | None:
    """Lengths are in halves of the image, from its middle. None where the file leaves doubt."""
    (place, *later), kind, half = roi.animParams, roi.info.shapeType, np.divide(image.size, 2)
    is_of_one_scene = roi.info.scope == ScopeType.MPoint and "P" in image.axes
    is_turned = place.rotationZ and kind not in (RoiShapeType.Circle, RoiShapeType.Point)
    if later or is_of_one_scene or is_turned or kind not in _TYPES:
        return None
    if kind in _BOXES:
        size = half * place.boxShape[:2]
        points = rounded_box(-size / 2, size, size * (kind in _ROUND), TOLERANCE)
    elif kind == RoiShapeType.Point:
        points = np.zeros((1, 2))
    elif not (points := half * np.reshape(place.extrudedShape.basePoints, (-1, 2))).any():
        return None
    points = points + half * np.add(place.center[:2], 1) - 0.5 * (_TYPES[kind] != ROI_TYPE.POLYGON)
    name = roi.info.label or f"ROI {roi.id}"
    if roi.info.interpType > InterpType.StandardROI:
        name += f" ({roi.info.interpType.name.removesuffix('ROI').lower()})"
    outline = ImagejRoi.frompoints(points, name=name)
    outline.roitype = _TYPES[kind]
    outline.stroke_color = b"\xff" + (roi.info.color & 0xFFFFFF).to_bytes(3, "little")
    return outline


def _layers(path: Path, image: Raster, order: list[int]) -> list[Raster]:
    check_size(f"A binary layer of {path}", *image.size, 2 * image.pages)
    with reading(path, "ND2"), nd2.ND2File(path) as file:
        return [
            as_layer(masks.reshape(-1, *image.size[::-1])[order], image, layer.name)
            for layer in file.binary_data or ()
            if (masks := layer.asarray()) is not None
        ]
