"""Reading TIFF, with the axes and pixel size of ImageJ, OME and slides."""

import logging
import math
import re
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from tifffile import (
    COMPRESSION,
    EXTRASAMPLE,
    PHOTOMETRIC,
    RESUNIT,
    TiffFile,
    TiffPage,
    TiffPageSeries,
)
from tifffile.tifffile import shaped_description_metadata

from tiepoint.algorithms.arrays import Pixels
from tiepoint.algorithms.errors import InputError
from tiepoint.formats.images.kinds import unreadable
from tiepoint.formats.images.tiff.imagej import imagej_rois, with_imagej
from tiepoint.formats.images.tiff.ome import with_ome, with_ome_document
from tiepoint.formats.images.tiff.tags import (
    GDAL_TAGS,
    OTHERWISE_READ,
    PLACING_TAGS,
    PRIVATE_TAGS,
    TEXT_TAGS,
)
from tiepoint.formats.images.tiff.tiles import can_stay_on_disk, read_tiles
from tiepoint.formats.opening import reading
from tiepoint.formats.rasters.limits import check_size, check_type, is_small
from tiepoint.formats.rasters.metadata import described, with_unread
from tiepoint.formats.rasters.orientation import upright
from tiepoint.formats.rasters.raster import Axis, Raster
from tiepoint.formats.rasters.transparency import with_alpha
from tiepoint.formats.units import unit_named

Calibration = tuple[tuple[float, float] | None, str]
_RESOLUTION_UNITS = {
    RESUNIT.INCH: "inch",
    RESUNIT.CENTIMETER: "cm",
    RESUNIT.MILLIMETER: "mm",
    RESUNIT.MICROMETER: "µm",
}
_OTHER_COLOURS: dict[int, str] = {
    **dict.fromkeys((PHOTOMETRIC.CIELAB, PHOTOMETRIC.ICCLAB, PHOTOMETRIC.ITULAB), "Lab colours"),
    PHOTOMETRIC.SEPARATED: "inks, which are not 8-bit CMYK",
}
"""Their samples are matched as channels, but an output would not say what they mean."""
_Series = list[TiffPageSeries]
_THUMB = re.compile("thumbnail", re.IGNORECASE)
_OF_THE_GLASS = re.compile("label|macro|overview|preview|prescan|^map$", re.IGNORECASE)
_JPEG = (COMPRESSION.OJPEG, COMPRESSION.JPEG, COMPRESSION.JPEG_LOSSY)
_JPEG_2000 = (COMPRESSION.APERIO_JP2000_YCBC, COMPRESSION.APERIO_JP2000_RGB, COMPRESSION.JPEG2000)

# It warns of harmless things, such as a description that GDAL has made stale.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def read_tiff(path: Path) -> tuple[Raster, bool]:
    """The image as it is stored, and whether GDAL has more to say of it."""
    with reading(path, "TIFF"), TiffFile(path) as tiff:
        if tiff.pages and _is_raw(tiff.pages.first):
            raise unreadable(path, "camera raw")
        if not tiff.series:
            raise InputError(f"{path} is a damaged or incomplete TIFF file: it has no pages.")
        alike, further, unlike = _sorted_series(tiff)
        page = alike[0].keyframe
        image = described(
            with_unread(_image(tiff, alike, path), *map(_name, unlike[:1])),
            imagej_rois=imagej_rois(page.tags.valueof("IJMetadata") or {}),
        )
        if further:
            image = described(image, further=partial(_further_images, path.absolute()))
        if tiff.ome_metadata:
            image = with_ome_document(image, tiff.ome_metadata, [*map(_size, further)])
        has_mask = any(each.keyframe.is_mask for each in tiff.series)
        return image, has_mask or _is_gdals(page)


def _sorted_series(tiff: TiffFile) -> tuple[_Series, _Series, _Series]:
    """The image's own, those that an output can carry after it, and any others but previews."""
    first = next((each for each in tiff.series if not each.keyframe.is_reduced), tiff.series[0])
    alike, further, unlike, labels = (_Series() for _ in range(4))
    for each in tiff.series:
        page, is_same_size = each.keyframe, _size(each) == _size(first)
        # A stack that was written a page at a time has a series for each page.
        if (each.shape, each.dtype) == (first.shape, first.dtype):
            alike.append(each)
        elif not is_same_size and _OF_THE_GLASS.search(each.name):
            labels.append(each)
        elif page.is_mask or page.is_reduced or (not is_same_size and _THUMB.search(each.name)):
            continue
        else:
            (further if is_same_size and not _is_gdals(page) else unlike).append(each)
    pages = sum(map(len, alike))
    for each in further:
        if each.keyframe.index < pages:  # kinds of page take turns, and would lose their order
            unlike.append(each)
        pages += len(each)
    return alike, further + labels, unlike


