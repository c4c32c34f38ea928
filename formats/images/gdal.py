"""What GDAL knows, through rasterio: map coordinates, masks and bands, and JPEG 2000 and VRT."""

import json
import os
import re
import shutil
import uuid
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO
from xml.etree import ElementTree

import numpy as np
import rasterio
import tifffile
from rasterio.control import GroundControlPoint
from rasterio.crs import CRS
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.windows import Window

from tiepoint.algorithms.arrays import Floats, Mask
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.matrices import apply, translation
from tiepoint.formats.atomic import check_room
from tiepoint.formats.images.tiff.tags import GDAL_TAGS, GEOKEY_TAGS, Tag
from tiepoint.formats.opening import first_bytes, read_text, reading
from tiepoint.formats.rasters.grid import Grid
from tiepoint.formats.rasters.limits import check_size, check_type
from tiepoint.formats.rasters.metadata import described, metadata_of
from tiepoint.formats.rasters.orientation import to_stored
from tiepoint.formats.rasters.raster import Raster
from tiepoint.formats.rasters.tiles import as_lazy, lazy_mask
from tiepoint.formats.rasters.transparency import with_nodata

_TO_CORNER = translation([0.5, 0.5])
_RGB = (ColorInterp.red, ColorInterp.green, ColorInterp.blue)
_DRIVERS = {"TIFF": "GTiff", "JPEG 2000": "JP2OpenJPEG", "WebP": "WEBP"}
_STALE = ("TIFFTAG_", "STATISTICS_", "EXIF_", "OVR_")  # kept elsewhere, or untrue of other pixels


@contextmanager
def _opened(path: Path, kind: str, **options: str) -> Iterator[Any]:
    """GDAL takes names in UTF-8, whatever the locale."""
    with (
        reading(path, kind),
        warnings.catch_warnings(action="ignore"),  # that an image is not georeferenced
        rasterio.open(
            os.fsencode(path.absolute()).decode(), driver=_DRIVERS.get(kind, kind), **options
        ) as dataset,
    ):
        yield dataset


def read_with_gdal(path: Path, kind: str) -> Raster:
    """The pixels alone."""
    if kind == "VRT":
        _check_sources(path, set())
    with _opened(path, kind) as dataset:
        if len(set(dataset.dtypes)) != 1:
            raise InputError(f"{path} has bands of different depths. Save them with one.")
        check_type(path, dataset.dtypes[0])
        depth = dataset.count * np.dtype(dataset.dtypes[0]).itemsize
        check_size(path, dataset.width, dataset.height, depth)
        pixels, colours = np.moveaxis(dataset.read(), 0, 2)[None], dataset.colorinterp
        image = Raster.of(np.ascontiguousarray(pixels), is_rgb=colours[:3] == _RGB, path=path)
        if colours == (ColorInterp.palette,):
            return described(image, palette=np.array([*dataset.colormap(1).values()], np.uint8))
        return described(image, alpha=colours[-1] == ColorInterp.alpha)


def _check_sources(path: Path, seen: set[Path]) -> None:
    """GDAL would fetch a VRT's sources from anywhere, and we download nothing."""
    with reading(path, "VRT"):
        elements = list(ElementTree.parse(path).iter())
    for element in elements:
        if element.tag.rpartition("}")[2].lower() in ("sourcefilename", "sourcedataset"):
            given = {name.lower(): value for name, value in element.attrib.items()}
            folder = path.parent if given.get("relativetovrt") == "1" else Path()
            if not (source := (folder / (element.text or "")).resolve()).is_file():
                raise InputError(f"{path} draws on {element.text}, which is no file here.")
            if source not in seen and b"<VRTDataset" in first_bytes(source):
                seen.add(source)
                _check_sources(source, seen)


