"""`tiepoint match`."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tiepoint.algorithms.errors import InputError
from tiepoint.cli.options import (
    add_command,
    add_framing_options,
    add_match_options,
    framing_from,
    options_from,
    stage_line,
)
from tiepoint.cli.output import add_output_options, checked_targets, conclude
from tiepoint.cli.sides import add_side_options, read_sides

if TYPE_CHECKING:
    from tiepoint.algorithms.result import Result
    from tiepoint.formats.records import ControlPoints


def register(commands: "argparse._SubParsersAction[Any]") -> None:
    about = "match two images or point tables and print a summary"
    parser = add_command(commands, "match", run, about)
    parser.add_argument("a", metavar="A", type=Path, help="the moving image or point table")
    parser.add_argument("b", metavar="B", type=Path, help="the reference")

    add_output_options(parser)
    add_framing_options(parser)
    matching = add_match_options(parser)
    about = "match z-stacks as volumes, by their spots or labels"
    matching.add_argument("--3d", dest="in_3d", action="store_true", help=about)
    matching.add_argument("--pairs", metavar="FILE", type=Path, help="known pairs to start from")
    about = "only judge the pairs of --pairs, and keep them all"
    matching.add_argument("--no-search", dest="search", action="store_false", help=about)
    add_side_options(parser)


def run(arguments: argparse.Namespace) -> int:

    from tiepoint.formats.records import Match
    from tiepoint.matching import match_subjects

    if not arguments.search and not arguments.pairs:
        raise InputError("--no-search needs pairs to judge: add --pairs FILE.")
    inputs = [getattr(arguments, name) for name in ("a", "b", "pairs", "mask_a", "mask_b")]
    targets = checked_targets(arguments, inputs)
    options = options_from(arguments)
    (a, plane_a, subject_a), (b, plane_b, subject_b) = read_sides(arguments)
    known = None
    if arguments.pairs:
        from tiepoint.formats.pairs import read_pairs

        known = read_pairs(arguments.pairs, a, b)
        options = replace(options, known_pairs=known.in_use)
        if known.half_placed:
            print(f"{arguments.pairs}: {known.half_placed_note}", file=sys.stderr)
    if arguments.search:
        with stage_line() as progress:
            result = match_subjects(subject_a, subject_b, options, progress)
        listed = known and _with_names(result, known, arguments.pairs)
    else:
        from tiepoint.known_pairs import KnownPairs

        result, listed = KnownPairs(options, a, b).alone(), known
    planes = plane_a, plane_b
    match = Match(result, a, b, listed, planes, framing=framing_from(arguments))
    return conclude(match, arguments, targets, inputs, {})


def _with_names(result: "Result", known: "ControlPoints", path: Path) -> "ControlPoints | None":
    """The file's list and then the pairs that were found, if the result has kept the file's."""
    import numpy as np

    from tiepoint.formats.records import ControlPoints
    from tiepoint.known_pairs import KEPT

    count = int(known.enabled.sum())
    if all(attempt.stage != KEPT for attempt in result.attempts):
        why = "are too few, too rough, in conflict or beside a table's rows"
        outcome = "so they only guided the search. --no-search keeps them"
        print(f"The {count} pairs of {path} {why}, {outcome}.", file=sys.stderr)
        return None
    added = len(result.pairs) - count
    print(f"Kept the {count} pairs of {path}, and found {added} more.", file=sys.stderr)
    return ControlPoints(
        np.vstack([known.a, result.matched_a[count:]]),
        np.vstack([known.b, result.matched_b[count:]]),
        np.append(known.enabled, np.ones(added, bool)),
        known.names + ("",) * added,
    )
