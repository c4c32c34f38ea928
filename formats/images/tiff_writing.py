"""Writing TIFF: as OME if it came or is named so, as ImageJ's where that holds all, else plain."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from tifffile import FILETYPE, PHOTOMETRIC, RESUNIT, OmeXmlError, TiffWriter

from tiepoint.algorithms.arrays import Mask, Pixels
from tiepoint.formats.images.imagej import imagej_axes, imagej_fields
from tiepoint.formats.images.metadata import cannot_hold, metadata_of
from tiepoint.formats.images.notes import as_notes
from tiepoint.formats.images.ome import ome_xml
from tiepoint.formats.images.tags import Tag
from tiepoint.formats.images.transparency import needs_mask
from tiepoint.formats.raster import Axis, Raster

_CLASSIC_BYTES = 2**32 - 2**25
_UNITS = {"inch": RESUNIT.INCH, "cm": RESUNIT.CENTIMETER}
_GDAL_KEYS = {"scaling", "value_units", "band_colours", "gdal_tags"}
_HELD = ("axes", "channel_names", "tiff_tags", "gdal_tags", "xmp")
_NOT_OME = "Name it .tif, without .ome."
_NOT_IMAGEJ = {"alpha", "palette", "photometric", "shaped"}


def tiff_content(image: Raster, path: Path) -> Callable[[BinaryIO], None]:
    metadata, grid = metadata_of(image), image.grid
    is_map = grid.world is not None or grid.control_points is not None
    tags: list[Tag] = []
    if for_gdal := is_map or image.nodata is not None or bool(_GDAL_KEYS & metadata.keys()):
        from tiepoint.formats.images.gdal import gdal_tags

        tags = gdal_tags(image)
    mask = _mask(image, is_map, path)
    is_plain = for_gdal or mask is not None or image.pixels.nbytes >= _CLASSIC_BYTES
    texts = metadata.get("tiff_tags", {})
    tags += [(code, "s", 0, text.encode(), True) for code, text in texts.items()]
    tags += [(700, "B", len(xmp), xmp, True)] if (xmp := metadata.get("xmp")) else []
    options = _resolution(image) | {"extratags": tags, "iccprofile": metadata.get("icc")}
    if {"ome", "is_native"} & metadata.keys() or path.stem.lower().endswith(".ome"):
        series, style = _as_ome(image, path), {"ome": False}
    elif is_plain or _NOT_IMAGEJ & metadata.keys() or (letters := imagej_axes(image)) is None:
        series, style = [_as_plain(image, for_gdal)], {"ome": False}
    else:
        series, style = [_as_imagej(image, letters)], {"imagej": True}
    style["bigtiff"] = (
        image.pixels.nbytes + (0 if mask is None else mask.size // 8) >= _CLASSIC_BYTES
    )
    return partial(_write, series=[each | options for each in series], style=style, mask=mask)


def _write(
    file: BinaryIO, series: list[dict[str, Any]], style: dict[str, Any], mask: Mask | None
) -> None:
    with TiffWriter(file, byteorder="<", **style) as tiff:
        for each in series:
            tiff.write(**each)
        if mask is not None:
            shaped: dict[str, Any] | None = None if series[0]["metadata"] is None else {}
            tiff.write(
                mask, photometric=PHOTOMETRIC.MASK, subfiletype=FILETYPE.MASK, metadata=shaped
            )


def _mask(image: Raster, is_map: bool, path: Path) -> Mask | None:
    """GDAL's own kind, which also marks the outside of a map that has no other way to."""
    if needs_mask(image) and image.pages > 1:
        raise cannot_hold(path, "mask beside several pages", "Give it a no-data value.")
    is_marked = image.nodata is not None or "alpha" in image.metadata or image.pages > 1
    wanted = needs_mask(image) or (is_map and not is_marked)
    return image.usable if wanted and image.usable is not None and not image.usable.all() else None


def _resolution(image: Raster) -> dict[str, Any]:
    if not image.pixel_size:
        return {}
    resolution = tuple(1 / length for length in image.pixel_size)
    return {"resolution": resolution, "resolutionunit": _UNITS.get(image.unit, RESUNIT.NONE)}


def _as_imagej(image: Raster, letters: str) -> dict[str, Any]:
    fields = imagej_fields(image, as_notes(image, *_HELD, "imagej"))
    lengths = [axis.length for axis in _paging(image)]
    pixels = image.pixels.reshape(*lengths, *image.pixels.shape[1:])
    return {
        "data": pixels if image.is_rgb else np.moveaxis(pixels, -1, -3),
        "photometric": "rgb" if image.is_rgb else None,
        "colormap": fields.pop("colormap", None),
        "metadata": fields
        | {"axes": (letters or "Z" * len(lengths)) + ("YXS" if image.is_rgb else "CYX")},
    }


