"""Warping an image as its content needs: labels by copying, flux in sum, and mosaics by colour."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import cv2
import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.matrices import affine
from tiepoint.algorithms.progress import Progress, silent
from tiepoint.algorithms.transform import Projective, Transform
from tiepoint.formats.annotations.embedded import outlines_follow
from tiepoint.formats.rasters.colours import in_colour
from tiepoint.formats.rasters.grid import Grid
from tiepoint.formats.rasters.labels import holds_names, with_labels
from tiepoint.formats.rasters.limits import check_size
from tiepoint.formats.rasters.metadata import described, metadata_of
from tiepoint.formats.rasters.raster import Raster
from tiepoint.formats.warping.photometry import area_power, card, is_mask
from tiepoint.formats.warping.sampling import warp, warp_on_demand

_AREA_SAMPLES = 128  # along each side, where the scale varies
_SAME_SCALE = 0.01  # a larger change of area could overflow integers, or round them away


@dataclass(frozen=True, eq=False)
class Warping:
    transform: Transform
    grid: Grid
    nearest: bool = False
    progress: Progress = silent
    labels: tuple[bool, ...] | None = None
    """Which channels hold labels, if that is known from more than the image shows."""
    on_demand: bool = False
    """Whether to leave the work until pixels are read, where the content allows."""

    def __call__(self, image: Raster) -> Raster:
        metadata = metadata_of(image)
        if "stored" in metadata:
            return in_colour(self(metadata["stored"]))
        if "palette" in metadata:
            result = self._indexed(image)
        elif "cards" in metadata:
            result = self._sky(image, image)
        else:
            result = self._by_channel(image)
        if "extensions" in metadata:
            result = described(result, extensions=partial(self._extensions, image))
        if "further" in metadata:
            result = described(
                result, further=partial(self._further, metadata["further"], image.size)
            )
        result = outlines_follow(result, image, lambda _: self.transform)
        return described(result, padded=image.usable is None)

    def _further(self, read: Callable[[], list[Raster]], size: tuple[int, int]) -> list[Raster]:
        """A slide's label stays as it is."""
        own = replace(self, labels=None)
        return [own(x) if x.size == size else x for x in read()]

    def _warp(self, image: Raster, nearest: bool) -> Raster:
        return warp(image, self.transform, self.grid, nearest=nearest, progress=self.progress)

    def _indexed(self, image: Raster) -> Raster:
        """The outside takes the palette's clear entry, if it has one."""
        clear = np.flatnonzero(metadata_of(image)["palette"][:, 3] == 0).tolist()
        outside = clear[0] if clear and image.nodata is None else image.nodata
        return replace(self._warp(replace(image, nodata=outside), True), nodata=image.nodata)

    def _copied(self, image: Raster) -> tuple[bool, ...]:
        return (True,) * image.channels if self.nearest else self.labels or holds_names(image)

    def _by_channel(self, image: Raster) -> Raster:
        copied = self._copied(image)
        image = with_labels(image, copied)
        if self.on_demand and metadata_of(image).get("photometric") != "separated":
            return warp_on_demand(image, self.transform, self.grid, copied)
        result = self._warp(image, all(copied))
        for channel in np.flatnonzero(copied).tolist() if not all(copied) else ():
            labels = replace(image, pixels=image.pixels[..., channel : channel + 1], overviews=())
            result.pixels[..., channel] = self._warp(labels, True).pixels[..., 0]
        return result

    def _extensions(self, main: Raster) -> list[Raster | bytes | None]:
        return [
            replace(self, nearest=self.nearest or is_mask(part, main))._sky(part, main)
            if isinstance(part, Raster)
            else part
            for part in metadata_of(main)["extensions"]()
        ]

    def _sky(self, image: Raster, main: Raster) -> Raster:
        """A FITS image, with its sum kept and with NaN for missing floats."""
        kind = image.pixels.dtype
        check_size("The warped image", *self.grid.size, image.pages * kind.itemsize)
        nearest = self.nearest or (kind.kind != "f" and self._copied(image)[0])
        power = 0 if nearest else area_power(image, main)
        gains = self._areas() ** power if power else np.ones(1)
        is_scaled = not np.allclose(gains, 1, rtol=0, atol=1e-9)
        working = image
        if is_scaled or kind.kind == "f":
            pixels = image.pixels.astype(np.result_type(kind, np.float32), copy=False)
            if image.nodata is not None:
                pixels = np.where(image.pixels == image.nodata, np.nan, pixels)
            working = replace(image, pixels=pixels, nodata=np.nan)
        is_mosaic = card(main, "BAYERPAT").upper() not in ("", "NONE") and not image.is_rgb
        result = (self._mosaic if is_mosaic else self._warp)(working, nearest)
        if is_scaled:
            result.pixels[...] *= gains[..., None]
        if kind.kind == "f" or np.abs(gains - 1).max() > _SAME_SCALE:
            return replace(result, nodata=None)
        if is_scaled:
            limits = np.iinfo(kind)
            counts = np.nan_to_num(result.pixels.round(), nan=image.nodata or 0)
            result = replace(result, pixels=counts.clip(limits.min, limits.max).astype(kind))
        return replace(result, nodata=image.nodata)

    def _areas(self) -> Floats:
        """How many of the image's pixels each one of the grid's covers."""
        back, size = self.transform.inverse, self.grid.size
        if isinstance(back, Projective) and back.is_affine:
            return np.array([back.scale_at(np.zeros(2)) ** 2])
        shares = (np.arange(_AREA_SAMPLES) + 0.5) / _AREA_SAMPLES
        with np.errstate(all="ignore"):
            slopes = back.jacobian(np.dstack(np.meshgrid(shares, shares)) * size - 0.5)
            areas = np.nan_to_num(np.abs(np.linalg.det(slopes)), nan=1).clip(1e-12, 1e12)
        return np.asarray(cv2.resize(areas.astype(np.float32), size))

    def _mosaic(self, image: Raster, nearest: bool) -> Raster:
        """Each of a Bayer pattern's four sites as an image of its own."""
        width, height = self.grid.size
        pixels = np.zeros((image.pages, height, width, image.channels), image.pixels.dtype)
        usable = np.zeros((height, width), bool)
        for x, y in product(*map(range, np.minimum(2, np.minimum(image.size, self.grid.size)))):
            to_full = Projective(affine(2 * np.eye(2), [x, y]))
            site = Raster.of(image.pixels[:, y::2, x::2], nodata=image.nodata)
            transform = to_full.then(self.transform).then(to_full.inverse)
            grid = Grid(((width + 1 - x) // 2, (height + 1 - y) // 2))
            warped = replace(self, transform=transform, grid=grid)._warp(site, nearest)
            pixels[:, y::2, x::2], usable[y::2, x::2] = warped.pixels, warped.usable
        return replace(image, pixels=pixels, grid=self.grid, usable=usable)
