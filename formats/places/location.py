"""What a match says of where A is."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.reading import Reading, read_linear
from tiepoint.algorithms.result import Result
from tiepoint.formats.places.place import Place, System, place_of, system_named
from tiepoint.formats.places.planes import FARTHEST
from tiepoint.formats.rasters.raster import Raster
from tiepoint.formats.records import Match, PointTable, Source, bounds_of, grid_of, is_y_up
from tiepoint.formats.tables.conventions import FitsConvention

if TYPE_CHECKING:
    from astropy.io.fits import Header

_SAMPLES = 600
_SQUARE = 1.02  # the ratio of a pixel's sides, from which a camera's would be unusual


class Offset(NamedTuple):
    """What to add to A's own coordinates to get B's, on average over the pairs."""

    east: float
    north: float
    largest: float
    """Its length at the pair where it is longest, as A may also be turned or stretched."""
    unit: str
    """m on a map, and ″ on the sky."""

    @property
    def length(self) -> float:
        return math.hypot(self.east, self.north)

    def __str__(self) -> str:
        decimals = 1 if self.length >= 100 else 2 if self.length >= 0.1 else 3

        def spelled(value: float) -> str:
            return f"{abs(value):,.{decimals}f}{' ' * (self.unit == 'm')}{self.unit}"

        text = (
            f"{spelled(self.length)}: A belongs {spelled(self.east)} "
            f"{'west' if self.east < 0 else 'east'} and {spelled(self.north)} "
            f"{'south' if self.north < 0 else 'north'} of where it says"
        )
        varies = self.largest > 1.2 * self.length + 10**-decimals
        return f"{text}, and up to {spelled(self.largest)} away in places" if varies else text


def system_of(source: Source) -> System | None:
    """That in which its file gives coordinates."""
    if isinstance(source, PointTable) and source.coordinates:
        return source.coordinates.system
    place = place_of(grid_of(source))
    return place.system if place else None


def unit_of(source: Source) -> str:
    """To follow a length between its points: " m" or "″" for a plane, and otherwise nothing."""
    system = system_of(source) if isinstance(source, PointTable) else None
    return system.step_unit.replace("m", " m") if system else ""


def pixel_steps(
    coordinates: Callable[[Floats], Floats], at: Floats, system: System
) -> tuple[Floats, Floats] | None:
    """A point's coordinates; and east and north for a step from it along x, and along y."""
    if not np.isfinite(around := coordinates(at + np.array([(0, 0), (1, 0), (0, 1)]))).all():
        return None
    steps = system.steps(around[[0, 0]], around[1:])
    return (around[0], steps) if np.isfinite(steps).all() and np.linalg.det(steps) else None


def is_drawn_y_up(source: Source, other: Source | None) -> bool:
    """Tables have north up. Beside a catalogue, a FITS image has its first row at the bottom."""
    beside_sky = isinstance(other, PointTable) and other.plane is not None and other.plane.wcs
    return is_y_up(source) or bool(_is_of_fits(source) and beside_sky)


def _is_of_fits(source: Source) -> bool:
    if isinstance(source, Raster):
        return "cards" in source.metadata
    return isinstance(source.convention, FitsConvention)


def upright_reading(result: Result, a: Source, b: Source) -> Reading | None:
    """The map as it looks with north up, where an image and a map are no mirror images."""
    if result.linear is None or not (is_y_up(a) or is_y_up(b)):
        return result.reading
    flip_a, flip_b = ([1, -1 if is_drawn_y_up(*sides) else 1] for sides in ((a, b), (b, a)))
    return read_linear(np.outer(flip_b, flip_a) * result.linear)


