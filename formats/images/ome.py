"""OME-XML. An input's own document goes to the output, with only its grid and planes changed."""

import math
from dataclasses import replace
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import tifffile

from tiepoint.formats.images.metadata import described, metadata_of
from tiepoint.formats.raster import Axis, Raster
from tiepoint.formats.units import METRES, unit_named

_STEPS = {"Z": ("PhysicalSizeZ", "µm"), "T": ("TimeIncrement", "s")}


def with_ome(image: Raster, xml: str) -> Raster:
    root = ElementTree.fromstring(xml)
    for scene in root.findall("{*}Image"):
        if scene.find("{{*}}Pixels[@SizeX='{}'][@SizeY='{}']".format(*image.size)) is None:
            root.remove(scene)  # a slide's label or overview
    if (pixels := root.find("{*}Image/{*}Pixels")) is None:
        return image
    (across, unit), (down, y_unit) = (_step(pixels, f"PhysicalSize{axis}", "µm") for axis in "XY")
    if across and unit in METRES:
        down = down * (METRES[y_unit] / METRES[unit]) if down and y_unit in METRES else across
        image = image.placed(pixel_size=(across, down), unit=unit)
    axes = tuple(
        Axis(axis.name, axis.length, *_step(pixels, *_STEPS[axis.name]))
        if axis.name in _STEPS
        else axis
        for axis in image.page_axes
    )
    names = tuple(channel.get("Name", "") for channel in pixels.findall("{*}Channel"))
    names = names if any(names) and len(names) == image.channels else ()
    return described(replace(image, page_axes=axes), ome=_text(root), channel_names=names)


def _step(pixels: Element, name: str, usual_unit: str) -> tuple[float | None, str]:
    step, unit = float(pixels.get(name, 0)), pixels.get(f"{name}Unit", usual_unit)
    if usual_unit in METRES:
        unit = unit_named(unit) or ""
    return (step, unit) if step > 0 else (None, "")


def ome_xml(image: Raster, layout: dict[str, int], scenes: int, notes: str) -> bytes:
    """For a file that holds the scenes one after another, each with those axes."""
    planes = math.prod(length for name, length in layout.items() if name not in "YXS")
    root = ElementTree.fromstring(
        metadata_of(image).get("ome") or _new(image, layout, scenes, planes, notes)
    )
    root.attrib.pop("UUID", None)
    for parent in list(root.iter()):
        for name in (
            ("TiffData", "BinData", "MetadataOnly")
            if parent.tag.endswith("}Pixels")
            else ("ROI", "ROIRef")
        ):
            for stale in parent.findall(f"{{*}}{name}"):
                parent.remove(stale)
    for scene, pixels in enumerate(root.findall("{*}Image/{*}Pixels")):
        pixels.set("BigEndian", "false")
        for axis, side, length in zip("XY", image.size, image.pixel_size or (0, 0), strict=True):
            pixels.set(f"Size{axis}", str(side))
            for name, text in (("", repr(float(length))), ("Unit", _spelt(image.unit))):
                pixels.attrib.pop(f"PhysicalSize{axis}{name}", None)
                if length and image.unit:
                    pixels.set(f"PhysicalSize{axis}{name}", text)
        where = {"IFD": str(scene * planes), "PlaneCount": str(planes)}
        data = Element(pixels.tag.removesuffix("Pixels") + "TiffData", where)
        pixels.insert(len(pixels.findall("{*}Channel")), data)
    return f'<?xml version="1.0" encoding="UTF-8"?>{_text(root)}'.encode()


def _new(image: Raster, layout: dict[str, int], scenes: int, planes: int, notes: str) -> str:
    printable = "".join(c for c in notes if c.isprintable() or c in "\n\t")
    fields: dict[str, Any] = {"Description": printable} if printable else {}
    for name, _, step, unit in image.page_axes:
        if step and name in _STEPS:
            key, usual_unit = _STEPS[name]
            fields |= {
                key: step,
                f"{key}Unit": _spelt(unit) or (usual_unit if name == "T" else "pixel"),
            }
    names = metadata_of(image).get("channel_names", ())
    if len(names) == layout.get("C", 1):
        fields["Channel"] = {"Name": list(names)}
    samples = layout.get("S", 1)
    apart, together = (1, samples) if [*layout][-1] == "S" else (samples, 1)
    stored = planes, apart, 1, layout["Y"], layout["X"], together
    document = tifffile.OmeXml()
    for _ in range(scenes):
        document.addimage(
            image.pixels.dtype, [*layout.values()], stored, axes="".join(layout), **fields
        )
    return document.tostring()


def _spelt(unit: str) -> str:
    return "in" if unit == "inch" else unit


def _text(root: Element) -> str:
    """Readers know OME-XML by its last tag, which must have no prefix."""
    ElementTree.register_namespace("", root.tag[1:].partition("}")[0])
    return ElementTree.tostring(root, encoding="unicode")
