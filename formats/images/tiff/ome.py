"""OME-XML. An input's own document goes to the output, with only its grid and planes changed."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import tifffile

from tiepoint.formats.rasters.metadata import described, metadata_of
from tiepoint.formats.rasters.raster import Axis, Raster
from tiepoint.formats.units import METRES, unit_named

_STEPS = {"Z": ("PhysicalSizeZ", "µm"), "T": ("TimeIncrement", "s")}


def with_ome(image: Raster, xml: str) -> Raster:
    """With the calibration and the names of the first Image of its size."""
    scenes = ElementTree.fromstring(xml).iterfind("{*}Image/{*}Pixels")
    if (pixels := next((each for each in scenes if size_of(each) == image.size), None)) is None:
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
    return described(replace(image, page_axes=axes), channel_names=names)


def with_ome_document(image: Raster, xml: str, further: Sequence[tuple[int, int]]) -> Raster:
    """Its Images go in the order of an output's, without thumbnails. `further` are their sizes."""
    root, wanted = ElementTree.fromstring(xml), [image.size, *further]
    sizes = {each: size_of(each.find("{*}Pixels")) for each in root.findall("{*}Image")}
    if image.size not in sizes.values():
        return image
    kept = [each for each in sizes if sizes[each] in wanted]
    first = list(root).index(next(iter(sizes)))
    root[first : first + len(sizes)] = sorted(kept, key=lambda each: sizes[each] != image.size)
    return described(image, ome=document_text(root))


def size_of(pixels: Element | None) -> tuple[int, int]:
    fields = {} if pixels is None else pixels.attrib
    return int(fields.get("SizeX", 0)), int(fields.get("SizeY", 0))


def _step(pixels: Element, name: str, usual_unit: str) -> tuple[float | None, str]:
    step, unit = float(pixels.get(name, 0)), pixels.get(f"{name}Unit", usual_unit)
    if usual_unit in METRES:
        unit = unit_named(unit) or ""
    return (step, unit) if step > 0 else (None, "")


def ome_xml(scenes: Sequence[tuple[Raster, dict[str, int]]], notes: Sequence[str]) -> bytes:
    """For a file that holds the scenes one after another, each with its axes and its notes."""
    root = ElementTree.fromstring(metadata_of(scenes[0][0]).get("ome") or _new(scenes))
    root.attrib.pop("UUID", None)
    planes_before = 0
    for element, (image, layout), text in zip(
        root.iterfind("{*}Image"), scenes, notes, strict=False
    ):
        pixels = element.findall("{*}Pixels")[0]
        for name in ("TiffData", "BinData", "MetadataOnly"):
            for stale in pixels.findall(f"{{*}}{name}"):
                pixels.remove(stale)
        pixels.set("BigEndian", "false")
        for axis, side, length in zip("XY", image.size, image.pixel_size or (0, 0), strict=True):
            pixels.set(f"Size{axis}", str(side))
            for name, value in (("", repr(float(length))), ("Unit", _spelt(image.unit))):
                pixels.attrib.pop(f"PhysicalSize{axis}{name}", None)
                if length and image.unit:
                    pixels.set(f"PhysicalSize{axis}{name}", value)
        where = {"IFD": str(planes_before), "PlaneCount": str(_planes(layout))}
        data = Element(pixels.tag.removesuffix("Pixels") + "TiffData", where)
        pixels.insert(len(pixels.findall("{*}Channel")), data)
        planes_before += _planes(layout)
        _describe(element, "".join(c for c in text if c.isprintable() or c in "\n\t"))
    return f'<?xml version="1.0" encoding="UTF-8"?>{document_text(root)}'.encode()


def _describe(image: Element, text: str) -> None:
    if not text:
        return
    if (description := image.find("{*}Description")) is None:
        earlier = sum(each.tag.endswith(("Date", "ExperimenterRef")) for each in image)
        description = Element(image.tag.removesuffix("Image") + "Description")
        image.insert(earlier, description)
    if text not in (description.text or ""):
        description.text = "\n".join(filter(None, [description.text, text]))


def _planes(layout: dict[str, int]) -> int:
    return math.prod(length for name, length in layout.items() if name not in "YXS")


def _new(scenes: Sequence[tuple[Raster, dict[str, int]]]) -> str:
    document = tifffile.OmeXml()
    for image, layout in scenes:
        metadata = metadata_of(image)
        fields: dict[str, Any] = {"Name": metadata["name"]} if "name" in metadata else {}
        for name, _, step, unit in image.page_axes:
            if step and name in _STEPS:
                key, usual_unit = _STEPS[name]
                fields |= {
                    key: step,
                    f"{key}Unit": _spelt(unit) or (usual_unit if name == "T" else "pixel"),
                }
        if len(names := metadata.get("channel_names", ())) == layout.get("C", 1):
            fields["Channel"] = {"Name": list(names)}
        samples = layout.get("S", 1)
        apart, together = (1, samples) if [*layout][-1] == "S" else (samples, 1)
        stored = _planes(layout), apart, 1, layout["Y"], layout["X"], together
        document.addimage(
            image.pixels.dtype, [*layout.values()], stored, axes="".join(layout), **fields
        )
    return document.tostring()


def _spelt(unit: str) -> str:
    return "in" if unit == "inch" else unit


def document_text(root: Element) -> str:
    """Readers know OME-XML by its last tag, which must have no prefix."""
    ElementTree.register_namespace("", root.tag[1:].partition("}")[0])
    return ElementTree.tostring(root, encoding="unicode")
