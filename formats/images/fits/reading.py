"""Reading FITS images. Row 0 is the first row stored, as in astropy and SExtractor."""

import math
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
from astropy.io import fits

from tiepoint.algorithms.arrays import in_native_order
from tiepoint.formats.images.fits.stored import stored_bytes
from tiepoint.formats.images.fits.wcs import as_text, split_wcs
from tiepoint.formats.images.fits.wcs_tables import tables_of
from tiepoint.formats.opening import reading
from tiepoint.formats.rasters.limits import check_size
from tiepoint.formats.rasters.metadata import described
from tiepoint.formats.rasters.raster import Axis, Raster
from tiepoint.formats.rasters.transparency import with_nodata

_STRUCTURE = re.compile(
    r"SIMPLE|XTENSION|BITPIX|NAXIS\d*|EXTEND|[PG]COUNT|BSCALE|BZERO|BLANK|CHECKSUM|DATA(SUM|MIN|MAX)"
)
_OF_A_CHIP = ("CRVAL1", "CRVAL2", "CRPIX1", "CRPIX2", "DETSEC", "CCDNAME", "CCDCHIP", "CCDNUM")


def read_fits(path: Path) -> Raster:
    """The first image in a file that `holds_picture`."""
    with opened_fits(path) as units:
        main = next(filter(_is_picture, units))
        image = _image(main, path)
        if len(units) == 1:
            return image
        image = image.placed(wcs_tables=tables_of(main.header, units))
        has_more = any(unit.size for unit in units if unit is not main)
        return described(image, extensions=partial(_extensions, path), has_more_data=has_more)


def holds_picture(path: Path) -> bool:
    """From the headers alone."""
    with opened_fits(path) as units:
        return any(map(_is_picture, units))


@contextmanager
def opened_fits(path: Path, as_stored: bool = False) -> Iterator[fits.HDUList]:
    # Real headers break the standard in many harmless ways, and astropy warns of each.
    with (
        reading(path, "FITS"),
        warnings.catch_warnings(action="ignore"),
        path.open("rb") as file,
        fits.open(file, memmap=False, disable_image_compression=as_stored) as units,
    ):
        yield units


def _is_picture(unit: fits.ImageHDU) -> bool:
    return bool(unit.is_image and len(unit.shape) >= 2)


def on_main_grid(units: fits.HDUList) -> list[fits.ImageHDU]:
    """The first image, and those that share its pixels' places."""
    pictures = list(filter(_is_picture, units))
    # A chip's errors and flags have its EXTVER, but often no WCS of their own.
    chips = {unit.ver: unit for unit in reversed(pictures)}
    return [
        unit
        for unit in pictures
        if _shares_grid(unit, pictures[0])
        and (unit.ver == pictures[0].ver or _states_same_place(chips[unit.ver], pictures[0]))
    ]


def _extensions(path: Path) -> list[Raster | bytes | None]:
    found: list[Raster | bytes | None] = []
    with opened_fits(path) as units:
        pictures = on_main_grid(units)
        for unit in units:
            if unit in pictures:
                found.append(None if unit is pictures[0] else _image(unit, path))
            else:
                found.append(b"".join(stored_bytes(unit)))
    return found


def _shares_grid(unit: fits.ImageHDU, main: fits.ImageHDU) -> bool:
    """Another chip of a mosaic has the same size, but its own place on the sky and the camera."""
    keys = [key for key in _OF_A_CHIP if key in unit.header]
    same_place = all(unit.header[key] == main.header.get(key, unit.header[key]) for key in keys)
    return bool(unit.shape[-2:] == main.shape[-2:] and same_place)


def _states_same_place(unit: fits.ImageHDU, main: fits.ImageHDU) -> bool:
    is_stated = any(key in unit.header and key in main.header for key in _OF_A_CHIP)
    return is_stated and _shares_grid(unit, main)


def _image(unit: fits.ImageHDU, path: Path) -> Raster:
    *planes, height, width = unit.shape
    check_size(path, width, height, math.prod(planes) * abs(unit.header["BITPIX"]) // 8)
    is_rgb, header = planes == [3], unit.header
    blank = header["BLANK"] + header.get("BZERO", 0) if "BLANK" in header else None
    cube = in_native_order(unit.data.reshape(-1, 3 if is_rgb else 1, height, width))
    rest, wcs = split_wcs(
        fits.Header(c for c in header.cards if not _STRUCTURE.fullmatch(c.keyword))
    )
    image = Raster.of(
        np.moveaxis(cube, 1, 3),
        is_rgb=is_rgb,
        page_axes=() if is_rgb else tuple(Axis("I", length) for length in planes),
        path=path,
        metadata={"cards": re.sub(r"(\n? {80})+$", "", as_text(rest))},
    )
    return with_nodata(image.placed(wcs=as_text(wcs)), None if cube.dtype.kind == "f" else blank)
