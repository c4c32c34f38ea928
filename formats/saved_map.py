"""A map with what it was found between: all that applying it to other files needs."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.choices import Verdict
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.transform import Transform
from tiepoint.formats.places.place import Place, System, place_of
from tiepoint.formats.rasters.grid import Grid
from tiepoint.formats.rasters.raster import Axis, Raster
from tiepoint.formats.rasters.volume import Volume
from tiepoint.formats.records import Match, Source, bounds_of


@dataclass(frozen=True, eq=False)
class Space:
    """One side of a map."""

    grid: Grid
    """For a table, a pixel for each of its units, from zero to its furthest point."""
    is_image: bool
    unit: str
    """The unit of the coordinates; empty for pixels."""
    path: Path | None
    box: tuple[float, ...] | None = None
    """Left, top, right and bottom of a table of coordinates, whose `grid` is only its plane."""
    depth: Axis | None = None
    """The slices, for a map in 3-D."""

    @classmethod
    def of(cls, source: Source) -> Self:
        if isinstance(source, Volume):
            return cls(source.grid, True, "", source.path, depth=source.depth)
        if isinstance(source, Raster):
            return cls(source.grid, True, "", source.path)
        if source.plane and (source.plane.crs or source.plane.wcs):
            (left, top), (right, bottom) = bounds_of(source).tolist()
            return cls(source.plane, False, "", source.path, (left, top, right, bottom))
        width, height, *deep = np.ceil(
            source.points.max(0, initial=0, where=np.isfinite(source.points))
        )
        pixel = ((1.0, 1.0), source.unit) if source.unit else source.converted_by or (None, "")
        world = source.plane.world if source.plane else None
        grid = Grid((int(width) + 1, int(height) + 1), pixel[0], pixel[1], world)
        step = 1.0 if source.unit else source.z_step
        depth = Axis("Z", int(deep[0]) + 1, step, pixel[1]) if deep else None
        return cls(grid, False, source.unit, source.path, depth=depth)

    @property
    def is_plane(self) -> bool:
        """Whether it is a table of map or sky coordinates."""
        return not self.is_image and self.grid.is_placed

    @property
    def place(self) -> Place | None:
        return place_of(self.grid)

    @property
    def system(self) -> System | None:
        return self.place.system if self.place else None

    @property
    def bounds(self) -> Floats:
        return np.reshape(self.box or (0, 0, *self.grid.size), (2, 2))

    def grid_for(self, image: Raster) -> Grid:
        """A table has no edge, so an image warped to it keeps its size, or grows to hold it."""
        if self.is_image:
            return self.grid
        width, height = map(max, self.grid.size, image.size)
        return replace(self.grid, size=(width, height))


@dataclass(frozen=True, eq=False)
class SavedMap:
    transform: Transform
    verdict: Verdict
    reason: str
    a: Space
    b: Space

    @classmethod
    def of(cls, match: Match) -> Self:
        result = match.result
        if result.transform is None:
            raise InputError(f"There is no map to apply. {result.why_no_map}")
        return cls(
            result.transform, result.verdict, result.reason, Space.of(match.a), Space.of(match.b)
        )

    def mapped_rows(self, points: Floats, path: Path) -> Floats:
        """A table's positions in B. Those that are NaN stay so."""
        check_horizon(self.transform, points[np.isfinite(points).all(1)], path)
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.transform(points)

    def inverted(self) -> Self:
        return replace(self, transform=self.transform.inverse, a=self.b, b=self.a)


def check_horizon(transform: Transform, points: Floats, path: Path) -> None:
    """Beyond it, a homography's formula gives a mirrored place that means nothing."""
    if not (is_valid := transform.is_valid(points)).all():
        place = ", ".join(f"{each:.6g}" for each in points[is_valid.argmin()])
        raise InputError(
            f"{path} has a point beyond the horizon of the map's perspective: {place}."
        )
