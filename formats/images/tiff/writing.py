"""Writing TIFF: as OME if it came or is named so, as ImageJ's where that holds all, else plain."""

import io
import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import filterfalse
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from tifffile import FILETYPE, PHOTOMETRIC, RESUNIT, OmeXmlError, TiffWriter, imagej_metadata_tag

from tiepoint.algorithms.arrays import Mask, Pixels
from tiepoint.algorithms.progress import Progress
from tiepoint.formats.images.notes import as_notes
from tiepoint.formats.images.tiff.imagej import imagej_axes, imagej_fields
from tiepoint.formats.images.tiff.ome import ome_xml
from tiepoint.formats.images.tiff.pyramid import PyramidWriter
from tiepoint.formats.images.tiff.tags import CLASSIC_BYTES, Tag
from tiepoint.formats.rasters.metadata import cannot_hold, metadata_of
from tiepoint.formats.rasters.on_demand import in_memory
from tiepoint.formats.rasters.raster import Axis, Raster
from tiepoint.formats.rasters.tiles import as_lazy
from tiepoint.formats.rasters.transparency import needs_mask

_UNITS = {"inch": RESUNIT.INCH, "cm": RESUNIT.CENTIMETER}
_GDAL_KEYS = {"scaling", "value_units", "band_colours", "gdal_tags"}
_HELD = ("axes", "channel_names", "tiff_tags", "gdal_tags", "xmp", "icc", "pixel_size", "origin")
_NOT_OME = "Name it .tif, without .ome."
_NOT_IMAGEJ = {"alpha", "palette", "photometric", "shaped"}


class _Series(NamedTuple):
    """Pages×H×W×channels, and the axes along which the file is to hold them."""

    pixels: Pixels
    axes: str
    shape: tuple[int, ...]
    labels: tuple[int, ...] = ()

    def arranged(self) -> Pixels:
        ranks = [2 if a in "CS" else 1 if a in "YX" else 0 for a in self.axes]
        order = np.argsort(ranks, kind="stable")
        return self.pixels.reshape([self.shape[i] for i in order]).transpose(np.argsort(order))

    def planes(self) -> list[tuple[Pixels, list[int]]]:
        """Each H×W×samples in the file's order, with those of its samples that are labels."""
        pages, *_, channels = self.pixels.shape
        numbers = np.arange(pages * channels).reshape(pages, 1, 1, channels)
        shape = tuple(1 if a in "YX" else n for a, n in zip(self.axes, self.shape, strict=True))
        samples = self.shape[-1] if self.axes[-1] == "S" else 1
        firsts = _Series(numbers, self.axes, shape).arranged().ravel()[::samples].tolist()
        return [
            (
                self.pixels[page, ..., channel : channel + samples],
                [each - channel for each in self.labels if 0 <= each - channel < samples],
            )
            for page, channel in (divmod(first, channels) for first in firsts)
        ]

    def one_by_one(self, progress: Progress) -> Iterator[bytes]:
        for count, (plane, _) in enumerate(planes := self.planes()):
            progress(f"Warping, {100 * count // len(planes)}%")
            yield np.asarray(plane, plane.dtype.newbyteorder("<")).tobytes()


def tiff_content(image: Raster, path: Path, progress: Progress) -> Callable[[BinaryIO], None]:
    metadata, lazy = metadata_of(image), as_lazy(image.pixels)
    mask, for_gdal = _mask(image, path), _is_for_gdal(image)
    # Pixels that are made a whole plane at a time are written so, in any of the layouts.
    is_tiled = lazy is not None and not lazy.tiles.is_by_planes
    further = metadata["further"]() if "further" in metadata else []
    parts = [image, *(each if lazy else in_memory(each, path) for each in further)]
    size = sum(each.pixels.nbytes for each in parts) + (
        0 if mask is None else math.prod(mask.shape) // 8
    )
    is_plain = for_gdal or mask is not None
    # Viewers of slides find a pyramid and a label only in OME.
    is_slide = is_tiled or any(each.size != image.size for each in further)
    is_slide = is_slide and not is_plain and all(map(_fits_ome, parts))
    style = {"ome": False}
    if is_slide or {"ome", "is_native"} & metadata.keys() or path.stem.lower().endswith(".ome"):
        series = _as_ome(parts, path)
    elif (
        is_plain
        or is_tiled
        or further
        or size >= CLASSIC_BYTES
        or _NOT_IMAGEJ & metadata.keys()
        or (letters := imagej_axes(image)) is None
    ):
        series = [_as_plain(each) | _options(each) for each in parts]
    else:
        series, style = [_as_imagej(image, letters) | _options(image)], {"imagej": True}
    if "imagej" not in style:
        series[0]["extratags"] += imagej_metadata_tag(metadata.get("imagej_rois", {}), "<")
    if is_tiled:
        return partial(_write_tiles, image, series, mask, path.resolve().parent, progress)
    style["bigtiff"] = size >= CLASSIC_BYTES
    return partial(_write, series=series, style=style, mask=mask, progress=progress)


