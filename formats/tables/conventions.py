"""Where each program puts its origin, and in which unit it writes positions."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.formats.rasters.grid import Grid
from tiepoint.formats.suffixes import XYLIST_SUFFIXES
from tiepoint.formats.tables.columns import Columns, UnknownColumns, split_name
from tiepoint.formats.units import CALIBRATED, as_in_imagej

if TYPE_CHECKING:
    from tiepoint.formats.tables.table import Table

_CORNER = 0.5
_IMAGEJ_ONLY = {"XM", "StdDev", "IntDen", "RawIntDen", "Circ.", "Perim.", "%Area", "Feret", "BX"}
_SPACE_AS_NAME = re.compile(r'^"? +"?[,;|\t]"? *\w|\w *"?[,;|\t]"? +"?([,;|\t\r\n])')
_QUPATH_EXTRAS = {"c", "z", "t", "class", "name", "color", ""}
_MOST_OF_IT = 0.75  # of an image's side


@dataclass(frozen=True, eq=False)
class Convention:
    offset: Floats | float = 0.0
    """The pixels that the program adds to our coordinates."""

    def unit_on(self, grid: Grid, points: Floats, path: Path | None) -> str:
        """The unit of a table that names none, once its image is known; empty for pixels."""
        return ""

    def to_pixels(self, written: Floats, pixel: tuple[float, float], grid: Grid) -> Floats:
        """From a physical unit, in which a pixel has that size."""
        return np.asarray(written / pixel - self.offset)

    def physical(self, written: Floats, pixel: tuple[float, float], grid: Grid) -> Self:
        """Once these positions are known to be in a unit in which a pixel has that size."""
        return self

    def in_stated_unit(self) -> Self:
        """After a person has said what the unit is."""
        return self


@dataclass(frozen=True, eq=False)
class FitsConvention(Convention):
    """SExtractor and astrometry.net count pixels from 1, and show the first row at the bottom."""

    offset: Floats | float = 1.0


@dataclass(frozen=True, eq=False)
class ImagejConvention(Convention):
    """ImageJ writes a calibrated image's physical units under the same bare names as pixels."""

    areas: Floats | None = None
    names: Columns = ("X", "Y")
    is_undecided: bool = True

    def unit_on(self, grid: Grid, points: Floats, path: Path | None) -> str:
        if not self.is_undecided or not grid.pixel_size:
            return ""
        pixel, unit = as_in_imagej(grid.pixel_size, grid.unit)
        is_counted = self.areas is not None and np.nansum(self.areas) > 0
        if is_counted and not _whole(np.array([pixel[0] * pixel[1]]), 1e-6):
            return ""  # whole areas are counts of pixels
        readings = points, self.to_pixels(points + self.offset, pixel, grid)
        if np.allclose(*readings, atol=0.01, equal_nan=True):
            return ""
        as_pixels, as_physical = (_fit(reading, grid) for reading in readings)
        if as_pixels != as_physical:
            return CALIBRATED if as_physical > as_pixels else ""
        names = tuple(f"{name} [{each}]" for each in (unit, "px") for name in self.names)
        cause = f"ImageJ does not say whether these positions are in {unit} or in pixels"
        raise UnknownColumns(path or Path(), names, cause)

    def to_pixels(self, written: Floats, pixel: tuple[float, float], grid: Grid) -> Floats:
        return np.asarray(written / pixel + grid.origin - self.offset)

    def physical(self, written: Floats, pixel: tuple[float, float], grid: Grid) -> Self:
        if self.areas is not None:
            return self.in_stated_unit()
        offset = _offset_without_areas(written / pixel + grid.origin, self.names, 0.02)
        return replace(self.in_stated_unit(), offset=offset)

    def from_pixels(self, points: Floats, pixel: tuple[float, float], grid: Grid) -> Floats:
        return np.asarray((points + self.offset - grid.origin) * pixel)

    def in_stated_unit(self) -> Self:
        return replace(self, is_undecided=False)


def convention_of(table: "Table", x: int, y: int, written: Floats) -> tuple[Convention, str]:
    """For positions in those columns; and their unit, which is empty for pixels or none."""
    name, unit = table.header[x], split_name(table.header[x])[1]
    if name.upper().endswith("_IMAGE") or table.path.suffix.lower() in XYLIST_SUFFIXES:
        return FitsConvention(), unit
    if name.upper() in ("X", "XM") and _is_from_imagej(table, x):
        return _imagej(table, x, y, written)
    return Convention(_CORNER if counts_from_corner(table.header, x) else 0.0), unit


def counts_from_corner(header: tuple[str, ...], x: int) -> bool:
    """Whether this is ThunderSTORM's or QuPath's header."""
    names = [name.casefold() for name in header]
    if re.fullmatch(r"x \[\w+\]", names[x]):
        return names[x] == "x [nm]" or "frame" in names
    if names[:2] == ["x", "y"] and set(names[2:]) <= _QUPATH_EXTRAS:
        return "color" in names or names[-1] == ""  # QuPath ends its header with a tab
    return bool(re.fullmatch(r"centroid x \S+", names[x]))


def is_numbered_by_imagej(table: "Table") -> bool:
    """Its rows are numbered from 1 under a space, where pandas has nothing and starts from 0."""
    names = {table.header[column] for column in table.numeric}
    return " " in names or ("" in names and any(map(_SPACE_AS_NAME.search, table.preamble)))


def _is_from_imagej(table: "Table", x: int) -> bool:
    if is_numbered_by_imagej(table):
        return True
    if table.header[x].islower():
        return False
    if _IMAGEJ_ONLY.intersection(table.header):
        return True
    if table.header[0]:
        return " ".join(table.header[:x]).removeprefix("Label ").startswith("Area Mean Min Max")
    return "Area" in table.header[:x] and next(table.rows())[1][0].strip() == "1"


def _imagej(table: "Table", x: int, y: int, written: Floats) -> tuple[Convention, str]:
    """ImageJ measures centroids from a pixel's corner, and clicks, which have no area, as we do."""
    names = table.header[x], table.header[y]
    if (area := table.find("Area")) is None:
        # With nothing measured, only ImageJ's fixed decimals tell its centroids from a plain list.
        is_list = (
            len(table.header) == 3 and names[0].upper() == "X" and not _has_fixed_decimals(table, x)
        )
        offset = 0.0 if is_list else _offset_without_areas(written, names, 0)
        return ImagejConvention(offset, None, names), ""
    areas = table.numbers([area])
    offsets = np.where(areas == 0, 0.0, _CORNER)
    if _whole(areas, 0):
        return ImagejConvention(offsets, areas, names), ""
    return ImagejConvention(offsets, areas, names, is_undecided=False), CALIBRATED


def _offset_without_areas(pixels: Floats, names: Columns, tolerance: float) -> float:
    """Whole pixels are clicks."""
    return 0.0 if names[0].upper() == "X" and _whole(pixels, tolerance) else _CORNER


def _has_fixed_decimals(table: "Table", column: int) -> bool:
    return len({len(re.sub(r"^[^.,]*", "", cell.strip())) for cell in table.cells(column)}) == 1


def _whole(values: Floats, tolerance: float) -> bool:
    return not (np.abs(values - values.round()) > tolerance).any()


def _fit(points: Floats, grid: Grid) -> int:
    """0 for points that leave the image, 1 for those that lie on it, and 2 if they fill it."""
    low, high = np.nanmin(points, 0), np.nanmax(points, 0)
    if (low < -1).any() or (high > grid.size).any():
        return 0
    return 1 + bool(((high - low) / grid.size).max() > _MOST_OF_IT)
