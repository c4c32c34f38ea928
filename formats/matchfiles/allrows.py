"""Our CSV, followed by a line for each row of A and of B that is in no pair."""

from pathlib import Path

import numpy as np

from tiepoint.formats.atomic import Files
from tiepoint.formats.matchfiles.csv import Line, coordinate_columns, pair_lines, table_text
from tiepoint.formats.matchfiles.parts.common import all_pairs
from tiepoint.formats.matchfiles.parts.rows import ends_of
from tiepoint.formats.records import Match


def files(match: Match, path: Path) -> Files:
    sides = ends_of(match)
    lines, enabled = pair_lines(match, sides), all_pairs(match).enabled
    for ends in sides:
        rows = np.setdiff1d(np.arange(len(ends.points)), ends.rows[enabled])
        columns: dict[str, list[object]] = {
            f"{axis}{ends.side}": [None if np.isnan(value) else value for value in values]
            for axis, values in zip("xyz", ends.points[rows].T.tolist(), strict=False)
        }
        columns |= {name: [*values] for name, values in ends.columns(rows).items()}
        source = match.a if ends.side == "a" else match.b
        for name, values in coordinate_columns(source, ends.side, ends.points[rows]).items():
            columns[name] = [None if np.isnan(value) else value for value in values]
        unmatched: list[Line] = [
            dict(zip(columns, row, strict=True), enabled=0)
            for row in zip(*columns.values(), strict=True)
        ]
        lines += unmatched
    return {path: table_text(match, sides, lines)}
