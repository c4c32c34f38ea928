"""Our CSV: a row for each pair, below comment lines that give the verdict and the map."""

import re
from pathlib import Path

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.formats.atomic import Files
from tiepoint.formats.matchfiles.parts.common import (
    all_pairs,
    direction,
    origin,
    residual_meaning,
    spaced,
    switches,
)
from tiepoint.formats.matchfiles.parts.rows import Ends, ends_of, row_columns
from tiepoint.formats.places.location import Location, system_of, unit_of
from tiepoint.formats.places.place import place_of
from tiepoint.formats.records import ControlPoints, Match, Source, grid_of
from tiepoint.formats.tables.cells import as_text, carried, csv_text, from_text
from tiepoint.formats.tables.table import Table

_SPELLINGS = (("xa", "ax", "x1"), ("ya", "ay", "y1"), ("xb", "bx", "x2"), ("yb", "by", "y2"))
_FROM_ZERO = (("x0",), ("y0",), ("x1",), ("y1",))  # as learned matchers number their images
_IN_SPACE = (*_SPELLINGS[:2], ("za", "az", "z1"), *_SPELLINGS[2:], ("zb", "bz", "z2"))

Line = dict[str, object]
"""A line's cells, by the names of their columns. The others are blank."""


def files(match: Match, path: Path) -> Files:
    sides = ends_of(match)
    return {path: table_text(match, sides, pair_lines(match, sides))}


def _header(match: Match) -> list[str]:
    axes = "xyz"[: match.result.dimensions]
    positions = [f"{axis}{side}" for side in "ab" for axis in axes]
    return [*positions, *(f"d{axis}" for axis in axes), "enabled", "name"]


def pair_lines(match: Match, sides: list[Ends]) -> list[Line]:
    pairs = all_pairs(match)
    numbers = np.hstack([pairs.a, pairs.b, pairs.residuals(match.result)]).T.tolist()
    values = [*numbers, pairs.enabled.astype(int).tolist(), list(map(as_text, pairs.names))]
    columns = dict(zip(_header(match), values, strict=True)) | row_columns(sides)
    columns |= coordinate_columns(match.a, "a", pairs.a) | coordinate_columns(match.b, "b", pairs.b)
    columns["outlier"] = pairs.outliers(match.result).astype(int).tolist()
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def coordinate_columns(source: Source, side: str, points: Floats) -> dict[str, list[float]]:
    """Such as ra_b and dec_b, for an input in a known system."""
    place, system = place_of(grid_of(source)), system_of(source)
    if not (place and system):
        return {}
    values = place.coordinates(points, system).round(10 if system.is_angular else 5).T.tolist()
    return {f"{axis.lower()}_{side}": each for axis, each in zip(system.axes, values, strict=True)}


def table_text(match: Match, sides: list[Ends], lines: list[Line]) -> str:
    none = np.empty((0, 2))
    placed = coordinate_columns(match.a, "a", none) | coordinate_columns(match.b, "b", none)
    header = [
        *_header(match),
        *row_columns(sides),
        *placed,
        *["outlier"] * bool(len(match.result.outliers)),
    ]
    rows = ([_cell(name, line.get(name)) for name in header] for line in lines)
    # A bare # would start a comment for pandas, and cut the row short.
    texts = (
        csv_text([row], quote_all=any("#" in c for c in row if isinstance(c, str))) for row in rows
    )
    return "".join([*_comments(match, sides), csv_text([header]), *texts])


def _cell(name: str, value: object) -> object:
    return carried(value) if isinstance(value, str) and name != "name" else value


def position_columns(table: Table) -> list[int] | None:
    return table.find_all(*_IN_SPACE) or table.find_all(*_SPELLINGS) or table.find_all(*_FROM_ZERO)


def read(table: Table, columns: list[int]) -> ControlPoints:
    values, name = table.numbers(columns), table.find("name")
    names = tuple("" if name is None else from_text(cells[name]) for _, cells in table.rows())
    a, b = np.hsplit(values, 2)
    return ControlPoints(a, b, switches(table, table.find("enabled")), names)


def _comments(match: Match, sides: list[Ends]) -> list[str]:
    result = match.result
    steps = "dx and dy" if result.dimensions == 2 else "dx, dy and dz"
    facts = {
        "verdict": f"{result.verdict}. {result.reason}",
        "a": match.a.path or "an array",
        "b": match.b.path or "an array",
        "model": result.model or "none",
        "matrix by rows": "none" if result.matrix is None else spaced(result.matrix.ravel()),
        "direction": f"{direction(result)} {steps} are {residual_meaning(result)}.",
        "origin": origin(result),
    }
    if result.fundamental is not None:
        facts["fundamental by rows"] = spaced(result.fundamental.ravel())
    if len(result.outliers):
        facts["outlier"] = "1 for a pair that had no say in the fit."
    for side, source in ("a", match.a), ("b", match.b):
        if system := system_of(source):
            facts[f"system_{side}"] = system.text
            if unit := unit_of(source).strip().replace("″", "arcsec"):
                facts[f"x{side}, y{side}"] = (
                    f"In {unit} on a plane, with the coordinates further on."
                )
    if offset := Location(result, match.a, match.b).offset:
        facts["offset"] = str(offset)
    for ends in sides:
        facts[f"row_{ends.side}"] = (
            f"The row of {ends.side.upper()} (counted from 0 below its header)."
        )
        if ends.identifiers:
            facts[f"id_{ends.side}"] = f"That row's {ends.identifiers.name}."
    return [f"# {key}: {_inert(str(value))}\r\n" for key, value in facts.items()]


def _inert(text: str) -> str:
    """On one line, and with no formula wherever a spreadsheet may split it into cells."""
    return re.sub(r'([,;])(?= ?["=+@-])', r"\1'", " ".join(text.split()))
