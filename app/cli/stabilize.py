"""`tiepoint stabilize`."""

import argparse
from pathlib import Path
from typing import Any

from tiepoint.algorithms.choices import DRIFT_MODELS
from tiepoint.cli.options import add_command, stage_line
from tiepoint.cli.sides import index_or_name


def register(commands: "argparse._SubParsersAction[Any]") -> None:
    about = "align the time points or slices of one file"
    details = "A frame that cannot be placed is named and left unmoved, and the status is then 1."
    add = add_command(commands, "stabilize", run, about, details).add_argument
    add("stack", metavar="STACK", type=Path)
    add("-o", "--output", metavar="FILE", type=Path, required=True, help="the aligned stack")
    which = "first (the default), previous, or a frame counting from 1"
    add("--reference", metavar="FRAME", default="first", help=which)
    models = [str(model) for model in DRIFT_MODELS]
    which = f"{', '.join(models)} (default: rigid)"
    add("--model", metavar="NAME", choices=models, default="rigid", help=which)
    add(
        "--channel",
        metavar="N|NAME",
        type=index_or_name,
        help="the one to match on, counting from 1",
    )
    add("--scene", metavar="N|NAME", type=index_or_name, help="of a file with several images")
    add("--table", metavar="FILE", type=Path, help="of the drift (default: NAME-drift.csv)")
    add("--overwrite", action="store_true", help="replace existing files")


def run(arguments: argparse.Namespace) -> int:
    from tiepoint.stabilizing import stabilize

    reference = arguments.reference
    with stage_line() as progress:
        done = stabilize(
            arguments.stack,
            arguments.output,
            reference=int(reference) - 1 if reference.isdecimal() else reference,
            model=arguments.model,
            channel=arguments.channel,
            scene=arguments.scene,
            table=arguments.table,
            overwrite=arguments.overwrite,
            progress=progress,
        )
    print(done)
    return 1 if done.unplaced else 0