def with_gdal_metadata(image: Raster, path: Path, kind: str) -> Raster:
    """With the place, mask and bands that GDAL finds in the file or beside it."""
    with _opened(path, kind) as dataset:
        points, points_crs = dataset.gcps
        if not dataset.transform.is_identity:
            image = image.placed(world=_world(dataset), crs=crs_text(dataset.crs))
        elif points:
            rows = [(p.col - 0.5, p.row - 0.5, p.x, p.y, p.z or 0) for p in points]
            image = image.placed(control_points=np.array(rows), crs=crs_text(points_crs))
        if dataset.mask_flag_enums[0] == [MaskFlags.per_dataset]:
            if as_lazy(image.pixels):
                image = replace(image, usable=lazy_mask(image.size, partial(_mask, path, kind)))
            else:
                image = replace(image, usable=dataset.read_masks(1) > 0)
        image = with_nodata(image, dataset.nodata)
        if dataset.count != image.channels:
            return image
        scaling = tuple(zip(dataset.scales, dataset.offsets, strict=True))
        tags = tuple(
            {key: text for key, text in dataset.tags(band).items() if not key.startswith(_STALE)}
            for band in range(dataset.count + 1)
        )
        if tags[0].get("AREA_OR_POINT") == "Area":
            del tags[0]["AREA_OR_POINT"]
        has_colours = not image.is_rgb and set(dataset.colorinterp) & set(_RGB)
        return described(
            image,
            channel_names=_texts(dataset.descriptions),
            value_units=_texts(dataset.units),
            scaling=scaling if set(scaling) != {(1, 0)} else (),
            band_colours=tuple(each.name for each in dataset.colorinterp) if has_colours else (),
            gdal_tags=tags if any(tags) else (),
        )


def read_world_file(path: Path) -> Floats | None:
    """3×3, from the column and row to the map; None if GDAL does not take it.

    GDAL is shown it beside a stand-in, as it would look for none beside a WebP or an AVIF.
    """
    numbers, folder = "\n".join(read_text(path).split()).encode(), uuid.uuid4().hex
    with (
        warnings.catch_warnings(action="ignore"),
        rasterio.MemoryFile(numbers, dirname=folder, filename="image.wld"),
        rasterio.MemoryFile(b"P5 1 1 255 \0", dirname=folder, filename="image.pgm") as image,
        image.open() as dataset,
    ):
        world = _world(dataset)
        is_read = dataset.transform != rasterio.Affine.identity() and np.isfinite(world).all()
        return world if is_read and not dataset.transform.is_degenerate else None


def _world(dataset: Any) -> Floats:
    return np.asarray(np.reshape(tuple(dataset.transform), (3, 3)) @ _TO_CORNER)


def _mask(path: Path, kind: str, rows: range, columns: range) -> Mask:
    with _opened(path, kind) as dataset:
        down, across = (
            (each.start, min(each.start + len(each) * each.step, side))
            for each, side in zip((rows, columns), dataset.shape, strict=True)
        )
        shape, window = (len(rows), len(columns)), Window.from_slices(down, across)
        return np.asarray(dataset.read_masks(1, out_shape=shape, window=window) > 0)


def _texts(given: tuple[str | None, ...]) -> tuple[str, ...]:
    return tuple(text or "" for text in given) if any(given) else ()


def crs_text(crs: CRS | None) -> str:
    code = crs and crs.to_epsg(confidence_threshold=100)
    return f"EPSG:{code}" if code and CRS.from_epsg(code) == crs else crs.to_wkt() if crs else ""


def usual_spelling(text: str) -> str:
    """As `crs_text` gives it. A system that is not known stays, to be named where it is needed."""
    try:
        return crs_text(parse_crs(text))
    except InputError:
        return text


def parse_crs(text: str) -> CRS:
    """From a code, WKT or a PROJ string, or from the GeoTIFF keys as JSON that version 1 stored."""
    with rasterio.Env(), warnings.catch_warnings(action="ignore"):
        try:
            if text.startswith("{"):
                return _crs_of_keys(**json.loads(text))
            # GDAL's own guessing would also open files and addresses.
            if re.fullmatch(r"(urn:ogc:def:crs:)?[a-z]\w*:[\d.]*:?\w+(\+\d+)?", text, re.I):
                return CRS.from_string(text)
            if text.isdecimal():
                return CRS.from_epsg(text)
            return CRS.from_proj4(text) if text.startswith("+") else CRS.from_wkt(text)
        except (ValueError, TypeError) as error:
            raise InputError(
                f"The coordinate system “{text[:80]}” is not known. Give a code such as "
                "EPSG:32633, WKT or a PROJ string."
            ) from error


