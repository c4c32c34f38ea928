"""A point table with its positions mapped, and all else as it was."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from tiepoint.algorithms.arrays import Floats
from tiepoint.algorithms.errors import InputError
from tiepoint.formats.atomic import Content
from tiepoint.formats.images.kinds import image_kind
from tiepoint.formats.places.place import PLAIN
from tiepoint.formats.records import PointTable
from tiepoint.formats.saved_map import SavedMap, Space
from tiepoint.formats.suffixes import FITS_SUFFIXES, TEXT_SUFFIXES
from tiepoint.formats.tables.arrays import ArrayTable, with_values
from tiepoint.formats.tables.cells import carried, csv_text, position_cell
from tiepoint.formats.tables.columns import Columns, split_name
from tiepoint.formats.tables.conventions import ImagejConvention, counts_from_corner
from tiepoint.formats.tables.points import find_positions, find_z
from tiepoint.formats.tables.rewriting import rewritten
from tiepoint.formats.tables.table import Table
from tiepoint.formats.tables.text import TextTable
from tiepoint.formats.units import CALIBRATED, METRES, as_in_imagej, pixel_in, slice_in

_LARGEST_EXACT = 2**53  # of whole numbers in floating point


def mapped_table(table: Table, saved: SavedMap, columns: Columns | None, path: Path) -> Content:
    """Positions keep their names and origin if they can, so that the table's tool reads them."""
    if table.omitted:
        raise InputError(f"Cannot write {path}: a table cannot hold {table.omitted}.")
    if saved.a.system or saved.b.box:
        from tiepoint.formats.tables.placed_mapping import through_places

        if moved := through_places(table, saved, columns):
            return _content(*moved, path)
    source, places = find_positions(table, columns, PLAIN)
    if saved.a.unit:
        start = source.points / pixel_in(source.unit, saved.a.grid, table.path, saved.a.path)
        was_physical = bool(source.unit)
    else:
        converted = source.in_pixels(saved.a.grid, saved.a.path)
        start, was_physical, source = converted.points, converted is not source, converted
    if saved.b.depth:
        column, z = _z_in_a(table, columns, places, source, saved.a)
        start = np.column_stack([start, z])
    with np.errstate(divide="ignore", invalid="ignore"):
        mapped = saved.transform(start)
    header, points = _as_written(table, places, mapped[:, :2], source, was_physical, saved.b)
    if not saved.b.depth:
        return _content(table, header, places, points, path)
    names, z = list(header), mapped[:, 2]
    if header != table.header:
        names[column] = f"z [{saved.b.unit or 'px'}]"
    elif saved.b.unit in METRES and (own := split_name(header[column])[1]):
        z = z * METRES[saved.b.unit] / METRES[own]
    elif was_physical and not saved.b.unit and saved.b.grid.pixel_size:  # still in ImageJ's unit
        pixel = as_in_imagej(saved.b.grid.pixel_size, saved.b.grid.unit)
        z = z * slice_in(pixel, saved.b.grid, saved.b.depth, table.path, saved.b.path)
    return _content(table, names, (*places, column), np.column_stack([points, z]), path)


def _z_in_a(
    table: Table, chosen: Columns | None, places: tuple[int, int], source: PointTable, a: Space
) -> tuple[int, Floats]:
    """The table's z column, and its values as the map takes them."""
    unit = source.converted_by[1] if source.converted_by else source.unit
    if not a.depth or not (found := find_z(table, chosen, places, unit)):
        raise InputError(f"The map is in 3-D, but {table.path} has no z column. Name x, y and z.")
    column, z = found
    if a.unit:
        return column, z / pixel_in(unit, a.grid, table.path, a.path)[0]
    if source.converted_by:
        return column, z / slice_in(source.converted_by, a.grid, a.depth, table.path, a.path)
    return column, z


def usual_table_suffix(path: Path) -> str:
    """For a table made from that one: a format that holds all of its columns."""
    if image_kind(path) == "FITS":
        return ".fits"
    return ".npy" if path.suffix.lower() == ".npy" else ".csv"


