"""What `match` and `georeference` print and write of their result."""

import argparse
import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from tiepoint.algorithms.choices import Model, Verdict
from tiepoint.algorithms.errors import InputError
from tiepoint.cli.options import (
    DOUBTFUL_HINT,
)
from tiepoint.formats.atomic import Unwritable, check_destinations
from tiepoint.formats.exports import FORMATS, DoubtfulResult, export_all, format_for

if TYPE_CHECKING:
    from tiepoint.algorithms.arrays import Floats
    from tiepoint.formats.records import Match

_LABELS: dict[Model | None, tuple[str, str, str]] = {
    Model.ELASTIC: ("A to B,", "flat", "part"),
    Model.EPIPOLAR: ("A to B,", "main", "plane"),
}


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
        if result.model == Model.ELASTIC:  # a flat map's would cost loading SciPy
            from tiepoint.algorithms.review.coverage import expected_error
            from tiepoint.formats.rasters.raster import Raster
            from tiepoint.formats.records import bounds_of

            error = expected_error(result, bounds_of(match.a), bounds_of(match.b))
            unit = unit_of(match.b) or " px" * isinstance(match.b, Raster)
            lines.insert(2, f"error    {error:.2g}{unit} expected, RMS over the overlap")
        if len(result.outliers):
            lines.insert(2, f"outliers {len(result.outliers)} of those pairs, left out of the fit")
        if math.isfinite(result.evidence):
            lines.append(f"evidence {result.evidence:.1f} (-log10 of the number of false alarms)")
        if result.fundamental is not None:
            lines += _matrix_lines(("F, with", "b'Fa = 0", ""), result.fundamental)
        model = Model.ELASTIC if result.is_reprojected else result.model
        lines += _matrix_lines(_LABELS.get(model, ("A to B", "", "")), result.matrix)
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
