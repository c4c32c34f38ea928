"""The shapes that were drawn on a CZI in ZEN. They count pixels from the image's corner."""

from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np
from roifile import ROI_TYPE, ImagejRoi

from tiepoint.algorithms.arrays import Floats
from tiepoint.formats.images.native.outlines import box_about, outline, with_overlay
from tiepoint.formats.rasters.metadata import described
from tiepoint.formats.rasters.raster import Raster

_TYPES = dict.fromkeys(("Rectangle", "Ellipse", "Circle", "Polygon"), ROI_TYPE.POLYGON) | {
    "Line": ROI_TYPE.POLYLINE,
    "Polyline": ROI_TYPE.POLYLINE,
}


def with_shapes(image: Raster, root: Element, is_at_origin: bool) -> Raster:
    """Of an image that lies elsewhere on the file's plane, it is unknown which corner is meant."""
    drawn = root.iterfind("Metadata/Layers/Layer/Elements/*[Geometry]")
    if not (shapes := [each for each in drawn if each.tag != "ScaleBar"]):  # it marks no place
        return image
    outlines = []
    for shape in shapes:
        name = f"{shape.tag} {shape.get('Id', '')}".strip()
        outlines.append((f"shape “{name}”", _outline(shape, name) if is_at_origin else None))
        shape.remove(shape.findall("Geometry")[0])  # as text, it would not follow a map
    return with_overlay(described(image, notes=ElementTree.tostring(root, "unicode")), outlines)


def _outline(shape: Element, name: str) -> ImagejRoi | None:
    try:
        if shape.tag not in _TYPES or float(shape.findtext(".//Rotation") or 0):
            return None
        points = _vertices(shape)
    except ValueError:  # a layout that we do not know, which is no reason not to match the image
        return None
    return outline(points, _TYPES[shape.tag], shape.findtext("Attributes/Name") or name)


def _vertices(shape: Element) -> Floats:
    def points(*keys: str) -> Floats:
        text = " ".join(shape.findtext(f"Geometry/{key}") or "missing" for key in keys)
        return np.array(text.replace(",", " ").split(), float).reshape(-1, 2)

    if shape.tag == "Rectangle":
        corner, size = points("Left", "Top", "Width", "Height")
        return box_about(corner + size / 2, size, is_round=False)
    if shape.tag in ("Ellipse", "Circle"):
        keys = ("RadiusX", "RadiusY") if shape.tag == "Ellipse" else ("Radius", "Radius")
        centre, radii = points("CenterX", "CenterY", *keys)
        return box_about(centre, 2 * radii, is_round=True)
    return points("X1", "Y1", "X2", "Y2") if shape.tag == "Line" else points("Points")
