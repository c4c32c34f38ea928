"""A report on one page that needs no other file."""

from collections.abc import Iterable
from html import escape
from importlib.resources import files as package_files
from pathlib import Path
from string import Template

import numpy as np

from tiepoint.algorithms.arrays import Floats, lengths_of
from tiepoint.formats.atomic import Files
from tiepoint.formats.matchfiles.parts.common import all_pairs, direction, origin
from tiepoint.formats.matchfiles.parts.figures import (
    Thumbnail,
    overlay,
    residual_plots,
    side_by_side,
)
from tiepoint.formats.matchfiles.parts.rows import ends_of, row_columns
from tiepoint.formats.places.location import Location, unit_of, upright_reading
from tiepoint.formats.rasters.raster import PlaneChoice, Raster
from tiepoint.formats.rasters.selection import in_words
from tiepoint.formats.rasters.volume import Volume
from tiepoint.formats.records import Ground, Match, Source

_LISTED_PAIRS = 100


def files(match: Match, path: Path) -> Files:
    page = package_files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    result, sources = match.result, (match.a, match.b)
    a, b = map(Thumbnail.of, sources, match.planes)
    name_a, name_b = map(_name_and_plane, sources, match.planes)
    sections = [side_by_side(a, b, result)]
    if result.matrix is not None:
        sections += [_map(match), overlay(a, b, result), residual_plots(result), _pairs(match)]
    text = Template(page).substitute(
        title=escape(f"{_name(match.a, 'A')} to {_name(match.b, 'B')}"),
        verdict=result.verdict,
        verdict_words=result.verdict.replace("-", " ").capitalize(),
        reason=escape(result.reason),
        inputs=_table(
            ("", "Input", "Size", "Keypoints"),
            [
                ("A", name_a, _size(match.a), len(result.points_a)),
                ("B", name_b, _size(match.b), len(result.points_b)),
            ],
        ),
        sections="\n".join(sections),
    )
    return {path: text.encode(errors="replace")}


def _name(source: Source, otherwise: str) -> str:
    """Without the folder, since reports are passed on."""
    if source.path:
        return source.path.name
    return "Coordinates" if isinstance(source, Ground) else otherwise


def _name_and_plane(source: Source, plane: PlaneChoice) -> str:
    chosen = in_words(source, plane) if isinstance(source, Raster) else []
    return ", ".join([_name(source, "An array"), *chosen])


def _size(source: Source) -> str:
    if not isinstance(source, Raster):
        return f"table in {source.unit}" if source.unit else "table"
    if isinstance(source, Volume):
        return "{} × {} × {} voxels, {}".format(*source.shape, source.pixels.dtype.name)
    return "{} × {} pixels, {}".format(*source.size, source.pixels.dtype.name)


def _map(match: Match) -> str:
    result, unit = match.result, unit_of(match.b)
    assert result.matrix is not None
    reading = "" if result.epipolar else f", {upright_reading(result, match.a, match.b)}"
    facts = (
        f"Model: {result.model}{reading}. {result.inliers.sum()} pairs, RMS {result.rms:.3g}{unit}."
    )
    placing = Location(result, match.a, match.b).facts()
    facts += "".join(f" {name.capitalize()}: {text}." for name, text in placing.items())
    title, matrix = "The map", _matrix(result.matrix)
    if result.fundamental is not None:
        title, fundamental = "The epipolar geometry", _matrix(result.fundamental)
        matrix = f"<p>The fundamental matrix:</p>{fundamental}<p>The main plane:</p>{matrix}"
    rivals = "".join(
        f"<p>A rival with {len(rival.pairs)} pairs: {escape(str(rival.reading))}.</p>"
        for rival in result.rivals
    )
    note = f'<p class="note">{escape(direction(result))} {escape(origin(result))}</p>'
    return f"<h2>{title}</h2><p>{escape(facts)}</p>{matrix}{note}{rivals}"


def _matrix(matrix: Floats) -> str:
    return _table((), [[f"{value:.10g}" for value in row] for row in matrix + 0.0])


def _pairs(match: Match) -> str:
    pairs = all_pairs(match)
    lengths = lengths_of(pairs.residuals(match.result))
    numbers = np.column_stack([pairs.a, pairs.b, lengths])
    known, outliers = row_columns(ends_of(match)), pairs.outliers(match.result)
    rows = [
        [
            pairs.names[i] or i + 1,
            *("" if values[i] is None else values[i] for values in known.values()),
            *(f"{value:.3f}" for value in numbers[i]),
            "outlier" if outliers[i] else "yes" if pairs.enabled[i] else "no",
        ]
        for i in np.argsort(-lengths, kind="stable")[:_LISTED_PAIRS].tolist()
    ]
    which = "All pairs" if len(rows) == len(lengths) else f"{len(rows)} of {len(lengths)} pairs"
    names = (f"{'ID' if name[:2] == 'id' else 'Row'} in {name[-1].upper()}" for name in known)
    places = (f"{axis} in {side}" for side in "AB" for axis in "xyz"[: match.result.dimensions])
    table = _table(("Pair", *names, *places, "Residual", "Used"), rows)
    return f"<details><summary>{which}, largest residual first</summary>{table}</details>"


def _table(header: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    def line(cells: Iterable[object], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(str(c))}</{tag}>" for c in cells) + "</tr>\n"

    return f"<table>{line(header, 'th')}{''.join(line(row, 'td') for row in rows)}</table>"
