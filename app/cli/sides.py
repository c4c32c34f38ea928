"""Reading A and B as the command line asks: page, channel, columns and mask."""

import argparse
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

from tiepoint.algorithms.errors import InputError

if TYPE_CHECKING:
    from tiepoint.arguments import Subject
    from tiepoint.formats.records import PlaneChoice, Source


def add_side_options(parser: argparse.ArgumentParser) -> None:
    for side in "ab":
        add = parser.add_argument_group(f"reading {side.upper()}").add_argument
        add(f"--page-{side}", metavar="N", type=int, default=1, help="counting from 1")
        add(f"--channel-{side}", metavar="N", type=int, help="counting from 1")
        add(f"--columns-{side}", metavar=("X", "Y"), nargs=2, help="a table's column names")
        add(f"--mask-{side}", metavar="IMAGE", type=Path, help="black where it is to be ignored")


def read_sides(arguments: argparse.Namespace) -> list[tuple["Source", "Subject"]]:
    """For A and for B, the whole input and what to match of it."""
    from tiepoint.arguments import in_same_units
    from tiepoint.formats.sources import UnknownColumns, read_source

    def read(side: str) -> "Source":
        columns = getattr(arguments, f"columns_{side}")
        try:
            return read_source(getattr(arguments, side), columns and tuple(columns))
        except UnknownColumns as error:
            raise asking(error, side) from error

    with ThreadPoolExecutor() as pool:  # decoders release the GIL
        a, b = pool.map(read, "ab")
    try:
        a, b = in_same_units(a, b)
    except UnknownColumns as error:
        raise asking(error, "a" if error.path == arguments.a else "b") from error
    return [(a, _part_to_match(a, "a", arguments)), (b, _part_to_match(b, "b", arguments))]


def asking(error: InputError, side: str) -> InputError:
    return InputError(f"{error} Name them with --columns-{side} X Y.")


def chosen_plane(arguments: argparse.Namespace, side: str) -> "PlaneChoice":
    page, channel = (getattr(arguments, f"{name}_{side}") for name in ("page", "channel"))
    return page - 1, None if channel is None else channel - 1


def _part_to_match(source: "Source", side: str, arguments: argparse.Namespace) -> "Subject":
    from tiepoint.arguments import subject_of
    from tiepoint.formats.raster import Raster

    (page, channel), mask = chosen_plane(arguments, side), getattr(arguments, f"mask_{side}")
    if isinstance(source, Raster) and channel is None and source.channels > 1 and not source.is_rgb:
        print(
            f"{side.upper()} has {source.channels} channels. Matching the first; "
            f"--channel-{side} picks another.",
            file=sys.stderr,
        )
    return subject_of(source, (page, channel), mask)