def _is_for_gdal(image: Raster) -> bool:
    return (
        image.grid.is_on_map or image.nodata is not None or bool(_GDAL_KEYS & image.metadata.keys())
    )


def _options(image: Raster) -> dict[str, Any]:
    metadata = metadata_of(image)
    tags: list[Tag] = []
    if _is_for_gdal(image):
        from tiepoint.formats.images.gdal import gdal_tags

        tags = gdal_tags(image)
    texts = metadata.get("tiff_tags", {})
    tags += [(code, "s", 0, text.encode(), True) for code, text in texts.items()]
    tags += [(700, "B", len(xmp), xmp, True)] if (xmp := metadata.get("xmp")) else []
    return _resolution(image) | {"extratags": tags, "iccprofile": metadata.get("icc")}


def _fits_ome(image: Raster) -> bool:
    kind = image.pixels.dtype
    is_held = kind.itemsize >= 4 if kind.kind == "f" else kind.itemsize <= 4
    return is_held and set(image.axes) <= set("PTZYXC") and not _NOT_IMAGEJ & image.metadata.keys()


def _write(
    file: BinaryIO,
    series: list[dict[str, Any]],
    style: dict[str, Any],
    mask: Mask | None,
    progress: Progress,
) -> None:
    with TiffWriter(file, byteorder="<", **style) as tiff:
        for each in series:
            if as_lazy((data := each["data"]).pixels):
                kind = {"shape": data.shape, "dtype": data.pixels.dtype}
                tiff.write(**each | kind | {"data": data.one_by_one(progress)})
            else:
                tiff.write(**each | {"data": data.arranged()})
        if mask is not None:
            tiff.write(
                np.asarray(mask),
                photometric=PHOTOMETRIC.MASK,
                subfiletype=FILETYPE.MASK,
                metadata=series[0]["metadata"] and {},
            )


def _write_tiles(
    image: Raster,
    series: list[dict[str, Any]],
    mask: Mask | None,
    folder: Path,
    progress: Progress,
    file: BinaryIO,
) -> None:
    quiet = io.BufferedWriter(getattr(file, "raw", file))  # its own writes would report no share
    try:
        with TiffWriter(quiet, bigtiff=True, byteorder="<", ome=False) as tiff:
            writer = PyramidWriter(tiff, folder, image.nodata, progress)
            for each in series:
                data, fields = each["data"], {k: v for k, v in each.items() if k != "data"}
                writer.write(data.planes(), fields | {"shape": data.shape}, data.axes)
            if mask is not None:
                writer.write_mask(mask, series[0]["metadata"] and {})
    finally:
        quiet.detach()


def _mask(image: Raster, path: Path) -> Mask | None:
    """GDAL's own kind, which also marks the outside of a map that has no other way to."""
    if needs_mask(image) and image.pages > 1:
        raise cannot_hold(path, "mask beside several pages", "Give it a no-data value.")
    is_marked = image.nodata is not None or "alpha" in image.metadata or image.pages > 1
    wanted = needs_mask(image) or (image.grid.is_on_map and not is_marked)
    return image.usable if wanted and image.usable is not None and not image.usable.all() else None


def _resolution(image: Raster) -> dict[str, Any]:
    if not image.pixel_size:
        return {}
    resolution = tuple(1 / length for length in image.pixel_size)
    return {"resolution": resolution, "resolutionunit": _UNITS.get(image.unit, RESUNIT.NONE)}


