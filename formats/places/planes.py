"""Tables of map or sky coordinates, laid out on a plane where distances are true."""

from dataclasses import replace

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.errors import InputError
from tiepoint.formats.places.place import PLAIN, System, place_of, system_named
from tiepoint.formats.places.typed import check_coordinates
from tiepoint.formats.rasters.grid import Grid
from tiepoint.formats.rasters.raster import Raster
from tiepoint.formats.records import (
    ControlPoints,
    Coordinates,
    PointTable,
    Source,
    bounds_of,
    grid_of,
)

FARTHEST = 75
"""Degrees from a tangent plane's centre, beyond which it is too stretched to match on."""
_REACH = np.degrees(np.tan(np.radians(FARTHEST))) * 3600  # the same, in the plane's units
_NEAR = {"″": 5 * 3600, "m": 500_000}  # beyond which another input's plane is of no use


def stated_in(image: Raster, crs: str) -> Raster:
    """The image, with its map coordinates taken to be in that system."""
    if crs == PLAIN:
        return image.placed(world=None, control_points=None, crs="", wcs="", wcs_tables="")
    system = system_named(crs)
    if system.is_sky or not image.grid.is_on_map:
        raise InputError(f"{image.path} has no map coordinates that could be in {system.name}.")
    return image.placed(crs=system.text)


def with_coordinates(table: PointTable, values: Floats, system: System) -> PointTable:
    check_coordinates(values, system, str(table.path or "The table"))
    if np.isnan(values).all():
        raise InputError(f"{table.path} has no row with both {' and '.join(system.axes)}.")
    plane = system.plane_at(system.middle(values))
    points = on_plane(values, system, plane)
    known = points[np.isfinite(points).all(1)]
    extent = float(np.ptp(known, axis=0).max()) if len(known) else np.inf
    return replace(
        table, points=points, unit="", plane=plane, coordinates=Coordinates(values, system, extent)
    )


def on_plane(values: Floats, system: System, plane: Grid) -> Floats:
    place = place_of(plane)
    assert place
    points = place.points(values, system)
    if system.is_sky:
        points[np.hypot(*points.T) > _REACH] = np.nan
    return points


def on_shared_plane(table: PointTable, other: Source) -> PointTable:
    """On the plane that it shares with the other input, whichever of the two is A.

    That is the plane of the smaller of two tables, or the one that touches the sky at an image.
    """
    own, place = table.coordinates, place_of(table.plane)
    theirs = place_of(grid_of(other)) if own else None
    if not (own and place and theirs and place.is_comparable(theirs)):
        return table
    if isinstance(other, Raster) and own.system.is_sky:
        system, centre = own.system, theirs.coordinates(bounds_of(other).mean(0), own.system)
    elif isinstance(other, PointTable) and (its := other.coordinates) and _rank(its) < _rank(own):
        system, centre = its.system, its.system.middle(its.values)
    else:
        return table
    if np.isnan(centre).any():
        return table
    plane = system.plane_at(centre)
    points = on_plane(own.values, own.system, plane)
    distances = np.hypot(*(points - on_plane(centre[None], system, plane)).T)
    is_near = (distances < _NEAR[system.step_unit]).any()
    return replace(table, points=points, plane=plane) if is_near else table


def _rank(coordinates: Coordinates) -> tuple[bool, float, str, list[float]]:
    """A projection keeps shapes over a wider area than a plane of longitudes and latitudes."""
    values, system, extent = coordinates
    return system.is_angular, extent, system.text, system.middle(values).tolist()


def control_points_on(
    points: ControlPoints, own: System, system: System, plane: Grid | None = None
) -> tuple[ControlPoints, Grid]:
    """From coordinates in `own` to a plane of `system`: this one, or else one at their middle."""
    check_coordinates(points.b, own, "A control point")
    moved = points.b
    if own != system:
        moved = own.convert(moved, system) if own.is_sky == system.is_sky else moved * np.nan
    if np.isfinite(moved).all():
        plane = plane or system.plane_at(_middle_of_sheet(points.a, moved, system))
        if np.isfinite(on_it := on_plane(moved, system, plane)).all():
            return replace(points, b=on_it), plane
    raise InputError(f"The control points in {own.name} do not all lie within {system.name}.")


def _middle_of_sheet(pixels: Floats, coordinates: Floats, system: System) -> Floats:
    """Longitudes of 170 and -170 lie across the date line, or else across a map of the world."""
    middle, given = system.middle(coordinates), coordinates[:, 0]
    if system.is_sky or not system.is_angular or np.ptp(given) < 180:
        return middle
    both = np.column_stack([(given - middle[0] + 180) % 360, given])
    terms = np.column_stack([pixels, np.ones(len(pixels))])
    wrapped, as_given = np.linalg.norm(both - terms @ np.linalg.lstsq(terms, both)[0], axis=0)
    is_world = len(given) > 3 and as_given < wrapped + 1e-6
    return (coordinates.min(0) + coordinates.max(0)) / 2 if is_world else middle
