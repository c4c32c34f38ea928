"""Where an image is, from Python: by a match, or by control points alone."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from tiepoint.algorithms.arrays import as_numbers
from tiepoint.algorithms.errors import InputError
from tiepoint.algorithms.result import Result
from tiepoint.arguments import Given, as_options, as_source, in_same_units
from tiepoint.formats.control_points import UnknownSystem, own_control_points, read_control_points
from tiepoint.formats.exports import export
from tiepoint.formats.places.ground import doubting_slips, ground_under
from tiepoint.formats.places.location import Location
from tiepoint.formats.places.place import System, system_named
from tiepoint.formats.places.planes import control_points_on
from tiepoint.formats.rasters.raster import Raster
from tiepoint.formats.records import ControlPoints, Match, Source
from tiepoint.formats.sources import PathLike
from tiepoint.known_pairs import KnownPairs


def locate(result: Result, a: Given, b: Given) -> Location:
    """A's `coordinates`, `offset` and `wcs`, by its match with a B on a map or on the sky."""
    return Location(result, *in_same_units(as_source(a, "A"), as_source(b, "B")))


def georeference(
    image: Given,
    points: ArrayLike | PathLike | None = None,
    output: PathLike | None = None,
    *,
    crs: str | None = None,
    points_crs: str | None = None,
    model: str = "auto",
    stiffness: float = 1.0,
    overwrite: bool = False,
    doubtful: bool = False,
) -> Location:
    """Place an image by control points, with no reference. Check `result.verdict`.

    Args:
        points: k×4 rows of x, y, easting or longitude, and northing or latitude; or a file of
            control points. By default, the image's own.
        output: A .tif is the image north up, at its own resolution. Other suffixes are those of
            `export`, which also takes the location's `result`, `a` and `b`.
        crs: The output's system, and that of points that name none: a code such as
            "EPSG:32633", WKT, a PROJ string, or "icrs", "fk5", "fk4" or "galactic".
        points_crs: That of points that name none, if it is not the output's.
        model, stiffness: As for `match`.
        overwrite, doubtful: As for `export`.
    """
    a = as_source(image, "The image")
    match = match_to_ground(a, *given_points(a, points, points_crs or crs), crs, model, stiffness)
    if output is not None:
        protected = [Path(points)] if isinstance(points, str | os.PathLike) else []
        export(match, Path(output), overwrite=overwrite, doubtful=doubtful, inputs=protected)
    return Location(match.result, match.a, match.b)


def given_points(
    a: Source, points: ArrayLike | PathLike | None, crs: str | None
) -> tuple[ControlPoints, System]:
    if isinstance(points, str | os.PathLike):
        return read_control_points(Path(points), a, crs)
    if points is None and isinstance(a, Raster):
        return own_control_points(a, crs)
    rows = as_numbers(() if points is None else points, "points").astype(float)
    if rows.shape[1:] != (4,) or not len(rows) or not np.isfinite(rows).all():
        raise InputError("points must be k×4 rows of finite numbers: x, y and two coordinates.")
    if not crs:
        raise UnknownSystem("The control points")
    return ControlPoints.of(rows[:, :2], rows[:, 2:]), system_named(crs)


def match_to_ground(
    a: Source, points: ControlPoints, own: System, crs: str | None, model: str, stiffness: float
) -> Match:
    """`points` are in the system `own`."""
    listed, plane = control_points_on(points, own, system_named(crs) if crs else own)
    pairs = listed.in_use
    ground = replace(ground_under(a, plane, pairs[:, :2], pairs[:, 2:]), points=listed.b)
    options = as_options("auto", model, "auto", None, True, pairs, stiffness=stiffness)
    result = doubting_slips(KnownPairs(options, a, ground).alone(), ground)
    return Match(result, a, ground, listed)
