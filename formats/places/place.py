"""A coordinate system, and the way between an input's (x, y) and its coordinates."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
from numpy.typing import ArrayLike

from tiepoint.algorithms.arrays import Floats, as_positions
from tiepoint.algorithms.matrices import apply
from tiepoint.formats.rasters.grid import Grid

SKY_SYSTEMS = ("icrs", "fk5", "fk4", "galactic")
PLAIN = "none"
"""In place of a system: the input is plain x and y, whatever it says."""


class System(ABC):
    """Coordinates are n×2, with the eastward one first. Angles are in degrees."""

    text: str
    """From which `system_named` gives it again."""
    name: str
    axes: tuple[str, str]
    unit: str
    is_angular: bool
    is_sky: bool
    step_unit: str
    """That of `steps`, and of a plane: m or ″."""

    @abstractmethod
    def convert(self, coordinates: Floats, to: "System") -> Floats:
        """NaN for those that the other system does not reach."""

    @abstractmethod
    def steps(self, start: Floats, end: Floats) -> Floats:
        """East and north, on the ground or on the sky, between places that lie near each other."""

    @abstractmethod
    def plane_at(self, centre: Floats) -> Grid:
        """A plane in `step_unit`, along this system's axes and true to shape about a place."""

    def spelled(self, coordinates: Floats) -> tuple[str, str]:
        """One place, to about a centimetre or a hundredth of an arcsecond."""
        x, y = (f"{each:.7f}°" if self.is_angular else f"{each:.2f}" for each in coordinates)
        return x, y

    def middle(self, coordinates: Floats) -> Floats:
        """Of those that are known, also across a meridian or a pole."""
        known = coordinates[np.isfinite(coordinates).all(1)]
        if not self.is_angular:
            return np.asarray(known.mean(0))
        longitude, latitude = np.radians(known).T
        level, up = np.mean(np.cos(latitude) * np.exp(1j * longitude)), np.sin(latitude).mean()
        return np.degrees([np.angle(level), np.arctan2(up, abs(level))])


@dataclass(frozen=True, eq=False)
class Place:
    system: System | None
    """None for map coordinates whose system is not stated."""
    forward: Callable[[Floats], Floats]
    backward: Callable[[Floats], Floats]
    """Both take n×2 finite rows."""
    is_fitted: bool = False
    """Whether its curvature was measured, and so has errors, as that of a projection has not."""

    def coordinates(self, points: ArrayLike, system: System | None = None) -> Floats:
        """Of points (…×2) of the input; in the place's own system unless another is given."""
        found = where_known(self.forward, points)
        if system and self.system and system != self.system:
            return where_known(partial(self.system.convert, to=system), found)
        return found

    def points(self, coordinates: ArrayLike, system: System | None = None) -> Floats:
        if system and self.system and system != self.system:
            coordinates = where_known(partial(system.convert, to=self.system), coordinates)
        return where_known(self.backward, coordinates)

    def is_comparable(self, other: "Place | None") -> bool:
        return bool(
            self.system and other and other.system and self.system.is_sky == other.system.is_sky
        )


def where_known(function: Callable[[Floats], Floats], points: ArrayLike) -> Floats:
    """NaN wherever a point or its image is not finite."""
    given = as_positions(points, 2)
    found, known = np.full(given.shape, np.nan), np.isfinite(given).all(-1)
    if known.any():
        found[known] = function(given[known])
    return np.where(np.isfinite(found).all(-1, keepdims=True), found, np.nan)


@lru_cache(32)
def system_named(text: str) -> System:
    """One of `SKY_SYSTEMS`, or such as "fk5 J1975"; or a code, WKT or a PROJ string."""
    name = text.strip().lower()
    dated = re.fullmatch(r"(fk[45]) +([jb]\d{4}(?:\.\d*)?)", name)
    if dated or name in SKY_SYSTEMS:
        from tiepoint.formats.places.sky import SkySystem

        return SkySystem.named(*dated.groups()) if dated else SkySystem.named(name)
    from tiepoint.formats.places.earth import MapSystem

    return MapSystem(text.strip())


@lru_cache(16)
def place_of(grid: Grid | None) -> Place | None:
    """None if the grid says nothing that rasterio or astropy can use."""
    if grid is None or not grid.is_placed:
        return None
    if grid.wcs:
        from tiepoint.formats.places.sky import place_on_sky

        return place_on_sky(grid)
    if grid.world is not None and not grid.crs:
        return Place(None, partial(apply, grid.world), partial(apply, np.linalg.inv(grid.world)))
    from tiepoint.formats.places.earth import place_on_map

    return place_on_map(grid)
