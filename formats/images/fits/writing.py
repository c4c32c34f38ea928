"""Writing FITS: the image with its cards and its grid's WCS, among the input's other units."""

import warnings
from collections.abc import Callable
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

import numpy as np
from astropy.io import fits

from tiepoint.algorithms.errors import InputError
from tiepoint.formats.images.fits.stored import BLOCK
from tiepoint.formats.images.fits.wcs import as_header, as_text, joined
from tiepoint.formats.images.fits.wcs_tables import added_to
from tiepoint.formats.images.notes import as_notes
from tiepoint.formats.rasters.grid import Grid
from tiepoint.formats.rasters.metadata import cannot_hold, metadata_of
from tiepoint.formats.rasters.raster import Raster
from tiepoint.formats.rasters.transparency import needs_mask

_LENIENT = "silentfix+ignore"


def fits_content(image: Raster, path: Path) -> Callable[[BinaryIO], None]:
    metadata, grid = metadata_of(image), image.grid
    lost = {
        "map coordinates": grid.is_on_map,
        "mask": needs_mask(image) and image.pixels.dtype.kind != "f",
        "palette": "palette" in metadata,
        "CMYK inks": metadata.get("photometric") == "separated",
        "inverted tones": "photometric" in metadata,
        "band scale and unit": "scaling" in metadata or "value_units" in metadata,
    }
    for name in filter(lost.get, lost):
        raise cannot_hold(path, name)
    parts = metadata["extensions"]() if "extensions" in metadata else [None]
    whole = [image if part is None else part for part in parts]
    return partial(_write, parts=_with_tables(whole, grid, path) if grid.wcs_tables else whole)


def _with_tables(parts: list[Raster | bytes], grid: Grid, path: Path) -> list[Raster | bytes]:
    copied = [part for part in parts[1:] if isinstance(part, bytes)]
    others = fits.HDUList.fromstring(
        fits.PrimaryHDU().header.tostring().encode() + b"".join(copied)
    )
    try:
        wcs, tables = added_to(as_header(grid.wcs), grid.wcs_tables, others[1:])
    except ValueError as error:
        raise InputError(f"{path} cannot hold {error}.") from error
    placed = [part if isinstance(part, bytes) else part.placed(wcs=as_text(wcs)) for part in parts]
    return [*placed, *map(_extension_bytes, tables)]


def _extension_bytes(unit: fits.ImageHDU) -> bytes:
    fits.HDUList([fits.PrimaryHDU(), unit]).writeto(buffer := BytesIO(), output_verify=_LENIENT)
    return buffer.getvalue()[BLOCK:]


def _write(file: BinaryIO, parts: list[Raster | bytes]) -> None:
    """A FITS file is its units, one after another."""
    with warnings.catch_warnings(action="ignore"):  # of the input's harmless breaches
        for index, part in enumerate(parts):
            if isinstance(part, bytes):
                file.write(part)
            elif index == 0:
                primary = _unit(part, fits.PrimaryHDU)
                primary.header.set("EXTEND", True, after=f"NAXIS{len(primary.shape)}")
                primary.writeto(file, output_verify=_LENIENT)
            else:
                file.write(_extension_bytes(_unit(part, fits.ImageHDU)))


def _unit(image: Raster, kind: type[fits.ImageHDU]) -> fits.ImageHDU:
    cube = np.moveaxis(image.pixels, 3, 1)
    if cube.dtype.kind == "f":
        cube = cube.astype(np.result_type(cube.dtype, np.float32))
        if image.nodata is not None:
            cube[cube == image.nodata] = np.nan
        if image.usable is not None:
            cube[..., ~image.usable] = np.nan
    lengths = [axis.length for axis in image.page_axes] or [image.pages] * (image.pages > 1)
    cube = cube.reshape(*lengths, *cube.shape[1 if image.channels > 1 else 2 :])
    header = joined(
        as_header(metadata_of(image).get("cards", "")), as_header(image.grid.wcs), cube.ndim
    )
    for line in as_notes(image, "cards", "wcs").splitlines():
        header.add_comment(line.encode("unicode_escape").decode())
    unit = kind(cube, header)
    if image.nodata is not None and cube.dtype.kind != "f":
        unit.header["BLANK"] = int(image.nodata) - unit.header.get("BZERO", 0)
    return unit
