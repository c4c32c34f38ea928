"""Our CSV: a row for each pair, below comment lines that give the verdict and the map."""

import re
from pathlib import Path

import numpy as np

from tiepoint.formats.atomic import Files
from tiepoint.formats.matchfiles.common import DIRECTION, ORIGIN, all_pairs, spaced, switches
from tiepoint.formats.records import ControlPoints, Match
from tiepoint.formats.tables.cells import as_text, csv_text, from_text
from tiepoint.formats.tables.table import Table

_SPELLINGS = (("xa", "ax", "x1"), ("ya", "ay", "y1"), ("xb", "bx", "x2"), ("yb", "by", "y2"))


def files(match: Match, path: Path) -> Files:
    pairs = all_pairs(match)
    residuals = match.result.residuals_of(pairs.a, pairs.b)
    numbers = np.hstack([pairs.a, pairs.b, residuals]).tolist()
    rows = [
        [*values, int(enabled), as_text(name)]
        for values, enabled, name in zip(numbers, pairs.enabled, pairs.names, strict=True)
    ]
    header = ["xa", "ya", "xb", "yb", "dx", "dy", "enabled", "name"]
    return {path: "".join(_comments(match)) + csv_text([header, *rows])}


def position_columns(table: Table) -> list[int] | None:
    return table.find_all(*_SPELLINGS)


def read(table: Table, columns: list[int]) -> ControlPoints:
    values, name = table.numbers(columns), table.find("name")
    names = tuple("" if name is None else from_text(cells[name]) for _, cells in table.rows())
    return ControlPoints(
        values[:, :2], values[:, 2:], switches(table, table.find("enabled")), names
    )


def _comments(match: Match) -> list[str]:
    result = match.result
    facts = {
        "verdict": f"{result.verdict}. {result.reason}",
        "a": match.a.path or "an array",
        "b": match.b.path or "an array",
        "model": result.model or "none",
        "matrix by rows": "none" if result.matrix is None else spaced(result.matrix.ravel()),
        "direction": f"{DIRECTION} dx and dy are B minus mapped A.",
        "origin": ORIGIN,
    }
    return [f"# {key}: {_inert(str(value))}\r\n" for key, value in facts.items()]


def _inert(text: str) -> str:
    """On one line, and with no formula wherever a spreadsheet may split it into cells."""
    return re.sub(r'([,;])(?= ?["=+@-])', r"\1'", " ".join(text.split()))
