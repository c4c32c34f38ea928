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
from tiepoint.cli.sides import add_side_options, read_sides
from tiepoint.formats.atomic import Unwritable, check_destinations
from tiepoint.formats.exports import FORMATS, DoubtfulResult, export_all, format_for

if TYPE_CHECKING:
    from tiepoint.algorithms.arrays import Floats
    from tiepoint.algorithms.result import Result
    from tiepoint.formats.records import ControlPoints, Match

_LABELS: dict[Model | None, tuple[str, str, str]] = {
    Model.ELASTIC: ("A to B,", "flat", "part"),
    Model.EPIPOLAR: ("A to B,", "main", "plane"),
}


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


def add_output_options(parser: argparse.ArgumentParser) -> None:
    output = parser.add_argument_group("output")
    add = output.add_argument
    add("--json", action="store_true", help="print the whole result as one JSON object")
    add("-v", "--verbose", action="store_true", help="also print what was tried")
    add("-o", "--output", metavar="FILE", type=Path, help="export; the suffix picks the format")
    add("--format", metavar="NAME", choices=FORMATS, help=f"one of: {', '.join(FORMATS)}")
    add("--warped", metavar="IMAGE", type=Path, help="write A warped into B's frame")
    about = "write A's own pixels with new map coordinates (.tif) or WCS (.fits)"
    add("--placed", metavar="IMAGE", type=Path, help=about)
    add("--overwrite", action="store_true", help="replace existing files")
    add("--doubtful", action="store_true", help="export in any format whatever the verdict")


def run(arguments: argparse.Namespace) -> int:
    import numpy as np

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
        options = replace(options, known_pairs=np.hstack([known.a, known.b])[known.enabled])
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


def conclude(
    match: "Match",
    arguments: argparse.Namespace,
    targets: list[tuple[Path, str | None]],
    inputs: list[Path | None],
    facts: dict[str, str],
) -> int:
    """Print the result with any further facts, write the exports, and give the exit status."""
    from tiepoint.formats.places.location import Location
    from tiepoint.formats.rasters.raster import Raster

    result, location = match.result, Location(match.result, match.a, match.b)
    if arguments.verbose:
        for attempt in result.attempts:
            print(f"tried    {attempt}", file=sys.stderr if arguments.json else sys.stdout)
    if arguments.json:
        from tiepoint.formats.matchfiles.json import json_text, match_fields

        print(json_text(match_fields(match)), end="")
    else:
        print(_summary(match, location.facts() | facts))
    for note in location.notes():
        print(note, file=sys.stderr)
    if location.offset and not targets and not arguments.json and isinstance(match.a, Raster):
        print("--placed FILE writes A with corrected coordinates, unresampled.", file=sys.stderr)
    try:
        flags = {"overwrite": arguments.overwrite, "doubtful": arguments.doubtful}
        for path in export_all(match, targets, inputs=inputs, **flags):
            print(f"Wrote {path}", file=sys.stderr)
        for path, name in targets:
            if note := format_for(path, name, match).note_for(result):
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


def _summary(match: "Match", facts: dict[str, str]) -> str:
    from tiepoint.formats.places.location import unit_of, upright_reading

    result = match.result
    lines = [f"{result.verdict}: {result.reason}"]
    if result.matrix is not None:
        where = "on the main plane, " if result.epipolar else "in all, " * bool(result.prior)
        lines += [
            f"pairs    {len(result.pairs)} ({len(result.points_a)} points in A, "
            f"{len(result.points_b)} in B), RMS residual {result.rms:.3g}{unit_of(match.b)}",
            f"map      {result.model}{' on top of the coordinates' * bool(result.prior)}: "
            f"{where}{upright_reading(result, match.a, match.b)}",
            *(f"{label:9}{text}" for label, text in facts.items()),
        ]
        if len(result.outliers):
            lines.insert(2, f"outliers {len(result.outliers)} of those pairs, left out of the fit")
        if math.isfinite(result.evidence):
            lines.append(f"evidence {result.evidence:.1f} (-log10 of the number of false alarms)")
        if result.fundamental is not None:
            lines += _matrix_lines(("F, with", "b'Fa = 0", ""), result.fundamental)
        lines += _matrix_lines(
            _LABELS.get(
                Model.ELASTIC if result.is_reprojected else result.model, ("A to B", "", "")
            ),
            result.matrix,
        )
    lines += [
        f"rival    {len(rival.pairs)} pairs, {rival.model}: {rival.reading}, shift "
        f"({', '.join(f'{step:.6g}' for step in rival.matrix[:-1, -1])})"
        for rival in result.rivals
        if rival.matrix is not None
    ]
    return "\n".join(lines)


def _matrix_lines(labels: tuple[str, str, str], matrix: "Floats") -> list[str]:
    return [
        f"{label:8}" + " ".join(f"{value: 17.10g}" for value in row)
        for label, row in zip((*labels, ""), matrix + 0.0, strict=False)
    ]


def checked_targets(
    arguments: argparse.Namespace, inputs: list[Path | None]
) -> list[tuple[Path, str | None]]:
    """The files to write, checked before the work is done."""
    if arguments.format and not arguments.output:
        raise InputError("--format needs a file to write: add -o FILE.")
    asked = [(arguments.output, arguments.format)]
    asked += [(getattr(arguments, name), name) for name in ("warped", "placed")]
    targets = [(path, name) for path, name in asked if path]
    for path, name in targets:
        may_exist = format_for(path, name).adds_to_files or arguments.overwrite
        check_destinations([path], overwrite=may_exist, inputs=inputs)
    return targets
