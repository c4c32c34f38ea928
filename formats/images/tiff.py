"""TIFF, with the axes and pixel size of ImageJ and OME, and GeoTIFF's map coordinates."""

import math
from pathlib import Path
from typing import Any, BinaryIO
from xml.etree import ElementTree

import numpy as np
import tifffile
from tifffile import EXTRASAMPLE, PHOTOMETRIC, RESUNIT, TiffFile, TiffPage

from tiepoint.algorithms.arrays import Mask, Pixels
from tiepoint.algorithms.errors import InputError
from tiepoint.formats.images.geotiff import geotiff_tags, read_geotiff
from tiepoint.formats.images.limits import check_size
from tiepoint.formats.images.orientation import upright
from tiepoint.formats.images.transparency import has_alpha, mask_or_none
from tiepoint.formats.opening import reading
from tiepoint.formats.units import unit_named
from tiepoint.vision.raster import Raster

Calibration = tuple[tuple[float, float] | None, str]
_RESOLUTION_UNITS = {
    RESUNIT.INCH: "inch",
    RESUNIT.CENTIMETER: "cm",
    RESUNIT.MILLIMETER: "mm",
    RESUNIT.MICROMETER: "µm",
}
_IMAGEJ_TYPES = (np.uint8, np.uint16, np.float32)


def read_tiff(path: Path) -> Raster:
    with reading(path, "TIFF"), TiffFile(path) as tiff:
        if not tiff.series:
            raise InputError(f"{path} is a damaged or incomplete TIFF file: it has no pages.")
        page = tiff.series[0].keyframe
        pixels, is_rgb = _in_colour(_read_pixels(tiff, path), page)
        usable = _usable(pixels[0], page)
        world, crs = read_geotiff(page)
        size, unit = _calibration(tiff)
        stored = Raster.of(pixels, is_rgb=is_rgb, usable=usable, path=path).placed(
            pixel_size=size, unit=unit, world=world, crs=crs
        )
        return upright(stored, page.tags.valueof("Orientation", 1))


def read_resolution(path: Path) -> Calibration:
    with reading(path, "TIFF"), TiffFile(path) as tiff:
        return _resolution(tiff.pages.first)


def is_geotiff(path: Path) -> bool:
    with reading(path, "TIFF"), TiffFile(path) as tiff:
        return read_geotiff(tiff.pages.first)[0] is not None


def _resolution(page: TiffPage) -> Calibration:
    """The pixel size as the plain TIFF tags give it."""
    across, down = page.resolution
    if "XResolution" not in page.tags or not (across > 0 and down > 0):
        return None, ""
    return (1 / across, 1 / down), _RESOLUTION_UNITS.get(RESUNIT(page.resolutionunit), "")


def write_tiff(file: BinaryIO, image: Raster) -> None:
    """Several pages or channels go in ImageJ's layout, unless the image is a map."""
    pixels = image.pixels
    options: dict[str, Any] = {"photometric": "rgb" if image.is_rgb else "minisblack"}
    if image.pixel_size:
        options["resolution"] = tuple(1 / length for length in image.pixel_size)
        tags = {unit: tag for tag, unit in _RESOLUTION_UNITS.items() if unit in ("inch", "cm")}
        options["resolutionunit"] = tags.get(image.unit, RESUNIT.NONE)
    unit = image.unit.replace("µ", "u")
    if _suits_imagej(image):
        axes = "ZYXS" if image.is_rgb else "ZCYX"
        pixels = pixels if image.is_rgb else np.moveaxis(pixels, 3, 1)
        options |= {"imagej": True, "metadata": {"axes": axes} | ({"unit": unit} if unit else {})}
    else:
        extra = image.channels - (3 if image.is_rgb else 1)
        options |= {
            "planarconfig": "contig" if image.channels > 1 else None,
            "extrasamples": ["unassalpha" if has_alpha(image) else "unspecified"] * extra,
            "extratags": geotiff_tags(image),
            "metadata": {"unit": unit},
        }
        pixels = pixels if image.channels > 1 else pixels[..., 0]
        pixels = pixels if image.pages > 1 else pixels[0]
    tifffile.imwrite(file, pixels, **options)


