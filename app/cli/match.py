"""`tiepoint match`."""

import argparse
import math
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tiepoint.algorithms.choices import Model, Verdict
from tiepoint.algorithms.errors import InputError
from tiepoint.cli.options import (
    DOUBTFUL_HINT,
    add_command,
    add_framing_options,
    add_match_options,
    framing_from,
    options_from,
    stage_line,
)
from tiepoint.cli.sides import add_side_options, chosen_plane, read_sides
from tiepoint.formats.atomic import Unwritable, check_destinations
from tiepoint.formats.exports import FORMATS, DoubtfulResult, export_all, format_for

if TYPE_CHECKING:
    from tiepoint.algorithms.result import Result
    from tiepoint.formats.records import ControlPoints


def register(commands: "argparse._SubParsersAction[Any]") -> None:
    about = "match two images or point tables and print a summary"
    parser = add_command(commands, "match", run, about)
    parser.add_argument("a", metavar="A", type=Path, help="the moving image or point table")
    parser.add_argument("b", metavar="B", type=Path, help="the reference")

    output = parser.add_argument_group("output")
    add = output.add_argument
    add("--json", action="store_true", help="print the whole result as one JSON object")
    add("-v", "--verbose", action="store_true", help="also print what was tried")
    add("-o", "--output", metavar="FILE", type=Path, help="export; the suffix picks the format")
    add("--format", metavar="NAME", choices=FORMATS, help=f"one of: {', '.join(FORMATS)}")
    add("--warped", metavar="IMAGE", type=Path, help="write A warped into B's frame")
    add("--overwrite", action="store_true", help="replace existing files")
    add("--doubtful", action="store_true", help="export in any format whatever the verdict")

    add_framing_options(parser)
    matching = add_match_options(parser)
    matching.add_argument("--pairs", metavar="FILE", type=Path, help="known pairs to start from")
    add_side_options(parser)


def run(arguments: argparse.Namespace) -> int:
    import numpy as np

    from tiepoint.formats.records import Match
    from tiepoint.matching import match_subjects

    targets = _targets(arguments)
    inputs = [getattr(arguments, name) for name in ("a", "b", "pairs", "mask_a", "mask_b")]
    for path, name in targets:
        may_exist = arguments.overwrite or format_for(path, name).adds_to_files
        check_destinations([path], overwrite=may_exist, inputs=inputs)
    options = options_from(arguments)
    (a, subject_a), (b, subject_b) = read_sides(arguments)
    known = None
    if arguments.pairs:
        from tiepoint.formats.pairs import read_pairs

        known = read_pairs(arguments.pairs, a, b)
        options = replace(options, known_pairs=np.hstack([known.a, known.b])[known.enabled])
    with stage_line() as progress:
        result = match_subjects(subject_a, subject_b, options, progress)
    planes = chosen_plane(arguments, "a"), chosen_plane(arguments, "b")
    listed = known and _with_names(result, known, arguments.pairs)
    match = Match(result, a, b, listed, planes, framing=framing_from(arguments))

    if arguments.verbose:
        for attempt in result.attempts:
            print(f"tried    {attempt}", file=sys.stderr if arguments.json else sys.stdout)
    if arguments.json:
        from tiepoint.formats.matchfiles.json import json_text, match_fields

        print(json_text(match_fields(match)), end="")
    else:
        print(_summary(result))
    try:
        flags = {"overwrite": arguments.overwrite, "doubtful": arguments.doubtful}
        for path in export_all(match, targets, inputs=inputs, **flags):
            print(f"Wrote {path}", file=sys.stderr)
        for path, name in targets if result.model == Model.ELASTIC else ():
            if note := format_for(path, name).if_elastic:
                print(note, file=sys.stderr)
    except InputError as error:
        if result.verdict == Verdict.RELIABLE or isinstance(error, Unwritable):
            raise
        hint = f" {DOUBTFUL_HINT}" if isinstance(error, DoubtfulResult) else ""
        print(f"tiepoint: {error}{hint}", file=sys.stderr)
    return 0 if result.verdict == Verdict.RELIABLE else 1


def _with_names(result: "Result", known: "ControlPoints", path: Path) -> "ControlPoints | None":
    """The file's list and then the pairs that were found, if the result has kept the file's."""
    import numpy as np

    from tiepoint.formats.records import ControlPoints
    from tiepoint.known_pairs import KEPT

    count = int(known.enabled.sum())
    if all(attempt.stage != KEPT for attempt in result.attempts):
        why = "are too few, too rough or beside a table's rows, so they only guided the search"
        print(f"The {count} pairs of {path} {why}.", file=sys.stderr)
        return None
    added = len(result.pairs) - count
    print(f"Kept the {count} pairs of {path}, and found {added} more.", file=sys.stderr)
    return ControlPoints(
        np.vstack([known.a, result.matched_a[count:]]),
        np.vstack([known.b, result.matched_b[count:]]),
        np.append(known.enabled, np.ones(added, bool)),
        known.names + ("",) * added,
    )


def _summary(result: "Result") -> str:
    lines = [f"{result.verdict}: {result.reason}"]
    if result.matrix is not None:
        lines += [
            f"pairs    {len(result.pairs)} ({len(result.points_a)} points in A, "
            f"{len(result.points_b)} in B), RMS residual {result.rms:.3g}",
            f"map      {result.model}: {result.reading}",
        ]
        if math.isfinite(result.evidence):
            lines.append(f"evidence {result.evidence:.1f} (-log10 of the number of false alarms)")
        labels = (
            ("A to B,", "flat", "part") if result.model == Model.ELASTIC else ("A to B", "", "")
        )
        for label, row in zip(labels, result.matrix + 0.0, strict=True):
            lines.append(f"{label:8}" + " ".join(f"{value: 17.10g}" for value in row))
    lines += [
        f"rival    {len(rival.pairs)} pairs, {rival.model}: {rival.reading}, shift "
        f"({rival.matrix[0, 2]:.6g}, {rival.matrix[1, 2]:.6g})"
        for rival in result.rivals
        if rival.matrix is not None
    ]
    return "\n".join(lines)


def _targets(arguments: argparse.Namespace) -> list[tuple[Path, str | None]]:
    """The files to write, checked before the work is done."""
    if arguments.format and not arguments.output:
        raise InputError("--format needs a file to write: add -o FILE.")
    asked = [(arguments.output, arguments.format), (arguments.warped, "warped")]
    return [(path, format_for(path, name).name) for path, name in asked if path]