def _as_written(
    table: Table,
    columns: tuple[int, ...],
    points: Floats,
    source: PointTable,
    was_physical: bool,
    b: Space,
) -> tuple[tuple[str, ...], Floats]:
    """The header, and B's points as the table's program would write them under it."""
    convention = source.convention
    if b.unit == CALIBRATED:
        return table.header, points
    if not was_physical and not b.unit:
        return table.header, points + convention.offset
    if isinstance(convention, ImagejConvention) and b.grid.pixel_size and not b.unit:
        pixel = pixel_in(CALIBRATED, b.grid, table.path, b.path)
        return table.header, convention.from_pixels(points, pixel, b.grid)
    names = dict(zip(columns, (f"{axis} [{b.unit or 'px'}]" for axis in "xy"), strict=True))
    header = tuple(names.get(i, name) for i, name in enumerate(table.header))
    return header, points + (0.5 if not b.unit and counts_from_corner(header, columns[0]) else 0)


def _content(
    table: Table, header: Sequence[str], columns: tuple[int, ...], points: Floats, path: Path
) -> Content:
    suffix, is_fits = path.suffix.lower(), image_kind(table.path) == "FITS"
    if is_fits and suffix in (*FITS_SUFFIXES, ".cat"):
        from tiepoint.formats.tables.fits import write_catalogue

        return partial(write_catalogue, table.path, header, columns, points)
    if suffix == ".npy":
        return partial(np.save, arr=_array(table, header, columns, points, path))
    if suffix not in TEXT_SUFFIXES:
        usual = ".fits, " if is_fits else ""
        raise InputError(f"Cannot write {path}: name this table {usual}.csv, .tsv, .txt or .npy.")
    if isinstance(table, TextTable):
        return rewritten(table, header, columns, points, path)
    rows = chain([list(map(carried, header))] * any(header), _rows(table, columns, points))
    return csv_text(rows, separator="," if suffix == ".csv" else "\t")


def _rows(table: Table, columns: tuple[int, ...], points: Floats) -> Iterator[list[str]]:
    for (_, cells), point in zip(table.rows(), points.tolist(), strict=True):
        row = list(map(carried, cells))
        for column, value in zip(columns, point, strict=True):
            row[column] = position_cell(value, np.inf, "", table.decimal)
        yield row


def _array(
    table: Table, header: Sequence[str], columns: tuple[int, ...], points: Floats, path: Path
) -> np.ndarray:
    """Records for a table of named types, and otherwise n×d numbers, if those can hold it."""
    if isinstance(table, ArrayTable) and table.has_fields:
        fields = list(table.columns)
        for column, values in zip(columns, points.T, strict=True):
            fields[column] = with_values(fields[column], values)
        kinds = [(name, f.dtype, f.shape[1:]) for name, f in zip(header, fields, strict=True)]
        if any(field.dtype.hasobject for field in fields):
            raise InputError(f"Cannot write {path}: {table.path} has a column of varying length.")
        return np.rec.fromarrays(fields, dtype=np.dtype(kinds))
    kept = sorted({*table.numeric, *columns})
    values = table.numbers(kept)
    for column, name in enumerate(table.names):
        if column in kept:
            is_lost = column not in columns and _has_long_integers(table, column)
        else:
            is_lost = any(map(str.strip, table.cells(column)))
        if is_lost:
            raise InputError(
                f"Cannot write {path}: an array of floats cannot hold “{name}” of {table.path}. "
                "Name it .csv."
            )
    values[:, [kept.index(column) for column in columns]] = points
    return values


def _has_long_integers(table: Table, column: int) -> bool:
    large = np.flatnonzero(np.abs(table.numbers([column])) >= _LARGEST_EXACT)
    cells = table.cells(column) if len(large) else []
    return any(cells[row].strip().lstrip("+-").isdecimal() for row in large)