@dataclass(frozen=True, eq=False)
class Location:
    """Where A is, by its match with a B that says where it is itself."""

    result: Result
    a: Source
    b: Source

    @cached_property
    def system(self) -> System | None:
        """B's. None if it has no coordinates, or does not state their system."""
        return system_of(self.b)

    def coordinates(self, points: ArrayLike) -> Floats:
        """Of points (…×2) of A, in B's system: easting or longitude first; angles in degrees."""
        return self._required_place().coordinates(self._in_b(points), self.system)

    def points(self, coordinates: ArrayLike) -> Floats:
        """The other way."""
        in_b = self._required_place().points(coordinates, self.system)
        assert self.result.transform
        return self.result.transform.inverse(in_b)

    @cached_property
    def offset(self) -> Offset | None:
        """None without a map, or unless both say where they are."""
        result, own, theirs = self.result, place_of(grid_of(self.a)), self._place
        if not (result.transform and result.inliers.any() and own and own.is_comparable(theirs)):
            return None
        system, pairs = system_of(self.a), result.matched_a[result.inliers]
        assert system and theirs  # noqa: PT018
        at = pairs[:: 1 + len(pairs) // _SAMPLES]
        start, end = own.coordinates(at, system), theirs.coordinates(result.transform(at), system)
        if not (known := np.isfinite((start + end).sum(1))).any():
            return None
        start, end = (np.vstack([system.middle(each[known]), each[known]]) for each in (start, end))
        steps = system.steps(start, end)
        (east, north), largest = steps[0].tolist(), float(np.hypot(*steps.T).max())
        return Offset(east, north, largest, system.step_unit) if np.isfinite(largest) else None

    @property
    def wcs(self) -> Any:
        """A's, as an `astropy.wcs.WCS`."""
        from astropy.wcs import WCS

        return WCS(self.header)

    @cached_property
    def header(self) -> "Header":
        """A's WCS as FITS cards."""
        from tiepoint.formats.matchfiles.parts.bends import overlap_samples
        from tiepoint.formats.places.sky import SkySystem
        from tiepoint.formats.places.solving import carried_wcs, solve_wcs

        place, result = self._required_place(), self.result
        if isinstance(self.a, PointTable) and self.a.plane:
            raise InputError("A WCS belongs to an image. Make the image A, and the catalogue B.")
        if not isinstance(self.system, SkySystem):
            raise InputError("A WCS needs a B with sky coordinates, but B is on a map.")
        pairs = result.matched_a[result.inliers], result.matched_b[result.inliers]
        stars = pairs[0], place.coordinates(pairs[1], self.system)
        if isinstance(self.b, Raster):
            at_a, at_b = overlap_samples(Match(result, self.a, self.b))
            rows = np.random.default_rng(0).permutation(len(at_a))[:_SAMPLES]
            sampled = at_a[rows], place.coordinates(at_b[rows], self.system)
            header = carried_wcs(sampled, stars, self.system, self.size)
        else:
            header = solve_wcs(*stars, self.system, self.size)
        header["IMAGEW"], header["IMAGEH"] = self.size
        return header

    @property
    def size(self) -> tuple[int, int]:
        """A's; for a list of positions in an image, as far as they reach."""
        width, height = np.ceil(bounds_of(self.a)[1] + 0.5).astype(int).tolist()
        return width, height

    def facts(self) -> dict[str, str]:
        """For a person, under short labels."""
        if not (self.result.transform and self._place and (system := self.system)):
            return {}
        own = system_of(self.a)
        differs = own and own != system and own.is_sky == system.is_sky
        facts = {"system": system.name + (f"; A's is {own.name}" if own and differs else "")}
        if self.offset:
            facts["offset"] = str(self.offset)
        if (self.offset is None or isinstance(self.b, PointTable)) and self._is_in_pixels:
            facts |= self._layout(system)
        return facts

    def notes(self, advice: str = " State it with --crs-{}.") -> list[str]:
        """Why coordinates that an input has were not used, or should be doubted.

        `advice` says how to state the missing system of the side whose letter it takes.
        """
        sides = {"A": self.a, "B": self.b}
        notes = [note for side, source in sides.items() if (note := _trouble(side, source, advice))]
        systems = [system for system in map(system_of, sides.values()) if system]
        if len({system.is_sky for system in systems}) == 2:
            notes.append("One input is on a map and the other on the sky, so neither guides.")
        is_reversed = isinstance(self.a, PointTable) and isinstance(self.b, Raster)
        if is_reversed and system_of(self.a) and not self._place and self.result.transform:
            notes.append("To give the image these coordinates, make it A and the table B.")
        is_catalogue = isinstance(self.b, PointTable) and self.system and self.system.is_sky
        if is_catalogue and self._is_in_pixels and self.result.linear is not None:
            longer, shorter = np.linalg.svd(self.result.linear, compute_uv=False)
            if longer > _SQUARE * shorter:
                notes.append(
                    f"A's pixels come out {longer / shorter:.3g} times as long as wide. If they "
                    "are square, B is not in degrees: name columns like “RA [h]” or “RA [rad]”."
                )
        return notes

    def as_fields(self) -> dict[str, Any]:
        """For JSON; empty if B is nowhere."""
        if not (self.result.transform and self.system):
            return {}
        offset = self.offset and self.offset._asdict() | {"length": self.offset.length}
        if offset and self.system.is_sky:
            offset["unit"] = "arcsec"
        centre = self.coordinates(bounds_of(self.a).mean(0))
        known = centre.tolist() if np.isfinite(centre).all() else None
        return {"location": {"system": self.system.text, "centre": known, "offset": offset}}

    @property
    def _is_in_pixels(self) -> bool:
        return isinstance(self.a, Raster) or self.a.plane is None

    @property
    def _place(self) -> Place | None:
        return place_of(grid_of(self.b))

    def _required_place(self) -> Place:
        if self.result.transform is None:
            raise InputError(f"There is no map to place A by. {self.result.why_no_map}")
        if self._place is None:
            advice = ""
            if system_of(self.a):
                advice = " A has them: swap the two."
            elif isinstance(self.b, PointTable):
                advice = " Choose the columns that hold them, and state their system (--crs-b)."
            raise InputError(
                _trouble("B", self.b)
                or f"{self.b.path or 'B'} has no map or sky coordinates to give to A.{advice}"
            )
        return self._place

    def _in_b(self, points: ArrayLike) -> Floats:
        assert self.result.transform
        return self.result.transform(points)

    def _layout(self, system: System) -> dict[str, str]:
        if not (found := pixel_steps(self.coordinates, bounds_of(self.a).mean(0), system)):
            return {}
        centre, (across, down) = found
        sides = dict.fromkeys(f"{np.hypot(*each):.4g}" for each in (across, down))
        unit = " m" if system.step_unit == "m" else system.step_unit
        turn = np.degrees(np.arctan2(*(down if _is_of_fits(self.a) else -down)))
        place = ", ".join(map(" ".join, zip(system.axes, system.spelled(centre), strict=True)))
        aside = f"{abs(turn):.2f}° {'west' if turn < 0 else 'east'} of " * bool(round(turn, 2))
        return {"centre": place, "pixel": f"{' × '.join(sides)}{unit}; up is {aside}north"}


def _trouble(side: str, source: Source, advice: str = "") -> str | None:
    grid = grid_of(source)
    if grid is None or not grid.is_placed:
        return None
    if isinstance(source, PointTable) and source.coordinates:
        lost = np.isnan(source.points[:, 0]).sum() - np.isnan(source.coordinates.values[:, 0]).sum()
        far = f"over {FARTHEST}° from the middle" if grid.wcs else "beyond the projection"
        return f"{lost:,} rows of {side} lie {far}, and were left out." if lost else None
    if system_of(source):
        return None
    if grid.wcs:
        is_sky = "RA--" in grid.wcs or "LON" in grid.wcs.replace("LONPOLE", "")
        return (
            f"{side}'s WCS is damaged, or is neither equatorial nor galactic." if is_sky else None
        )
    if not grid.crs:
        return f"{side} has map coordinates, but no coordinate system.{advice.format(side.lower())}"
    try:
        system_named(grid.crs)
    except InputError as error:
        return f"{side}: {error}"
    return f"{side}'s control points lie on one line, and so do not place it."