def _suits_imagej(image: Raster) -> bool:
    if image.world is not None or has_alpha(image) or image.pixels.nbytes >= 2**32 - 2**25:
        return False
    if image.is_rgb:
        return image.pixels.dtype == np.uint8 and image.channels == 3
    return image.pixels.dtype in _IMAGEJ_TYPES


def _read_pixels(tiff: TiffFile, path: Path) -> Pixels:
    """Pages×H×W×channels. Channel and sample axes become channels; all others become pages."""
    first = tiff.series[0]
    # A stack that was written a page at a time has a series for each page.
    alike = [each for each in tiff.series if (each.shape, each.dtype) == (first.shape, first.dtype)]
    axes = first.axes
    height, width = (first.shape[axes.index(axis)] for axis in "YX")
    depth = len(alike) * first.nbytes // max(width * height, 1)
    check_size(path, width, height, depth)
    if first.dtype.kind == "c":
        raise InputError(f"{path} holds complex numbers. Save their magnitude instead.")
    _check_complete(tiff, path)
    stack = first.asarray()[None] if len(alike) == 1 else np.stack([s.asarray() for s in alike])
    channel_axes = [i + 1 for i, axis in enumerate(axes) if axis in "CS"]
    last = [axes.index("Y") + 1, axes.index("X") + 1, *channel_axes]
    channels = math.prod(stack.shape[axis] for axis in channel_axes)
    pixels = np.moveaxis(stack, last, range(-len(last), 0)).reshape(-1, height, width, channels)
    return pixels * np.uint8(255) if pixels.dtype == bool else pixels


def _check_complete(tiff: TiffFile, path: Path) -> None:
    """tifffile only logs that a file is cut short, and returns the pages that it found."""
    size, last = tiff.filehandle.size, tiff.pages[-1]
    ends = [
        start + count for start, count in zip(last.dataoffsets, last.databytecounts, strict=False)
    ]
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    link = tiff.filehandle.read(tiff.tiff.offsetsize)
    following = int.from_bytes(link, "little" if tiff.byteorder == "<" else "big")
    if max(ends, default=0) > size or following >= size:
        raise InputError(f"{path} is an incomplete TIFF file: it ends before its last page does.")


def _in_colour(pixels: Pixels, page: TiffPage) -> tuple[Pixels, bool]:
    """The pixels as a viewer shows them, and whether they are RGB."""
    if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None and not page.is_imagej:
        palette = (page.colormap.T >> (8 if page.colormap.max() > 255 else 0)).astype(np.uint8)
        return palette[pixels[..., 0]], True
    if page.photometric == PHOTOMETRIC.SEPARATED and pixels.dtype == np.uint8:
        light = 255 - pixels
        return (light[..., :3] * light[..., 3:4].astype(np.uint16) // 255).astype(np.uint8), True
    if page.photometric == PHOTOMETRIC.MINISWHITE and page.bitspersample == 1:
        return 255 - pixels, False
    return pixels, page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR) and pixels.shape[3] > 2


def _usable(pixels: Pixels, page: TiffPage) -> Mask | None:
    if page.extrasamples and page.extrasamples[-1] != EXTRASAMPLE.UNSPECIFIED:
        return mask_or_none(pixels[..., -1] > 0)
    if "GDAL_NODATA" in page.tags:
        return mask_or_none((pixels != page.nodata).any(2))
    return None


def _calibration(tiff: TiffFile) -> Calibration:
    if tiff.ome_metadata:
        found = ElementTree.fromstring(tiff.ome_metadata).find(".//{*}Pixels[@PhysicalSizeX]")
        if found is not None and (unit := unit_named(found.get("PhysicalSizeXUnit", "µm"))):
            across = float(found.attrib["PhysicalSizeX"])
            return (across, float(found.get("PhysicalSizeY", across))), unit
    size, tagged_unit = _resolution(tiff.series[0].keyframe)
    described = tiff.imagej_metadata or (tiff.shaped_metadata or ({},))[0]
    unit = unit_named(str(described.get("unit", ""))) or tagged_unit
    if not size or (unit == "inch" and size[0] == 1 / 72) or (not unit and size == (1, 1)):
        return None, ""  # what programs write when they know no resolution
    return size, unit
