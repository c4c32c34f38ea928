"""Writing an image with every page, channel and bit, or saying why a format cannot."""

from functools import partial
from pathlib import Path

import cv2
import numpy as np

from tiepoint.algorithms.errors import InputError
from tiepoint.formats.atomic import Content
from tiepoint.formats.images.transparency import has_alpha
from tiepoint.formats.suffixes import FITS_SUFFIXES, TIFF_SUFFIXES
from tiepoint.vision.raster import Raster

_DEPTHS = {
    ".png": ("uint8", "uint16"),
    ".jpg": ("uint8",),
    ".jpeg": ("uint8",),
    ".bmp": ("uint8",),
    ".webp": ("uint8",),
}


def image_content(image: Raster, path: Path) -> Content:
    suffix = path.suffix.lower()
    if suffix in TIFF_SUFFIXES:
        from tiepoint.formats.images.tiff import write_tiff

        return partial(write_tiff, image=image)
    if suffix in FITS_SUFFIXES:
        from tiepoint.formats.images.fits import write_fits

        return partial(write_fits, image=image)
    if suffix not in _DEPTHS:
        raise InputError(f"Cannot write {path}: name an image .tif, .png, .jpg or .fits.")
    if loss := _loss(image, suffix):
        raise InputError(f"{path} cannot hold the image's {loss}. Write a .tif instead.")
    order = {1: [0], 2: [0, 0, 0, 1], 3: [2, 1, 0], 4: [2, 1, 0, 3]}[image.channels]
    encoded, data = cv2.imencode(suffix, np.take(image.pixels[0], order, axis=2))
    if not encoded:
        raise InputError(f"{path} cannot hold an image of this size. Write a .tif instead.")
    return data.tobytes()


def _loss(image: Raster, suffix: str) -> str:
    if image.pages > 1:
        return f"{image.pages} pages"
    if image.pixels.dtype.name not in _DEPTHS[suffix]:
        return f"{image.pixels.dtype.name} pixels"
    with_alpha = suffix in (".png", ".webp") and (image.is_rgb or has_alpha(image))
    if image.channels not in ((1, 2, 3, 4) if with_alpha else (1, 3)):
        return f"{image.channels} channels"
    return ""