def _further_images(path: Path) -> list[Raster]:
    with reading(path, "TIFF"), TiffFile(path) as tiff:
        return [
            described(upright(with_alpha(_image(tiff, [each], path))), name=each.name)
            for each in _sorted_series(tiff)[1]
        ]


def _image(tiff: TiffFile, alike: _Series, path: Path) -> Raster:
    page = alike[0].keyframe
    image = described(
        _coloured(_calibrated(_read_pixels(tiff, alike, path), tiff, page), page),
        icc=page.iccprofile or b"",
        xmp=bytes(page.tags.valueof("XMP", b"")),
        tiff_tags={code: str(page.tags.valueof(code)) for code in TEXT_TAGS if code in page.tags},
        tiff_fields=_private_fields(page),
    )
    return replace(image, orientation=int(page.tags.valueof("Orientation", 1)))


def _private_fields(page: TiffPage) -> dict[str, str]:
    """Those that read as text. Arrays and bytes tell how this file stores its pixels, as a rule."""
    fields: dict[str, Any] = {}
    for tag in page.tags:
        if tag.code >= PRIVATE_TAGS and tag.code not in OTHERWISE_READ:
            if isinstance(value := page.tags.valueof(tag.code), dict):
                fields |= {f"{tag.name} {key}": each for key, each in value.items()}
            elif isinstance(value, str | int | float):
                fields[tag.name] = value
    return {name: str(value) for name, value in fields.items() if not isinstance(value, bytes)}


def _is_gdals(page: TiffPage) -> bool:
    return any(code in page.tags for code in GDAL_TAGS)


def _size(series: TiffPageSeries) -> tuple[int, int]:
    return series.keyframe.imagewidth, series.keyframe.imagelength


def is_geotiff(path: Path) -> bool:
    with reading(path, "TIFF"), TiffFile(path) as tiff:
        return any(code in tiff.pages.first.tags for code in PLACING_TAGS)


def _is_raw(page: TiffPage) -> bool:
    """Most cameras put a thumbnail first, and the sensor's data in a directory below it."""
    if "DNGVersion" in page.tags or page.photometric in (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW):
        return True
    return bool(page.is_reduced and page.subifds and "Make" in page.tags)


def _name(series: TiffPageSeries) -> str:
    page = series.keyframe
    kind = f"{page.imagewidth} × {page.imagelength}, {series.dtype}"
    return f"page {page.index + 1} ({kind}), which is unlike the first"


