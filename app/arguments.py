"""Turns what callers pass to the public functions into checked records."""

import os
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from tiepoint.algorithms.arrays import Pixels, as_numbers
from tiepoint.algorithms.choices import Detector, Method, Model
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.options import Options
from tiepoint.formats.rasters.on_demand import mask_where
from tiepoint.formats.rasters.raster import Axis, PlaneChoice, Raster
from tiepoint.formats.rasters.tiles import as_lazy
from tiepoint.formats.rasters.volume import Volume
from tiepoint.formats.records import PointTable, Source, dimensions_of, has_depth

MaskLike = str | os.PathLike[str] | ArrayLike
Given = MaskLike | Source
Choice = TypeVar("Choice", bound=StrEnum)


def as_source(given: Given, name: str, kind: type[Source] | None = None) -> Source:
    """A file's or an array's contents. With no `kind`, an n×2 or n×3 array is a table.

    A `Volume` is any input of a match in 3-D, of which an array is Z×Y×X unless it is n×3.
    """
    if isinstance(given, str | os.PathLike):
        from tiepoint.formats.sources import read_source

        name, given = os.fspath(given), read_source(Path(given))
    if isinstance(given, Raster | PointTable):
        if kind and kind is not Volume and not isinstance(given, kind):
            what = "an image" if isinstance(given, Raster) else "a point table"
            raise InputError(f"{name} is {what}. Use tiepoint.match, which takes either kind.")
        return given
    array = as_numbers(given, name)
    if kind is PointTable or (kind is not Raster and array.shape[1:] in ((2,), (3,))):
        return _table(array, name)
    if kind is Volume:
        return _stack(array, name)
    return _image(array, name)


def in_units_of(source: Source, other: Source) -> Source:
    """A table in a physical unit, put into a calibrated image's pixels; or one of coordinates, on
    the plane that it shares with the other input. All else stays as it is.
    """
    if isinstance(source, PointTable) and source.coordinates:
        from tiepoint.formats.places.planes import on_shared_plane

        return on_shared_plane(source, other)
    if isinstance(source, PointTable) and isinstance(other, Raster) and other.pixel_size:
        return source.in_pixels(other.grid, other.path)
    return source


def beside_other(source: Source, other: Source) -> Source:
    """In the other's units, and with a table's z among its coordinates if both have depth."""
    if isinstance(source, PointTable) and dimensions_of(source) == 3:
        return source
    source = in_units_of(source, other)
    if isinstance(source, PointTable) and source.has_depth and has_depth(other):
        return source.in_space(other)
    return source


def in_same_units(a: Source, b: Source) -> tuple[Source, Source]:
    return beside_other(a, b), beside_other(b, a)


class Subject(NamedTuple):
    """One side of a match."""

    whole: Source
    """A table, or one page and channel of an image."""
    part: Source
    """What masks and regions leave of that."""


def subject_of(
    source: Source, plane: PlaneChoice, mask: MaskLike | None, name: str = ""
) -> Subject:
    whole = plane_of(source, plane)
    return Subject(whole, masked(whole, mask, name))


def plane_of(source: Source, plane: PlaneChoice) -> Source:
    """An image holding that plane alone; a table as it is."""
    if isinstance(source, Volume):
        return source.chosen(plane.page, plane.channel)
    return source if isinstance(source, PointTable) else source.narrowed(*plane)


def masked(source: Source, mask: MaskLike | None, name: str = "") -> Source:
    """The source less what a mask rules out: an image's pixels, or a table's points."""
    if mask is None:
        return source
    if isinstance(mask, str | os.PathLike):
        usable, name = _read_mask(mask), name or f"The mask {mask}"
    else:
        usable = _lit(as_numbers(mask, name))
    if isinstance(source, PointTable):
        usable = _points_allowed(source, np.asarray(usable), name)
    elif usable.shape != source.size[::-1]:
        raise InputError(f"{name} has shape {usable.shape}, but its image has {source.size[::-1]}.")
    return limited_to(source, usable)


