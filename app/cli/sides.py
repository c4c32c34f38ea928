"""Reading A and B as the command line asks: scene, plane, columns and mask."""

import argparse
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tiepoint.algorithms.errors import InputError

if TYPE_CHECKING:
    from tiepoint.arguments import Subject
    from tiepoint.formats.rasters.raster import PlaneChoice
    from tiepoint.formats.records import Source
    from tiepoint.parts import Part

CRS_HELP = "an EPSG code, WKT, a PROJ string or a .prj file; icrs, fk5, fk4 or galactic"


def add_side_options(parser: argparse.ArgumentParser) -> None:
    for side in "ab":
        add = parser.add_argument_group(f"reading {side.upper()}").add_argument
        add(f"--channel-{side}", metavar="N|NAME", type=index_or_name, help="counting from 1")
        add(f"--scene-{side}", metavar="N|NAME", type=index_or_name)
        add(f"--time-{side}", metavar="N", type=index)
        add(
            f"--z-{side}",
            metavar="N|max|mean|all",
            type=index_or_name,
            help="by default max; or a table's z column",
        )
        add(f"--page-{side}", metavar="N", type=index, help="one of all pages, whatever the axes")
        add(f"--columns-{side}", metavar=("X", "Y"), nargs=2, help="a table's column names")
        add(f"--crs-{side}", metavar="SYSTEM", type=system_text, help=f"{CRS_HELP}; or none")
        add(f"--mask-{side}", metavar="IMAGE", type=Path, help="black where it is to be ignored")


def system_text(text: str) -> str:
    if not text.lower().endswith((".prj", ".wkt")):
        return text
    from tiepoint.formats.opening import read_text

    try:
        return read_text(Path(text))
    except InputError as error:
        raise argparse.ArgumentTypeError(error) from error


def index(text: str) -> int:
    return int(text) - 1


def index_or_name(text: str) -> int | str:
    """Three digits may be a wavelength that names a channel, which only the file can tell."""
    return index(text) if text.isdecimal() and len(text) < 3 else text


def part_from(arguments: argparse.Namespace, side: str) -> "Part":
    from tiepoint.parts import Part

    given = {each.name: getattr(arguments, f"{each.name}_{side}") for each in fields(Part)}
    if columns := given["columns"]:
        z = [] if (z := given["z"]) is None else [z if isinstance(z, str) else str(z + 1)]
        given["columns"] = (*columns, *z)
    return Part(**given)


def read_sides(arguments: argparse.Namespace) -> list[tuple["Source", "PlaneChoice", "Subject"]]:
    """For A and for B: the whole input, the plane that was chosen, and what to match of it."""
    from tiepoint.arguments import in_same_units, subject_of
    from tiepoint.formats.rasters.volume import WHOLE
    from tiepoint.formats.records import has_depth
    from tiepoint.formats.tables.columns import UnknownColumns

    parts = {side: part_from(arguments, side) for side in "ab"}

    def read(side: str) -> tuple["Source", "PlaneChoice"]:
        part = parts[side]
        if arguments.in_3d and part.z in (None, WHOLE):
            part = replace(part, z=WHOLE)
        elif arguments.in_3d and not part.columns:
            raise InputError(
                f"--3d takes all the slices, so --z-{side} can only name a table's column, "
                f"beside --columns-{side} X Y."
            )
        source, plane = part.read(getattr(arguments, side))
        if arguments.in_3d and not has_depth(source):
            raise InputError(
                f"{source.path} has no z column that varies. Name one with --columns-{side} X Y "
                f"--z-{side} Z."
            )
        return source, plane

    try:
        with ThreadPoolExecutor() as pool:  # decoders release the GIL
            (a, plane_a), (b, plane_b) = pool.map(read, "ab")
        a, b = in_same_units(a, b)
    except UnknownColumns as error:
        is_a = error.path == arguments.a and not (arguments.a == arguments.b and parts["a"].columns)
        raise asking(error, "a" if is_a else "b") from error
    sides = []
    for side, source, plane in ("a", a, plane_a), ("b", b, plane_b):
        _tell_defaults(source, plane, side, vars(parts[side]))
        sides.append((source, plane, subject_of(source, plane, parts[side].mask)))
    return sides


def asking(error: InputError, side: str) -> InputError:
    return InputError(f"{error} Name them with --columns-{side} X Y.")


def _tell_defaults(
    source: "Source", plane: "PlaneChoice", side: str, given: dict[str, Any]
) -> None:
    from tiepoint.formats.rasters.raster import Raster
    from tiepoint.formats.rasters.selection import AXIS_WORDS

    if not isinstance(source, Raster):
        return
    counts = {
        "scene": len(source.scenes.names) if source.scenes else 1,
        "channel": 1 if source.is_rgb else source.channels,
    }
    if not any(axis.name in AXIS_WORDS for axis in source.page_axes) and given["z"] is None:
        counts["page"] = source.pages
    notes = [
        f"has {count} {what}s. Matching the first; --{what}-{side} picks another."
        for what, count in counts.items()
        if count > 1 and given[what] is None
    ]
    if plane.projection == "max" and given["z"] is None:
        notes.append(
            f"is a z-stack. Matching its maximum projection; --z-{side} picks a slice, "
            "and --3d takes all."
        )
    for note in notes:
        print(side.upper(), note, file=sys.stderr)