def _crs_of_keys(entries: list[list[int]], numbers: list[float], text: str) -> CRS:
    values = [1, 1, 0, len(entries), *np.ravel(entries).tolist()], numbers, text
    tags = [(*tag, len(v), v, True) for tag, v in zip(GEOKEY_TAGS, values, strict=True) if v]
    tifffile.imwrite(file := BytesIO(), np.zeros((1, 1), np.uint8), extratags=tags)
    with rasterio.MemoryFile(file.getvalue()) as memory, memory.open() as dataset:
        return dataset.crs or CRS()


def esri_wkt(text: str) -> str:
    """As a .prj holds a system, if it can."""
    crs = parse_crs(text)
    with suppress(ValueError), rasterio.Env():
        return str(crs.to_wkt(version="WKT1_ESRI") or crs.to_wkt())
    return str(crs.to_wkt())


def _place_fields(grid: Grid, turn: Floats) -> dict[str, Any]:
    fields = {"crs": parse_crs(grid.crs) if grid.crs else None}
    if grid.world is not None:
        corners = grid.world @ np.linalg.inv(_TO_CORNER @ turn)
        return fields | {"transform": rasterio.Affine(*corners[:2].ravel())}
    if (rows := grid.control_points) is None:
        return fields
    rows = np.hstack([apply(_TO_CORNER @ turn, rows[:, :2]), rows[:, 2:]])
    ties = [GroundControlPoint(y, x, *place) for x, y, *place in rows.tolist()]
    return {"crs": fields["crs"] or CRS(), "gcps": ties}


def copy_placed(image: Raster, file: BinaryIO) -> None:
    """The image's own TIFF, with only its place changed. GDAL edits the copy under its name."""
    assert image.path
    fields = _place_fields(image.grid, to_stored(image))
    with image.path.open("rb") as original:
        shutil.copyfileobj(original, file)
    file.flush()
    with _opened(Path(file.name), "TIFF", mode="r+", IGNORE_COG_LAYOUT_BREAK="YES") as dataset:
        if "gcps" in fields:
            dataset.gcps = fields["gcps"], fields["crs"]
        else:
            dataset.transform, dataset.crs = fields["transform"], fields["crs"] or CRS()
    if (rest := Path(f"{file.name}.aux.xml")).exists():
        rest.unlink()
        raise InputError(f"A GeoTIFF cannot hold the coordinate system “{image.crs[:80]}”.")
    check_room(file)  # GDAL raises nothing if the disk fills while it closes a file


def gdal_tags(image: Raster) -> list[Tag]:
    """The TIFF tags in which GDAL states this image's place and bands, from a one-pixel copy."""
    grid, metadata = image.grid, metadata_of(image)
    profile = {"width": 1, "height": 1, "count": image.channels, "photometric": "minisblack"}
    profile |= {"nodata": image.nodata} | _place_fields(grid, np.eye(3))
    kind = np.float32 if image.pixels.dtype == np.float16 else image.pixels.dtype
    with warnings.catch_warnings(action="ignore"), rasterio.MemoryFile() as memory:
        with memory.open(driver="GTiff", dtype=kind, **profile) as dataset:
            if "scaling" in metadata:
                dataset.scales, dataset.offsets = zip(*metadata["scaling"], strict=True)
            if "band_colours" in metadata:
                dataset.colorinterp = [ColorInterp[name] for name in metadata["band_colours"]]
            for band, name in enumerate(metadata.get("channel_names", ()), 1):
                dataset.set_band_description(band, name)
            for band, unit in enumerate(metadata.get("value_units", ()), 1):
                dataset.set_band_unit(band, unit)
            for band, tags in enumerate(metadata.get("gdal_tags", ())):
                dataset.update_tags(
                    band, **{k: v for k, v in tags.items() if k not in ("bidx", "ns")}
                )
        written = memory.read()
    with tifffile.TiffFile(BytesIO(written)) as tiff:
        found: list[Any] = [tag.astuple() for tag in tiff.pages.first.tags if tag.code in GDAL_TAGS]
    if grid.crs and GEOKEY_TAGS[0][0] not in (tag[0] for tag in found):
        raise InputError(f"A GeoTIFF cannot hold the coordinate system “{grid.crs[:80]}”.")
    text = tifffile.DATATYPE.ASCII
    return [
        (code, kind, count, value.rstrip(b"\0") if kind == text else value, False)
        for code, kind, count, value, _ in found
    ]
