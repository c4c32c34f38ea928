"""Reading A and B as the command line asks: scene, plane, columns and mask."""

import argparse
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tiepoint.algorithms.errors import InputError

if TYPE_CHECKING:
    from tiepoint.arguments import Subject
    from tiepoint.formats.rasters.raster import PlaneChoice
    from tiepoint.formats.records import Source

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
        add(f"--crs-{side}", metavar="SYSTEM", type=crs_text, help=f"{CRS_HELP}; or none")
        add(f"--mask-{side}", metavar="IMAGE", type=Path, help="black where it is to be ignored")


def crs_text(text: str) -> str:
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


def read_sides(arguments: argparse.Namespace) -> list[tuple["Source", "PlaneChoice", "Subject"]]:
    """For A and for B: the whole input, the plane that was chosen, and what to match of it."""
    from tiepoint.arguments import in_same_units, subject_of
    from tiepoint.formats.rasters.selection import Selection, select
    from tiepoint.formats.rasters.volume import WHOLE
    from tiepoint.formats.records import PointTable
    from tiepoint.formats.sources import UnknownColumns, read_source

    def read(side: str) -> tuple["Source", "PlaneChoice"]:
        fields, crs = selection_fields(arguments, side), getattr(arguments, f"crs_{side}")
        try:
            source = read_source(getattr(arguments, side), chosen_columns(arguments, side), crs)
        except UnknownColumns as error:
            raise asking(error, side) from error
        if arguments.in_3d and isinstance(source, PointTable) and not source.has_depth:
            raise InputError(
                f"{source.path} has no z column that varies. Name one with --columns-{side} X Y "
                f"--z-{side} Z."
            )
        if arguments.in_3d and not isinstance(source, PointTable):
            if fields["z"] not in (None, WHOLE):
                raise InputError(f"--3d takes all the slices, and so no --z-{side}.")
            fields["z"] = WHOLE
        return select(source, Selection(**fields))

    with ThreadPoolExecutor() as pool:  # decoders release the GIL
        (a, plane_a), (b, plane_b) = pool.map(read, "ab")
    try:
        a, b = in_same_units(a, b)
    except UnknownColumns as error:
        raise asking(error, "a" if error.path == arguments.a else "b") from error
    sides = []
    for side, source, plane in ("a", a, plane_a), ("b", b, plane_b):
        _tell_defaults(source, plane, side, selection_fields(arguments, side))
        sides.append((source, plane, subject_of(source, plane, getattr(arguments, f"mask_{side}"))))
    return sides


def asking(error: InputError, side: str) -> InputError:
    return InputError(f"{error} Name them with --columns-{side} X Y.")


def chosen_columns(arguments: argparse.Namespace, side: str) -> tuple[str, ...] | None:
    columns, z = (getattr(arguments, f"{name}_{side}") for name in ("columns", "z"))
    if not columns:
        return None
    return (*columns,) if z is None else (*columns, z if isinstance(z, str) else str(z + 1))


def selection_fields(arguments: argparse.Namespace, side: str) -> dict[str, Any]:
    names = "page", "channel", "time", "z", "scene"
    return {name: getattr(arguments, f"{name}_{side}") for name in names}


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
