"""`tiepoint georeference`."""

import argparse
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tiepoint.algorithms.choices import DRIFT_MODELS
from tiepoint.algorithms.errors import InputError
from tiepoint.cli.options import add_command
from tiepoint.cli.output import add_output_options, checked_targets, conclude
from tiepoint.cli.sides import CRS_HELP, system_text

if TYPE_CHECKING:
    from tiepoint.formats.records import Match


def register(commands: "argparse._SubParsersAction[Any]") -> None:
    about = "place an image on a map or on the sky by control points, with no reference image"
    details = "-o FILE.tif writes it north up, at its own resolution."
    parser = add_command(commands, "georeference", run, about, details)
    parser._negative_number_matcher = re.compile(r"-\.?\d")  # or -30:15:00 would be an option
    add = parser.add_argument
    add("a", metavar="IMAGE", type=Path)
    about = "QGIS .points, or a table of pixels and coordinates; by default the image's own"
    add("points", metavar="POINTS", type=Path, nargs="?", help=about)
    about = "a pixel and its easting or longitude, and northing or latitude; may be repeated"
    add("--point", metavar=("X", "Y", "E", "N"), nargs=4, action="append", help=about)
    add(
        "--crs",
        metavar="SYSTEM",
        type=system_text,
        help=f"of the output and the points: {CRS_HELP}",
    )
    about = "of the points, if it is another: say 4326 for a graticule on a projected sheet"
    add("--points-crs", metavar="SYSTEM", type=system_text, help=about)
    words = ["auto", *map(str, DRIFT_MODELS)]
    add("--model", metavar="NAME", choices=words, default="auto", help=", ".join(words))
    add("--stiffness", metavar="FACTOR", type=float, default=1.0, help="of an elastic map")
    add_output_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from tiepoint.formats.control_points import UnknownSystem
    from tiepoint.formats.sources import read_source
    from tiepoint.formats.tables.coordinates import UnfitSystem
    from tiepoint.locating import given_points, match_to_ground

    if arguments.point and arguments.points:
        raise InputError("Give either a file of points or --point, not both.")
    inputs = [arguments.a, arguments.points]
    targets = checked_targets(arguments, inputs)
    a, crs = read_source(arguments.a), arguments.points_crs or arguments.crs
    try:
        typed = arguments.point and _typed(arguments.point, crs)
        points, own = given_points(a, typed or arguments.points, crs)
    except UnknownSystem as error:
        raise InputError(f"{error} Add --crs SYSTEM.") from error
    except UnfitSystem as error:
        raise InputError(f"{error} Add --points-crs SYSTEM.") from error
    if points.half_placed:
        print(f"{arguments.points}: {points.half_placed_note}", file=sys.stderr)
    match = match_to_ground(a, points, own, arguments.crs, arguments.model, arguments.stiffness)
    return conclude(match, arguments, targets, inputs, _worst_point(match))


def _typed(rows: list[list[str]], crs: str | None) -> list[list[float]]:
    from tiepoint.formats.control_points import UnknownSystem
    from tiepoint.formats.places.place import system_named
    from tiepoint.formats.places.typed import typed_coordinates

    if not crs:
        raise UnknownSystem("--point")
    places = [typed_coordinates((east, north), system_named(crs)) for *_, east, north in rows]
    try:
        return [[float(x), float(y), *at] for (x, y, *_), at in zip(rows, places, strict=True)]
    except ValueError as error:
        raise InputError(f"--point starts with a pixel's x and y: {error}.") from error


def _worst_point(match: "Match") -> dict[str, str]:
    """With no window, this is how a person finds the one that was mistyped."""
    import numpy as np

    from tiepoint.formats.places.location import unit_of

    assert match.listed
    if match.result.transform is None:
        return {}
    misses = np.hypot(*match.listed.residuals(match.result).T) * match.listed.enabled
    row = int(misses.argmax())
    name = f" ({match.listed.names[row]})" if match.listed.names[row] else ""
    return {"worst": f"point {row + 1}{name}, {misses[row]:.3g}{unit_of(match.b)} from the map"}
