"""The ways in which a file marks missing pixels, each turned into the raster's mask."""

from dataclasses import replace

import numpy as np

from tiepoint.algorithms.arrays import Mask
from tiepoint.formats.rasters.on_demand import mask_where
from tiepoint.formats.rasters.raster import Raster
from tiepoint.formats.rasters.tiles import as_lazy

_HUGE = 1e30  # programs round the extreme of a float, as a no-data value, in several ways


def with_alpha(image: Raster) -> Raster:
    """Unless the last channel hides everything: some programs leave an unused one at zero."""
    if "alpha" not in image.metadata:
        return image
    if as_lazy(image.pixels):
        coarsest = np.asarray((image.pixels, *image.overviews)[-1][0, ..., -1])
        opaque = mask_where(image, lambda pixels: pixels[..., -1] > 0)
        return _masked(image, opaque) if image.pages == 1 and coarsest.any() else image
    opaque = np.asarray((image.pixels[..., -1] > 0).any(0))
    return _masked(image, opaque) if opaque.any() else image


def with_nodata(image: Raster, nodata: float | None) -> Raster:
    pixels = image.pixels
    if nodata is None:
        return image
    if pixels.dtype.kind != "f":
        limits = np.iinfo(pixels.dtype)
        if not (limits.min <= nodata <= limits.max and nodata == int(nodata)):
            return image
        nodata = int(nodata)
    elif _HUGE < abs(nodata) < np.inf:
        nodata = float(
            pixels.dtype.type(np.sign(nodata) * min(abs(nodata), float(np.finfo(pixels.dtype).max)))
        )
        if not as_lazy(pixels):
            pixels = np.where(pixels * np.sign(nodata) > _HUGE, nodata, pixels).astype(pixels.dtype)
    else:
        nodata = float(pixels.dtype.type(nodata))
    if as_lazy(pixels):  # each read looks for the value
        return replace(image, nodata=nodata)
    present = ~np.isnan(pixels) if np.isnan(nodata) else pixels != nodata
    return _masked(replace(image, pixels=pixels, nodata=nodata), np.asarray(present.any((0, 3))))


def needs_mask(image: Raster) -> bool:
    """Whether there are missing pixels that the values themselves do not show."""
    shown = image.nodata is not None or "alpha" in image.metadata
    if shown or image.usable is None or image.usable.all():
        return False
    return "padded" not in image.metadata


def _masked(image: Raster, usable: Mask) -> Raster:
    if usable.all():
        return image
    return replace(image, usable=usable if image.usable is None else usable & image.usable)
