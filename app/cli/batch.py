"""`tiepoint batch`."""

import argparse
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tiepoint.algorithms.choices import Verdict
from tiepoint.cli.options import (
    BAD_INPUT,
    add_command,
    add_framing_options,
    add_match_options,
    framing_from,
    options_from,
)
from tiepoint.cli.sides import add_side_options, asking, part_from
from tiepoint.formats.exports import BATCH_FORMATS

if TYPE_CHECKING:
    from tiepoint.batch.plan import Row, Task


def register(commands: "argparse._SubParsersAction[Any]") -> None:
    about = "match many images or point tables to one reference"
    details = "Each IMAGE is an A, and the reference is B. Run the same command again to resume."
    parser = add_command(commands, "batch", run, about, details)
    parser.add_argument("reference", metavar="REFERENCE", type=Path)
    parser.add_argument("inputs", metavar="IMAGE", type=Path, nargs="+", help="files or folders")

    add = parser.add_argument_group("output").add_argument
    add("-o", "--output", metavar="FOLDER", type=Path, required=True, help="made if need be")
    add("--aligned", action="store_true", help="write each image in the reference's frame")
    add("--merged", metavar="FILE.ome.tif", type=Path, help="write all channels in one stack")
    add("--tracks", action="store_true", help="write the points seen in every frame")
    names = f"also write one of: {', '.join(BATCH_FORMATS)}; may be repeated"
    add("--format", metavar="NAME", choices=BATCH_FORMATS, action="append", default=[], help=names)
    add("--overwrite", action="store_true", help="start afresh, replacing earlier results")

    where = parser.add_mutually_exclusive_group()
    where.add_argument("--workers", metavar="N", type=int, help="cores to use (default: all)")
    where.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    add_framing_options(parser)
    add_match_options(parser)
    add_side_options(parser)


def run(arguments: argparse.Namespace) -> int:
    # This process only hands out jobs, and idle BLAS threads would spin while its workers start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from tqdm import tqdm

    from tiepoint.batch.plan import ERROR
    from tiepoint.batch.running import executors_for, run_batch
    from tiepoint.batch.summary import tally
    from tiepoint.formats.sources import listed_paths
    from tiepoint.formats.tables.columns import UnknownColumns

    task, paths = _task(arguments), listed_paths(arguments.inputs)
    executors = executors_for(arguments.workers, arguments.scheduler)
    with tqdm(total=len(paths), unit="file", leave=False, disable=None) as bar:

        def show(row: "Row") -> None:
            bar.write(_line(row), sys.stdout)
            sys.stdout.flush()
            bar.update()

        try:
            report = run_batch(task, paths, executors, overwrite=arguments.overwrite, on_row=show)
        except UnknownColumns as error:
            raise asking(error, "b") from error
    earlier = f" ({report.resumed} from an earlier run)" if report.resumed else ""
    print(f"{tally(report.rows)}{earlier}. The summary is in {report.summary}.")
    for outcome in filter(None, (report.tracks, report.merged)):
        print(outcome)
    left_out = report.merged.left_out if report.merged else {}
    is_lost = any(row.verdict == Verdict.RELIABLE and row.input in left_out for row in report.rows)
    verdicts = {row.verdict for row in report.rows}
    if ERROR in verdicts or is_lost or any(row.note for row in report.rows):
        print("tiepoint: some files could not be read or written; see above.", file=sys.stderr)
        return BAD_INPUT
    return 0 if verdicts == {Verdict.RELIABLE} else 1


def _task(arguments: argparse.Namespace) -> "Task":
    from tiepoint.batch.plan import Task

    formats = (*arguments.format, "warped") if arguments.aligned else tuple(arguments.format)
    parts = part_from(arguments, "a"), part_from(arguments, "b")
    options = options_from(arguments)
    return Task(
        arguments.reference,
        arguments.output,
        options,
        *parts,
        formats,
        arguments.tracks,
        framing_from(arguments),
        arguments.merged,
    )


def _line(row: "Row") -> str:
    if row.verdict == Verdict.RELIABLE:
        text = f"{row.input}: {row.pairs} pairs, RMS {row.rms:.3g}, {row.model}. {row.note}"
    else:
        text = row.reason if str(row.input) in row.reason else f"{row.input}: {row.reason}"
    return f"{row.verdict:10} {text}".rstrip()
