"""What files hold, apart from images."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from tiepoint.algorithms.arrays import Floats, Indices, Mask
from tiepoint.algorithms.result import Result
from tiepoint.algorithms.voxels import Voxels
from tiepoint.formats.rasters.grid import Grid, edges_of
from tiepoint.formats.rasters.raster import PlaneChoice, Raster
from tiepoint.formats.rasters.volume import Volume
from tiepoint.formats.tables.conventions import Convention
from tiepoint.formats.units import CALIBRATED, METRES, as_in_imagej, pixel_in, slice_in
from tiepoint.formats.warping.framing import Framing

if TYPE_CHECKING:
    from tiepoint.formats.places.place import System


class Identifiers(NamedTuple):
    """What an input itself calls its rows, as text, which keeps every digit."""

    name: str
    values: Sequence[str]


class Coordinates(NamedTuple):
    """A table's rows on a map or on the sky, as its file gives them."""

    values: Floats
    system: "System"
    extent: float
    """The longer side of what they cover, in metres or arcseconds."""


@dataclass(frozen=True, eq=False)
class PointTable:
    points: Floats
    """n×2 (x, y) in the file's row order, with its tool's origin converted to ours.

    NaN for a row that has no position. It is n×3 once the other input is known to have depth too.
    """
    strength: Floats | None = None
    """Brightness or size, larger being stronger, if the table has such a column."""
    unit: str = ""
    """The physical unit that the header names; empty for pixels or when it names none."""
    path: Path | None = None
    converted_by: tuple[tuple[float, float], str] | None = None
    """The pixel size, and its unit, by which a physical unit was turned into pixels."""
    convention: Convention = field(default_factory=Convention)
    identify: Callable[[], Identifiers | None] | None = None
    """Reads the table's IDs, which only some exports need."""
    plane: Grid | None = None
    """For map or sky coordinates: where the plane in which `points` lie is."""
    coordinates: Coordinates | None = None
    """If their system is known."""

    z: Floats | None = None
    """If the table has such a column. It is in `unit` too."""
    z_step: float | None = None
    """The distance between the slices into which `points` were put, as `converted_by` has it."""

    @property
    def has_depth(self) -> bool:
        """Beside map coordinates z is a height, which takes no part in a match."""
        z = None if self.coordinates else self.z
        return z is not None and bool(np.nanmax(z) > np.nanmin(z))

    def in_space(self, other: "Source") -> Self:
        """With z among its `points`: in the other's slices, if its x and y were put into pixels."""
        assert self.z is not None
        step = None
        if self.converted_by and isinstance(other, Volume):
            step = slice_in(self.converted_by, other.grid, other.depth, self.path, other.path)
        points = np.column_stack([self.points[:, :2], self.z / (step or 1)])
        points[np.isnan(points).any(1)] = np.nan
        return replace(self, points=points, z_step=step, plane=None)

    def rows_at(self, positions: Floats, reach: float) -> Indices:
        """The row at each position, or within reach and clearly the nearest; else -1."""
        from scipy.spatial import KDTree

        placed = np.flatnonzero(np.isfinite(self.points).all(1))
        distances, nearest = KDTree(self.points[placed]).query(positions, 2)
        first, second = np.transpose(distances)
        is_on = (first <= reach) & (2 * first <= second)
        return np.where(is_on, np.append(placed, -1)[np.asarray(nearest)[:, 0]], -1)

    def in_pixels(self, grid: Grid, image: Path | None) -> Self:
        """On that image's grid. A table that is in pixels already stays as it is."""
        unit = self.unit or self.convention.unit_on(grid, self.points, self.path)
        if not unit:
            return self
        pixel = pixel_in(unit, grid, self.path, image)
        written = self.points if self.unit else self.points + self.convention.offset
        convention = self.convention.physical(written, pixel, grid)
        points = convention.to_pixels(written, pixel, grid)
        stated = (
            as_in_imagej(grid.pixel_size or pixel, grid.unit)[1] if unit == CALIBRATED else unit
        )
        return replace(
            self,
            points=points,
            unit="",
            converted_by=(pixel, stated),
            convention=convention,
            plane=None,
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Ground(PointTable):
    """The map or the sky itself, as B. Its rows are the coordinates that were given for A."""

    edge: Floats
    pixel: float
    """It has neither an edge nor pixels of its own, so these are A's."""


Source = Raster | PointTable


def grid_of(source: Source) -> Grid | None:
    return source.grid if isinstance(source, Raster) else source.plane


def is_on_sky(source: Source) -> bool:
    return bool((grid := grid_of(source)) and grid.wcs)


def is_y_up(source: Source) -> bool:
    """Whether it is a table whose y runs north, where an image's runs down."""
    plane = source.plane if isinstance(source, PointTable) else None
    return plane is not None and (plane.world is None or bool(plane.world[1, 1] > 0))


def has_depth(source: Source) -> bool:
    return source.has_depth if isinstance(source, PointTable) else isinstance(source, Volume)


def dimensions_of(source: Source) -> int:
    return len(source.points.T) if isinstance(source, PointTable) else 2 + has_depth(source)


def voxels_of(a: Source, b: Source) -> Voxels | None:
    """In B's unit. None unless both are stacks that state their size, or tables put into one."""
    known = [each for each in (a, b) if isinstance(each, Volume) and each.voxel]
    if len(known) == 1 and any(isinstance(x, PointTable) and x.converted_by for x in (a, b)):
        known *= 2
    if len(known) < 2:
        return None
    first, second = known
    assert first.voxel
    assert second.voxel
    factor = (
        METRES[first.unit] / METRES[second.unit]
        if {first.unit, second.unit} <= METRES.keys()
        else 1
    )
    return Voxels(tuple(side * factor for side in first.voxel), second.voxel)


def bounds_of(source: Source) -> Floats:
    """The top-left and bottom-right corners, 2×d."""
    if isinstance(source, Volume):
        return edges_of(source.shape)
    if isinstance(source, Ground):
        return source.edge
    if isinstance(source, PointTable):
        return np.array([np.fmin.reduce(source.points), np.fmax.reduce(source.points)])
    return edges_of(source.size)


def resolution_of(source: Source) -> float:
    """The distance below which a person cannot tell two positions apart."""
    if isinstance(source, Ground):
        return source.pixel
    if isinstance(source, PointTable):
        return 1e-6 * (float(np.ptp(bounds_of(source), axis=0).max()) or 1.0)
    return 1.0


@dataclass(frozen=True, eq=False)
class ControlPoints:
    """Pairs as a person lists them, including those that are switched off."""

    a: Floats
    b: Floats
    enabled: Mask
    names: tuple[str, ...]
    """One for each pair; empty text for a pair with no name."""
    half_placed: int = 0
    """How many more the file listed, with a position missing."""

    @classmethod
    def of(cls, a: Floats, b: Floats, enabled: Mask | None = None) -> Self:
        """With no names, and by default all switched on."""
        return cls(a, b, np.ones(len(a), bool) if enabled is None else enabled, ("",) * len(a))

    @property
    def in_use(self) -> Floats:
        """The enabled pairs, as rows of A's and then B's coordinates."""
        return np.hstack([self.a, self.b])[self.enabled]

    @property
    def half_placed_note(self) -> str:
        return f"{self.half_placed} of its rows lack a position, and were left out."

    def outliers(self, result: Result) -> Mask:
        """The enabled pairs are the result's."""
        outliers = np.zeros(len(self.a), bool)
        outliers[np.flatnonzero(self.enabled)[result.outliers]] = True
        return outliers

    def residuals(self, result: Result) -> Floats:
        """B minus mapped A. The enabled pairs are the result's: leave-one-out, if it is elastic."""
        residuals = result.residuals_of(self.a, self.b)
        if result.leverages is not None:
            residuals[self.enabled] = result.residuals
        return residuals


@dataclass(frozen=True, eq=False)
class Match:
    """All that an export can draw on."""

    result: Result
    a: Source
    b: Source
    listed: ControlPoints | None = None
    """The edited list, whose enabled rows are the result's pairs; None if nothing was edited."""
    planes: tuple[PlaneChoice, PlaneChoice] = (PlaneChoice(), PlaneChoice())
    """What was matched of A and of B."""
    framing: Framing = field(default_factory=Framing)
    """For the warped image."""

    @property
    def is_on_sky(self) -> bool:
        return is_on_sky(self.b)

    @property
    def is_against_catalogue(self) -> bool:
        """Whether B is sky coordinates alone, which give A a WCS but have no frame of pixels."""
        return isinstance(self.b, PointTable) and self.is_on_sky