def limited_to(source: Source, usable: Pixels) -> Source:
    """Only the usable pixels of an image, or rows of a table. The other rows become NaN."""
    if isinstance(source, PointTable):
        return replace(source, points=np.where(usable[:, None], source.points, np.nan))
    return replace(source, usable=usable if source.usable is None else usable & source.usable)


def as_options(
    method: str,
    model: str,
    detector: str,
    keypoints: int | None,
    mirror: bool,
    known_pairs: ArrayLike | None = None,
    *,
    stiffness: float = 1.0,
) -> Options:
    known = np.atleast_2d(as_numbers(() if known_pairs is None else known_pairs, "known_pairs"))
    if known.size and (known.shape[1:] not in ((4,), (6,)) or not np.isfinite(known).all()):
        raise InputError(
            "known_pairs must be k×4 rows of finite numbers: xa, ya, xb, yb; or k×6, with z."
        )
    return Options(
        _choice(Method, method),
        _choice(Model, model),
        _choice(Detector, detector),
        keypoints,
        stiffness=stiffness,
        mirror=bool(mirror),
        known_pairs=known.astype(float) if known.size else np.empty((0, 4)),
    )


def _choice(choices: type[Choice], word: str) -> Choice:
    try:
        return choices(word)
    except ValueError:
        name = choices.__name__.lower()
        raise InputError(
            f"No {name} is called {word!r}. Choose from {', '.join(choices)}."
        ) from None


def _table(array: Pixels, name: str) -> PointTable:
    if array.size and array.shape[1:] not in ((2,), (3,)):
        raise InputError(
            f"{name} must be n×2 rows of (x, y), or n×3, but its shape is {array.shape}."
        )
    if array.shape[1:] == (3,) and np.isfinite(array[:, 2]).any():
        z = np.where(np.isfinite(array[:, 2]), array[:, 2], np.nan).astype(float)
        return PointTable(array[:, :2].astype(float), z=z)
    array = array[:, :2] if array.ndim == 2 else array
    return PointTable(array.astype(float).reshape(-1, 2))


def _stack(array: Pixels, name: str) -> Raster:
    if array.ndim != 3 or not array.size:
        raise InputError(f"{name} must be a Z×Y×X stack, but its shape is {array.shape}.")
    pixels = array.view(np.uint8) if array.dtype == bool else array
    return Raster.of(pixels[..., None], page_axes=(Axis("Z", len(array)),))


def _image(array: Pixels, name: str) -> Raster:
    pixels = array[..., None] if array.ndim == 2 else array
    if pixels.ndim != 3 or pixels.shape[2] not in (1, 3, 4) or not pixels.size:
        raise InputError(f"{name} must be H×W or H×W×3 (RGB), but its shape is {array.shape}.")
    pixels = pixels.view(np.uint8) if pixels.dtype == bool else pixels
    opaque = pixels[..., 3] > 0 if pixels.shape[2] == 4 else None
    return Raster.of(pixels[None, ..., :3], is_rgb=pixels.shape[2] > 1, usable=opaque)


def _read_mask(path: str | os.PathLike[str]) -> Pixels:
    image = as_source(path, "The mask")
    if not isinstance(image, Raster):
        raise InputError(f"{image.path} is a table, but a mask must be an image.")
    if as_lazy(image.pixels):
        lit = mask_where(image, lambda pixels: np.asarray(_lit(pixels).any(axis=2)))
    else:
        lit = np.asarray(_lit(image.pixels[0]).any(axis=2))
    return lit if image.usable is None else lit & image.usable


def _lit(mask: Pixels) -> Pixels:
    """A missing value rules a place out, as zero does."""
    return np.asarray(np.nan_to_num(mask) != 0)


def _points_allowed(table: PointTable, usable: Pixels, name: str) -> Pixels:
    if usable.shape == (len(table.points),):
        return usable
    if usable.ndim != 2 or not usable.size:
        raise InputError(
            f"{name} must be an image, or hold one value for each of the table's rows."
        )
    pixel = np.floor(table.points[:, :2] + 0.5)
    allowed = np.asarray(((pixel >= 0) & (pixel < usable.shape[::-1])).all(1))
    columns, rows = pixel[allowed].astype(int).T
    allowed[allowed.copy()] = usable[rows, columns]
    return allowed
