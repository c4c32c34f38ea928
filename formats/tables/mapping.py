"""A point table with its positions mapped and its other columns kept."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.formats.atomic import Content
from tiepoint.formats.saved_map import SavedMap
from tiepoint.formats.tables.cells import as_text, csv_text, marks_that_fit, to_number
from tiepoint.formats.tables.columns import Columns
from tiepoint.formats.tables.numeric import check_table_name, numbers_content
from tiepoint.formats.tables.points import find_positions
from tiepoint.formats.tables.table import Table
from tiepoint.formats.units import pixel_in


def mapped_table(table: Table, saved: SavedMap, columns: Columns | None, path: Path) -> Content:
    """Positions in pixels keep their names and origin, so that the table's own tool reads them."""
    check_table_name(path)
    found, header = find_positions(table, columns), list(table.header)
    frame = saved.a.grid
    scale = pixel_in(found.unit, frame.pixel_size, frame.unit, table.path, saved.a.path)
    with np.errstate(divide="ignore", invalid="ignore"):
        points = saved.transform(found.points / scale)
    if found.unit or saved.b.unit:
        for column, axis in zip(found.columns, "xy", strict=True):
            header[column] = f"{axis} [{saved.b.unit or 'px'}]"
    else:
        points += found.offset
    if path.suffix.lower() == ".npy":
        kept = sorted({*table.numeric, *found.columns})
        values = table.numbers(kept)
        values[:, [kept.index(column) for column in found.columns]] = points
        return numbers_content(path, (), values)
    names = [map(as_text, header)] if any(header) else []
    return csv_text(chain(names, _rows(table, found.columns, points)))


def _rows(table: Table, columns: tuple[int, int], points: Floats) -> Iterator[list[object]]:
    for (_, cells), point in zip(table.rows(), points.tolist(), strict=True):
        row: list[object] = [_carried(cell, table.decimal) for cell in cells]
        for column, value in zip(columns, point, strict=True):
            row[column] = value if abs(value) < np.inf else ""
        yield row


def _carried(cell: str, mark: str) -> str:
    """A number gets a decimal point, as the new positions have. Text stays text."""
    if mark == "," and "," in marks_that_fit(cell) and not cell.strip().isdecimal():
        return repr(to_number(cell, mark))
    safe = as_text(cell)
    return cell if safe == cell or marks_that_fit(cell) else safe
