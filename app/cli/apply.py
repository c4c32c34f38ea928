"""`tiepoint apply`."""

import argparse
from pathlib import Path
from typing import Any

from tiepoint.algorithms.errors import InputError
from tiepoint.cli.options import DOUBTFUL_HINT, add_command, add_framing_options, stage_line
from tiepoint.cli.sides import index_or_name
from tiepoint.formats.exports import DoubtfulResult


def register(commands: "argparse._SubParsersAction[Any]") -> None:
    about = "apply a saved map to other images, point tables and annotations"
    parser = add_command(commands, "apply", run, about)
    add = parser.add_argument
    add("map", metavar="MAP", type=Path, help="a JSON export or a .tiepoint project")
    add(
        "inputs",
        metavar="FILE",
        type=Path,
        nargs="+",
        help="images, tables, GeoJSON or ImageJ ROIs in A's frame",
    )
    add("-o", "--output", metavar="PATH", type=Path, required=True, help="a file, or a folder")
    add("--inverse", action="store_true", help="go from B's frame to A's")
    add("--nearest", action="store_true", help="never interpolate: for masks")
    add("--scene", metavar="N|NAME", type=index_or_name, help="of a file with several images")
    add("--columns", metavar=("X", "Y"), nargs=2, help="the tables' column names")
    add("--z", metavar="Z", help="with --columns, the third for a map in 3-D")
    add("--overwrite", action="store_true", help="replace existing files")
    add("--doubtful", action="store_true", help="use the map whatever its verdict")
    add_framing_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from tiepoint.applying import apply_map
    from tiepoint.formats.tables.columns import UnknownColumns

    if arguments.z and not arguments.columns:
        raise InputError("--z needs the other two columns: add --columns X Y.")
    try:
        with stage_line() as progress:
            written = apply_map(
                arguments.map,
                arguments.inputs,
                arguments.output,
                inverse=arguments.inverse,
                nearest=arguments.nearest,
                scene=arguments.scene,
                extent=arguments.extent,
                resolution=arguments.resolution,
                columns=arguments.columns and (*arguments.columns, *filter(None, [arguments.z])),
                overwrite=arguments.overwrite,
                doubtful=arguments.doubtful,
                progress=progress,
            )
    except UnknownColumns as error:
        raise InputError(f"{error} Name them with --columns X Y.") from error
    except DoubtfulResult as error:
        raise InputError(f"{error} {DOUBTFUL_HINT}") from error
    print(*written, sep="\n")
    return 0
