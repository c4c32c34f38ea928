"""FITS images. Row 0 is the first row stored, as in astropy and SExtractor."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
from astropy.io import fits

from tiepoint.algorithms.arrays import in_native_order
from tiepoint.formats.images.limits import check_size
from tiepoint.formats.opening import reading
from tiepoint.vision.raster import Raster


def read_fits(path: Path) -> Raster:
    """The first image in a file that `holds_picture`."""
    with opened_fits(path) as units:
        return _image(next(filter(_is_picture, units)), path)


def holds_picture(path: Path) -> bool:
    """From the headers alone."""
    with opened_fits(path) as units:
        return any(map(_is_picture, units))


def write_fits(file: BinaryIO, image: Raster) -> None:
    cube = np.moveaxis(image.pixels, 3, 1)
    cube = cube.squeeze(tuple(axis for axis in (0, 1) if cube.shape[axis] == 1))
    fits.PrimaryHDU(cube.astype(np.float32) if cube.dtype == np.float16 else cube).writeto(file)


@contextmanager
def opened_fits(path: Path) -> Iterator[fits.HDUList]:
    # Real headers break the standard in many harmless ways, and astropy warns of each.
    with (
        reading(path, "FITS"),
        warnings.catch_warnings(action="ignore"),
        path.open("rb") as file,
        fits.open(file, memmap=False) as units,
    ):
        yield units


def _is_picture(unit: fits.ImageHDU) -> bool:
    return bool(unit.is_image and len(unit.shape) >= 2)


def _image(unit: fits.ImageHDU, path: Path) -> Raster:
    *planes, height, width = unit.shape
    check_size(path, width, height, math.prod(planes) * abs(unit.header["BITPIX"]) // 8)
    is_rgb = planes == [3]
    cube = unit.data.reshape(-1, 3 if is_rgb else 1, height, width)
    return Raster.of(np.moveaxis(in_native_order(cube), 1, 3), is_rgb=is_rgb, path=path)