def _as_plain(image: Raster, for_gdal: bool) -> dict[str, Any]:
    """GIS programs want a map's channels as the samples of one page."""
    metadata, paging = metadata_of(image), _paging(image)
    layout = None if for_gdal else _stored_layout(image, paging)
    if layout:
        axes, pixels = "".join(layout), _arranged(image.pixels, layout)
    else:
        samples = [image.channels] if image.channels > 1 else []
        axes = "".join(axis.name for axis in paging) + "YX" + "S" * len(samples)
        pixels = image.pixels.reshape(*(a.length for a in paging), *image.size[::-1], *samples)
    ours = {
        "steps": {name: (step, unit) for name, _, step, unit in paging if step},
        "origin": any(image.grid.origin) and image.grid.origin,
        "channel_names": metadata.get("channel_names"),
        "notes": as_notes(image, *_HELD, "shaped"),
    }
    fields = metadata.get("shaped", {}) | {"axes": axes, "unit": image.unit}
    fields["tiepoint"] = {key: value for key, value in ours.items() if value}
    return _samples(image, axes, pixels) | {"metadata": fields}


def _as_ome(image: Raster, path: Path) -> list[dict[str, Any]]:
    paging = _paging(image)
    scenes = paging.pop(0).length if paging and paging[0].name == "P" else 1
    layout = _stored_layout(image, paging) if "ome" in image.metadata else None
    if not layout:
        spare = [letter for letter in "TZ" if letter not in (axis.name for axis in paging)]
        named = [spare.pop() if a.name in "IQ" and spare else a.name for a in paging[::-1]][::-1]
        layout = {name: axis.length for name, axis in zip(named, paging, strict=True)}
        sides = dict(zip("YX", image.size[::-1], strict=True))
        together = (
            image.is_rgb
            or "alpha" in image.metadata
            or image.metadata.get("photometric") == "separated"
        )
        layout |= sides | {"S": image.channels} if together else {"C": image.channels} | sides
    if layout.get("C", 1) > 1 and {"scaling", "value_units"} & image.metadata.keys():
        raise cannot_hold(path, "band scale and unit", _NOT_OME)
    try:
        xml = ome_xml(
            image,
            layout,
            scenes,
            as_notes(image, "axes", "channel_names", "tiff_tags", "xmp", "ome"),
        )
    except OmeXmlError as error:
        what = f"{image.pixels.dtype} pixels along {image.axes}"
        raise cannot_hold(path, what, _NOT_OME) from error
    series = [
        _samples(image, "".join(layout), _arranged(pixels, layout)) | {"metadata": None}
        for pixels in np.split(image.pixels, scenes)
    ]
    series[0]["description"] = xml
    return series


def _paging(image: Raster) -> list[Axis]:
    axes = image.page_axes or [Axis("I", image.pages)]
    return [axis for axis in axes if axis.length > 1]


def _stored_layout(image: Raster, paging: list[Axis]) -> dict[str, int] | None:
    """The input's order of axes, if it has just these."""
    layout = {k: n for k, n in metadata_of(image).get("layout", {}).items() if n > 1 or k in "YX"}
    pages = [each for each in layout.items() if each[0] not in "YXCS"]
    channels = math.prod(layout.get(name, 1) for name in "CS")
    if not layout or pages != [axis[:2] for axis in paging] or channels != image.channels:
        return None
    if "".join(layout).replace("S", "")[-2:] != "YX":
        return None
    return layout | dict(zip("XY", image.size, strict=True))


def _arranged(pixels: Pixels, layout: dict[str, int]) -> Pixels:
    order = [*(a for a in layout if a not in "YXCS"), "Y", "X", *(a for a in layout if a in "CS")]
    return pixels.reshape([layout[a] for a in order]).transpose([order.index(a) for a in layout])


def _samples(image: Raster, axes: str, pixels: Pixels) -> dict[str, Any]:
    """The pixels, with what each sample of one means."""
    metadata = metadata_of(image)
    kind = metadata.get("photometric", "rgb" if image.is_rgb else "minisblack")
    if "palette" in metadata:
        colours = np.zeros((3, 256**pixels.itemsize), np.uint16)
        colours[:, : len(metadata["palette"])] = metadata["palette"][:, :3].T * np.uint16(257)
        return {"data": pixels, "photometric": "palette", "colormap": colours}
    if "S" not in axes:
        return {"data": pixels, "photometric": kind}
    extra = ["unspecified"] * (
        pixels.shape[axes.index("S")] - {"rgb": 3, "separated": 4}.get(kind, 1)
    )
    if "alpha" in metadata:
        extra[-1] = "unassalpha"
    planar = "contig" if axes[-1] == "S" else "separate"
    return {"data": pixels, "photometric": kind, "planarconfig": planar, "extrasamples": extra}
