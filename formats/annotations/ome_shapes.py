"""The ROIs of an OME-XML document. Their coordinates count from the first pixel's corner."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.matrices import apply
from tiepoint.algorithms.progress import Progress
from tiepoint.algorithms.transform import IDENTITY, Transform
from tiepoint.formats.annotations.paths import TOLERANCE, from_corner, keeps_axes, mapped_chains
from tiepoint.formats.annotations.roi_outlines import rounded_box
from tiepoint.formats.images.tiff.ome import document_text, size_of
from tiepoint.formats.opening import reading
from tiepoint.formats.rasters.metadata import OutlineMap

_BOX = ("X", "Y", "Width", "Height")
_GEOMETRY = {
    "Rectangle": _BOX,
    "Mask": _BOX,
    "Ellipse": ("X", "Y", "RadiusX", "RadiusY"),
    "Line": ("X1", "Y1", "X2", "Y2"),
    "Point": ("X", "Y"),
    "Label": ("X", "Y"),
    "Polyline": ("Points",),
    "Polygon": ("Points",),
}
_ENTRIES = ("A00", "A01", "A02", "A10", "A11", "A12")
_MASK_SLACK = 0.5  # pixels by which a mask's affine transform may miss the map


def with_shapes_moved(xml: str, maps: OutlineMap, path: Path, progress: Progress) -> str:
    root = ElementTree.fromstring(xml)
    groups: defaultdict[Transform, list[_Shape]] = defaultdict(list)
    with reading(path, "OME-TIFF"):
        for scene, shape in _shapes(root):
            at = {axis: int(n) for axis in "ZT" if (n := shape.holder.get(f"The{axis}"))}
            groups[maps(at | {"P": scene})].append(shape)
        groups.pop(IDENTITY, None)
        for each, shapes in groups.items():
            transform = from_corner(each)
            scale = transform.flat.scale_at(np.zeros(2))
            chains = [shape.vertices(TOLERANCE / scale) for shape in shapes]
            has_edges = [shape.kind != "Mask" for shape in shapes]
            moved = mapped_chains(transform, chains, has_edges, path, progress)
            for shape, before, after in zip(shapes, chains, moved, strict=True):
                if shape.kind == "Mask":
                    shape.lay(before, after, path)
                else:
                    shape.reshape(after, keeps_axes(transform))
    return document_text(root)


def _shapes(root: Element) -> Iterator[tuple[int, "_Shape"]]:
    """Each with its scene. Those on a slide's label stay where they are."""
    images = root.findall("{*}Image")
    sizes = [size_of(each.find("{*}Pixels")) for each in images]
    scenes = {
        link.get("ID"): number
        for number, image in enumerate(images)
        for link in image.iterfind("{*}ROIRef")
    }
    for roi in root.iterfind("{*}ROI"):
        if sizes[scene := scenes.get(roi.get("ID"), 0)] == sizes[0]:
            for holder in roi.iterfind("{*}Union/*"):
                found = (each for each in holder.iter() if _kind(each) in _GEOMETRY)
                yield from ((scene, _Shape(holder, each)) for each in found)


def _kind(element: Element) -> str:
    return element.tag.rpartition("}")[2]


@dataclass(frozen=True, eq=False)
class _Shape:
    holder: Element
    """The element itself, or before 2016 the Shape around it."""
    element: Element

    @cached_property
    def kind(self) -> str:
        return _kind(self.element)

    @cached_property
    def own(self) -> Floats:
        """The matrix that takes its numbers to the image's pixels."""
        if (stated := self.holder.find("{*}Transform")) is None:
            return np.eye(3)
        return np.reshape([*(float(stated.attrib[key]) for key in _ENTRIES), 0, 0, 1], (3, 3))

    def vertices(self, tolerance: float) -> Floats:
        """A ring repeats its first. A mask gives a lattice over its box."""
        text = " ".join(self.element.attrib[key] for key in _GEOMETRY[self.kind])
        points = np.array(re.split(r"[\s,]+", text.strip()), float).reshape(-1, 2)
        if self.kind == "Mask":
            points = points[0] + points[1] * np.mgrid[0:1:5j, 0:1:5j].reshape(2, -1).T
        elif self.kind == "Rectangle":
            points = rounded_box(points[0], points[1], np.zeros(2), tolerance)
        elif self.kind == "Ellipse":
            size, fine = 2 * points[1], tolerance / float(np.linalg.norm(self.own[:2, :2], 2))
            points = rounded_box(points[0] - points[1], size, size, fine)
        is_ring = self.kind in ("Rectangle", "Ellipse", "Polygon")
        return apply(self.own, np.vstack([points, points[:1]]) if is_ring else points)

    def reshape(self, points: Floats, is_upright: bool) -> None:
        """It keeps its type wherever that can hold the mapped shape."""
        if self.kind in ("Point", "Label"):  # a label's own transform also turns its text
            self._set(self.kind, apply(np.linalg.inv(self.own), points))
            return
        is_upright &= not (self.own[0, 1] or self.own[1, 0])
        low, high = points.min(0), points.max(0)
        if self.kind == "Rectangle" and is_upright:
            self._set(self.kind, np.array([low, high - low]))
        elif self.kind == "Ellipse" and is_upright:
            self._set(self.kind, np.array([high + low, high - low]) / 2)
        elif self.kind in ("Line", "Polyline"):
            self._set(self.kind if len(points) == 2 else "Polyline", points)
        else:
            self._set("Polygon", points[:-1])
        for stale in self.holder.findall("{*}Transform"):
            self.holder.remove(stale)

    def lay(self, before: Floats, after: Floats, path: Path) -> None:
        """A mask's bits stay, and its own transform takes them to their new place."""
        known = np.column_stack([before, np.ones(len(before))])
        step = np.linalg.lstsq(known, after)[0]
        if np.abs(known @ step - after).max() > _MASK_SLACK:
            raise InputError(
                f"{path}: OME cannot hold the mask {self.holder.get('ID')} as this map bends it. "
                "Save it as a label image, or match with --model affine."
            )
        entries = (step.T @ self.own).ravel().tolist()
        if (stated := self.holder.find("{*}Transform")) is None:
            stated = Element(self.holder.tag.removesuffix(_kind(self.holder)) + "Transform")
            self.holder.insert(int(self.holder is not self.element), stated)
        stated.attrib = dict(zip(_ENTRIES, map(repr, entries), strict=True))

    def _set(self, kind: str, points: Floats) -> None:
        element, rows = self.element, points.round(4).tolist()
        for key in _GEOMETRY[self.kind]:
            del element.attrib[key]
        element.tag = element.tag.removesuffix(self.kind) + kind
        if kind.startswith("Poly"):
            element.set("Points", " ".join(f"{x},{y}" for x, y in rows))
        else:
            numbers = (str(each) for row in rows for each in row)
            element.attrib.update(zip(_GEOMETRY[kind], numbers, strict=True))