def _as_imagej(image: Raster, letters: str) -> dict[str, Any]:
    fields = imagej_fields(image, as_notes(image, *_HELD, "imagej"))
    lengths, sides = [axis.length for axis in _paging(image)], image.size[::-1]
    axes = (letters or "Z" * len(lengths)) + ("YXS" if image.is_rgb else "CYX")
    shape = (*lengths, *sides, 3) if image.is_rgb else (*lengths, image.channels, *sides)
    return {
        "data": _Series(image.pixels, axes, shape),
        "photometric": "rgb" if image.is_rgb else None,
        "colormap": fields.pop("colormap", None),
        "metadata": fields | {"axes": axes},
    }


def _as_plain(image: Raster) -> dict[str, Any]:
    """GIS programs want a map's channels as the samples of one page."""
    metadata, paging = metadata_of(image), _paging(image)
    layout = None if _is_for_gdal(image) else _stored_layout(image, paging)
    if layout:
        axes, shape = "".join(layout), tuple(layout.values())
    else:
        samples = [image.channels] if image.channels > 1 else []
        axes = "".join(axis.name for axis in paging) + "YX" + "S" * len(samples)
        shape = *(a.length for a in paging), *image.size[::-1], *samples
    ours = {
        "steps": {name: (step, unit) for name, _, step, unit in paging if step},
        "origin": any(image.grid.origin) and image.grid.origin,
        "channel_names": metadata.get("channel_names"),
        "notes": as_notes(image, *_HELD, "shaped"),
    }
    fields = metadata.get("shaped", {}) | {"axes": axes, "unit": image.unit}
    fields |= {"name": metadata["name"]} if "name" in metadata else {}
    fields["tiepoint"] = {key: value for key, value in ours.items() if value}
    return _samples(image, _Series(image.pixels, axes, shape)) | {"metadata": fields}


def _as_ome(parts: list[Raster], path: Path) -> list[dict[str, Any]]:
    scenes, notes, series = [], [], []
    for image in parts:
        paging = _paging(image)
        count = paging.pop(0).length if paging and paging[0].name == "P" else 1
        layout = _stored_layout(image, paging) if "ome" in parts[0].metadata else None
        layout = layout or _ome_layout(image, paging)
        if layout.get("C", 1) > 1 and {"scaling", "value_units"} & image.metadata.keys():
            raise cannot_hold(path, "band scale and unit", _NOT_OME)
        axes, shape, pages = "".join(layout), tuple(layout.values()), image.pages // count
        scenes += [(image, layout)] * count
        held = "axes", "channel_names", "tiff_tags", "xmp", "ome", "icc"
        notes += [as_notes(image, *held, "pixel_size" if image.unit else "")] * count
        options = _options(image) | {"metadata": None}
        series += [
            _samples(image, _Series(image.pixels[first : first + pages], axes, shape)) | options
            for first in range(0, image.pages, pages)
        ]
    try:
        series[0]["description"] = ome_xml(scenes, notes)
    except OmeXmlError as error:
        image = next(filterfalse(_fits_ome, parts), parts[0])
        what = f"{image.pixels.dtype} pixels along {image.axes}"
        raise cannot_hold(path, what, _NOT_OME) from error
    return series


def _ome_layout(image: Raster, paging: list[Axis]) -> dict[str, int]:
    spare = [letter for letter in "TZ" if letter not in (axis.name for axis in paging)]
    named = [spare.pop() if a.name in "IQ" and spare else a.name for a in paging[::-1]][::-1]
    layout = {name: axis.length for name, axis in zip(named, paging, strict=True)}
    sides = dict(zip("YX", image.size[::-1], strict=True))
    together = (
        image.is_rgb
        or "alpha" in image.metadata
        or image.metadata.get("photometric") == "separated"
    )
    return layout | (sides | {"S": image.channels} if together else {"C": image.channels} | sides)


def _paging(image: Raster) -> list[Axis]:
    return [axis for axis in image.paging if axis.length > 1]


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


def _samples(image: Raster, pixels: _Series) -> dict[str, Any]:
    """The pixels, with what each sample of one means."""
    metadata, axes = metadata_of(image), pixels.axes
    pixels = pixels._replace(labels=metadata.get("labels", ()))
    kind = metadata.get("photometric", "rgb" if image.is_rgb else "minisblack")
    if "palette" in metadata:
        colours = np.zeros((3, 256**image.pixels.itemsize), np.uint16)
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