def _read_pixels(tiff: TiffFile, alike: _Series, path: Path) -> Raster:
    """Channel and sample axes become channels; all others become pages."""
    first, axes, page = alike[0], alike[0].axes, alike[0].keyframe
    height, width = (first.shape[axes.index(axis)] for axis in "YX")
    check_type(path, first.dtype.name)
    _check_complete(tiff, path)
    paging = [Axis(*each) for each in zip(axes, first.shape, strict=True) if each[0] not in "YXCS"]
    scene_axis, size = "P" if paging or first.kind == "ome" else "I", len(alike) * first.nbytes
    is_ycbcr = page.photometric == PHOTOMETRIC.YCBCR and page.compression not in _JPEG + _JPEG_2000
    if not is_small(size) and not is_ycbcr and can_stay_on_disk(first, len(alike)):
        numbers = [n for n, each in enumerate(tiff.series) if any(each is one for one in alike)]
        image = read_tiles(path, numbers, scene_axis)
    else:
        check_size(path, width, height, size // max(width * height, 1))
        if is_ycbcr:
            return _read_ycbcr(path, len(alike) * len(first.pages))
        paging = [Axis(scene_axis, len(alike))] * (len(alike) > 1) + paging
        image = Raster.of(_read_whole(alike), page_axes=tuple(paging), path=path)
    layout = dict(zip(axes, first.shape, strict=True))
    return described(image, layout=layout if len(layout) == len(axes) else {})


def _read_whole(alike: _Series) -> Pixels:
    first, axes = alike[0], alike[0].axes
    stack = first.asarray()[None] if len(alike) == 1 else np.stack([s.asarray() for s in alike])
    sides = [axes.index("Y") + 1, axes.index("X") + 1]
    channel_axes = [i + 1 for i, axis in enumerate(axes) if axis in "CS"]
    last, channels = sides + channel_axes, math.prod(stack.shape[axis] for axis in channel_axes)
    shape = -1, *(stack.shape[axis] for axis in sides), channels
    pixels = np.moveaxis(stack, last, range(-len(last), 0)).reshape(shape)
    return pixels * np.uint8(255) if pixels.dtype == bool else pixels


def _read_ycbcr(path: Path, pages: int) -> Raster:
    """tifffile turns it into RGB only inside JPEG."""
    from tiepoint.formats.images.gdal import read_with_gdal

    if pages > 1:
        raise InputError(f"{path} is a stack of YCbCr pages. Save it as RGB.")
    return read_with_gdal(path, "TIFF")


def _check_complete(tiff: TiffFile, path: Path) -> None:
    """tifffile only logs that a file is cut short, and returns the pages that it found."""
    size, last = tiff.filehandle.size, tiff.pages[-1]
    lasts = [last, *(series.levels[-1].pages[-1] for series in tiff.series if series.is_pyramidal)]
    ends = [
        start + count
        for page in filter(None, lasts)
        for start, count in zip(page.dataoffsets, page.databytecounts, strict=False)
    ]
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    link = tiff.filehandle.read(tiff.tiff.offsetsize)
    following = int.from_bytes(link, "little" if tiff.byteorder == "<" else "big")
    if max(ends, default=0) > size or following >= size:
        raise InputError(f"{path} is an incomplete TIFF file: it ends before its last page does.")


def _coloured(image: Raster, page: TiffPage) -> Raster:
    """With what its values mean."""
    kind, colours = page.photometric, page.colormap
    if page.is_imagej and kind == PHOTOMETRIC.MINISWHITE:
        colours = np.tile(np.arange(256, dtype=np.uint16)[::-1] * 257, (3, 1))
    if colours is not None and page.is_imagej:  # only how ImageJ tints the values
        return described(image, imagej=image.metadata.get("imagej", {}) | {"colormap": colours})
    if colours is not None and kind == PHOTOMETRIC.PALETTE:
        palette = (colours.T >> (8 if colours.max() > 255 else 0)).astype(np.uint8)
        return described(image, palette=np.pad(palette, ((0, 0), (0, 1)), constant_values=255))
    if kind == PHOTOMETRIC.SEPARATED and image.pixels.dtype == np.uint8 and image.channels > 3:
        return described(image, photometric="separated")
    if kind in _OTHER_COLOURS:
        return with_unread(image, _OTHER_COLOURS[kind])
    if kind == PHOTOMETRIC.MINISWHITE and page.bitspersample == 1:
        return replace(image, pixels=255 - image.pixels)
    if kind == PHOTOMETRIC.MINISWHITE and "PhotometricInterpretation" in page.tags:
        return described(image, photometric="miniswhite")
    is_alpha = bool(page.extrasamples) and page.extrasamples[-1] != EXTRASAMPLE.UNSPECIFIED
    return described(image, alpha=is_alpha)


def _resolution(page: TiffPage) -> Calibration:
    """The pixel size as the plain TIFF tags give it."""
    across, down = page.resolution
    if "XResolution" not in page.tags or not (across > 0 and down > 0):
        return None, ""
    return (1 / across, 1 / down), _RESOLUTION_UNITS.get(RESUNIT(page.resolutionunit), "")


def _calibrated(image: Raster, tiff: TiffFile, page: TiffPage) -> Raster:
    size, unit = _resolution(page)
    is_rgb = page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR) and image.channels > 2
    image = replace(image, is_rgb=is_rgb).placed(pixel_size=size, unit=unit)
    if tiff.ome_metadata:
        image = with_ome(image, tiff.ome_metadata)
    elif tiff.imagej_metadata:
        image = with_imagej(image, tiff.imagej_metadata)
    elif page.is_shaped:
        image = _with_shaped(image, shaped_description_metadata(page.shaped_description or ""))
    else:
        image = described(image, notes=page.description)
        if page.is_svs and (found := re.search(r"\|\s*MPP\s*=\s*(\d*\.?\d+)", page.description)):
            image = image.placed(pixel_size=(float(found[1]),) * 2, unit="µm")
    size, unit = image.pixel_size, image.unit
    if (
        not size
        or not min(size)
        or (unit == "inch" and size[0] == 1 / 72)
        or (not unit and size == (1, 1))
    ):
        return image.placed(pixel_size=None, unit="")  # as programs write when they know none
    return image


def _with_shaped(image: Raster, fields: dict[str, Any]) -> Raster:
    """tifffile's JSON, in which we keep what neither ImageJ's layout nor OME could hold."""
    ours, unit = fields.pop("tiepoint", {}), unit_named(str(fields.pop("unit", "")))
    steps = ours.get("steps", {})
    axes = tuple(Axis(name, length, *steps.get(name, ())) for name, length, *_ in image.page_axes)
    x, y = ours.get("origin", (0.0, 0.0))
    return described(
        replace(image, page_axes=axes).placed(unit=unit or image.unit, origin=(x, y)),
        name=str(fields.get("name", "")),
        channel_names=tuple(ours.get("channel_names", ())),
        notes=ours.get("notes", ""),
        shaped={k: v for k, v in fields.items() if k not in ("shape", "axes", "truncated", "name")},
    )
